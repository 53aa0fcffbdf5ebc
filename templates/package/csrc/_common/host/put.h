// Copying rows to the places that indices pick, with no kernel of the operator's own.
#pragma once

#include "_common/host/row_launch.h"

namespace opgen {

// False, with nothing launched, unless one or two outputs get an input's contiguous rows, by the same
// indices.
bool PutRowsByIndex(const TorchCall& call, const std::vector<TensorPart>& inputs,
                    const std::vector<TensorPart>& outputs);

}  // namespace opgen
