// Launching a stage that is a depthwise convolution, or that takes the gradient back to its input.
#pragma once

#include "_common/host/stage.h"

namespace opgen {

// The inputs are the source, the weights and perhaps a bias. Source and output have the weights' channels.
std::vector<TensorPart> Filter(const TorchCall& call, int windows, bool isTransposed,
                               const std::vector<TensorPart>& inputs, const TensorPart& output);

template <int kWindows, bool kIsTransposed = false>
std::vector<TensorPart> LaunchFilter(rows::Prepare, const TorchCall& call, const rows::Domain&,
                                     std::vector<TensorPart> inputs, const std::vector<TensorPart>& outputs)
{
    return Filter(call, kWindows, kIsTransposed, inputs, outputs[0]);
}

}  // namespace opgen
