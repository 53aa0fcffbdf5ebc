// Launching a stage that samples planes at the points of a grid.
#pragma once

#include "_common/host/stage.h"

namespace opgen {

// The inputs are the source, whose planes have 2^15 elements at most, and the grid.
std::vector<TensorPart> SampleAtGrid(const TorchCall& call, int windows,
                                     const std::vector<TensorPart>& inputs, const TensorPart& output);

template <int kWindows>
std::vector<TensorPart> LaunchSample(rows::Prepare, const TorchCall& call, const rows::Domain&,
                                     std::vector<TensorPart> inputs, const std::vector<TensorPart>& outputs)
{
    return SampleAtGrid(call, kWindows, inputs, outputs[0]);
}

}  // namespace opgen
