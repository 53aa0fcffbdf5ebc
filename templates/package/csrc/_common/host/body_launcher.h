// Launching a custom body that takes whole rows.
#pragma once

#include "_common/host/torch_op.h"
#include "_common/tiling/body_rows.h"

namespace opgen::body {

using Prepare = const Launch* (*)(const Problem&);

void LaunchRows(const TorchOp& op, const TorchCall& call, const Destinations& destinations, Prepare prepare);

template <Prepare kPrepare>
void Rows(const TorchOp& op, const TorchCall& call, const Destinations& destinations)
{
    LaunchRows(op, call, destinations, kPrepare);
}

}  // namespace opgen::body
