// Launching the items of a loop over lists: together where a list kernel takes them, and else one by one.
#pragma once

#include "_common/host/composite.h"
#include "_common/tiling/list_tiler.h"

namespace opgen {

// The results are as if the items ran in order. Without `kernels`, they do.
void LaunchItems(const std::deque<PartCall>& items, const lists::Kernels* kernels);

}  // namespace opgen
