// How a kernel stops itself. The launch ends, and the host gets a KernelStop.
#pragma once

#include "opgen_sim/calls/types.h"

namespace opgen_sim {

[[noreturn]] void TrapCore(Call call);
[[noreturn]] void TrapThread(Call call);

}  // namespace opgen_sim
