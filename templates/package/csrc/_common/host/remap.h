// Padding, flipping and rolling tensors with a kernel of the package's own.
#pragma once

#include "_common/host/row_launch.h"

namespace opgen {

// The two have one dtype and one rank, and lie apart.
void RemapInto(const TorchCall& call, const Remapping& remapping, const TensorPart& target,
               const TensorPart& source);

}  // namespace opgen
