// The way back from the gradient of a view that strides cannot store, to that of what it views.
#pragma once

#include "_common/host/row_launch.h"

namespace opgen {

// Both take contiguous floats, which they may overwrite, and the sizes of what is viewed.

// Of windows that overlap. The result is still to be added up along a new first dimension.
TensorPart TransposeUnfold(const TorchCall& call, const ShapeValue& unfold, const TensorPart& gradient,
                           const Integers& sizes);
TensorPart TransposeRemap(const TorchCall& call, RemapFunction remap, Remapping remapping,
                          const TensorPart& gradient, const Integers& sizes);

}  // namespace opgen
