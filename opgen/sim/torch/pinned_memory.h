// Pinned host memory, which here is ordinary memory that says it is pinned.
#pragma once

#include <c10/core/Allocator.h>

namespace opgen_sim::npu {

c10::Allocator* PinnedAllocator();

}  // namespace opgen_sim::npu
