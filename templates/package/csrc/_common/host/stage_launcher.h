// Launching the stages that an operator's inference has listed.
#pragma once

#include <functional>

#include "_common/host/stage.h"
#include "_common/host/torch_op.h"

namespace opgen {

class StagePlan;

// `launchAll` gets the plan once every result has its place.
void LaunchStages(const TorchCall& call, const Destinations& destinations,
                  const std::function<void(StagePlan&)>& launchAll);

// One after another.
void Stages(const TorchOp& op, const TorchCall& call, const Destinations& destinations);

}  // namespace opgen
