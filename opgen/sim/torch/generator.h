// Random numbers on the device.
#pragma once

#include <ATen/core/Generator.h>

namespace opgen_sim::npu {

at::Generator NewGenerator();
const at::Generator& DefaultGenerator();

// One for a CPU kernel to draw from. It is seeded by the device generator's state, which then moves on.
at::Generator HostGenerator(const at::Generator& generator);

}  // namespace opgen_sim::npu
