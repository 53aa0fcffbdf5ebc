// Adding up partial gradients, with the kernels in _common/<arch>/.
#pragma once

#include "_common/host/torch_op.h"

namespace opgen {

struct TensorPart;

// Writes the sums of `addends` over the dimensions along which `total` is broadcast, or adds them to it.
void SumInto(const TorchCall& call, const TensorPart& total, const TensorPart& addends, bool accumulates);
void FillWithZeros(const TorchCall& call, const TensorPart& part);

// Gives each of a pointwise operator's gradients its argument's shape and dtype.
void SumGradients(const TorchOp& op, const TorchCall& call, Destinations& gradients);

}  // namespace opgen
