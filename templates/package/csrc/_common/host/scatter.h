// Combining values with the elements of a table that indices pick.
#pragma once

#include "_common/host/row_launch.h"
#include "_common/tiling/indexing.h"

namespace opgen {

// `target` is a lookup, and the values have its sizes.
void ScatterInto(const TorchCall& call, const TensorPart& target, const TensorPart& values, StoreMode mode);

// For a stage that does only that. If it has no input, the values are all this number.
template <StoreMode kMode, int kNumber = 0>
std::vector<TensorPart> LaunchScatter(rows::Prepare, const TorchCall& call, const rows::Domain&,
                                      std::vector<TensorPart> inputs, const std::vector<TensorPart>& outputs)
{
    if (inputs.empty()) {
        inputs.emplace_back().number = kNumber;
    }
    ScatterInto(call, outputs[0], inputs[0], kMode);
    return {};
}

}  // namespace opgen
