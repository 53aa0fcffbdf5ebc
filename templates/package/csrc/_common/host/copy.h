// Copying tensors with a kernel of the package's own.
#pragma once

#include "_common/host/copy_tiler.h"
#include "_common/host/torch_call.h"

namespace opgen {

// The strides are in elements, and the sizes not zero.
CopyShape ShapeOfCopy(c10::ArrayRef<int64_t> sizes, c10::ArrayRef<int64_t> sourceStrides,
                      c10::ArrayRef<int64_t> targetStrides, Dtype dtype);
// The two lie apart.
void LaunchCopy(const TorchCall& call, uint8_t* source, uint8_t* target, const CopyShape& shape);

// They have one shape. Only for a target of another dtype or a private format is this left to torch_npu.
void CopyInto(const TorchCall& call, const at::Tensor& target, const at::Tensor& source);
at::Tensor ContiguousCopy(const TorchCall& call, const at::Tensor& tensor);

inline at::Tensor Contiguous(const TorchCall& call, const at::Tensor& tensor)
{
    return tensor.is_contiguous() ? tensor : ContiguousCopy(call, tensor);
}

}  // namespace opgen
