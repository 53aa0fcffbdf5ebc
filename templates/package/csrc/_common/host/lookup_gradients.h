// Launching the stages of a backward operator that looks rows up in a table.
#pragma once

#include "_common/host/gradient_launcher.h"

namespace opgen {

void LookupGradientStages(const TorchOp& op, const TorchCall& call, const Destinations& destinations);

}  // namespace opgen
