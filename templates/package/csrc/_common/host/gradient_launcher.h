// Launching the stages of a backward operator, and gathering their partial gradients.
#pragma once

#include "_common/host/stage.h"
#include "_common/host/torch_op.h"

namespace opgen {

void GradientStages(const TorchOp& op, const TorchCall& call, const Destinations& destinations);

}  // namespace opgen
