// Launching a stage that pools or resamples, or that takes the gradient of that back.
#pragma once

#include "_common/host/stage.h"

namespace opgen {

std::vector<TensorPart> Pool(const TorchCall& call, int windows, bool isTransposed, const TensorPart& input,
                             const TensorPart& output);

template <int kWindows, bool kIsTransposed = false>
std::vector<TensorPart> LaunchPool(rows::Prepare, const TorchCall& call, const rows::Domain&,
                                   std::vector<TensorPart> inputs, const std::vector<TensorPart>& outputs)
{
    return Pool(call, kWindows, kIsTransposed, inputs[0], outputs[0]);
}

}  // namespace opgen
