// Launching the stages of a backward operator that looks rows up in a table.
#pragma once

#include "_common/host/gradient_launcher.h"
#include "_common/host/scatter.h"

namespace opgen {

inline void LookupGradientStages(const TorchOp& op, const TorchCall& call, const Destinations& destinations)
{
    LaunchGradientStages(op, call, destinations, ScatterInto);
}

}  // namespace opgen
