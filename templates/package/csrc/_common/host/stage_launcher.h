// Launching the stages that an operator's inference has listed.
#pragma once

#include "_common/host/stage.h"
#include "_common/host/torch_op.h"

namespace opgen {

void Stages(const TorchOp& op, const TorchCall& call, const Destinations& destinations);

}  // namespace opgen
