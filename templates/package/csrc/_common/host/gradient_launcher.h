// Launching the stages of a backward operator, and gathering their partial gradients.
#pragma once

#include "_common/host/gradient_accumulator.h"
#include "_common/host/torch_op.h"

namespace opgen {

void LaunchGradientStages(const TorchOp& op, const TorchCall& call, const Destinations& destinations,
                          ScatterFunction scatter);

inline void GradientStages(const TorchOp& op, const TorchCall& call, const Destinations& destinations)
{
    LaunchGradientStages(op, call, destinations, nullptr);
}

}  // namespace opgen
