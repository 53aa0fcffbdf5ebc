// Launching a pointwise operator: one kernel for each shape among its results.
#pragma once

#include "_common/host/torch_op.h"
#include "_common/tiling/launch.h"
#include "_common/tiling/problem.h"

namespace opgen {

using PreparePointwise = const Launch* (*)(const Problem&);

void LaunchPointwise(const TorchOp& op, const TorchCall& call, const Destinations& destinations,
                     PreparePointwise prepare);

template <PreparePointwise kPrepare>
void Pointwise(const TorchOp& op, const TorchCall& call, const Destinations& destinations)
{
    LaunchPointwise(op, call, destinations, kPrepare);
}

}  // namespace opgen
