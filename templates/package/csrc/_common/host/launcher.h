#pragma once

#include "_common/host/destinations.h"

namespace opgen {

// Queues the kernels that fill the destinations: one for each shape among them.
void LaunchKernels(const TorchOp& op, const TorchCall& call, const Destinations& destinations);

// The same for an operator with stages.
void LaunchStages(const TorchOp& op, const TorchCall& call, const Destinations& destinations,
                  Variant variant);

}  // namespace opgen
