#include "_common/host/copy.h"

#include <ATen/ops/empty.h>

#include <algorithm>

#include "_common/host/task.h"
#include "_common/tiling/copy_launch.h"

namespace opgen {

CopyShape ShapeOfCopy(c10::ArrayRef<int64_t> sizes, c10::ArrayRef<int64_t> sourceStrides,
                      c10::ArrayRef<int64_t> targetStrides, Dtype dtype)
{
    const int64_t bytes = ElementBytes(dtype);
    std::vector<CopiedDim> dims;
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
        dims.push_back({sizes[dim], {sourceStrides[dim] * bytes, targetStrides[dim] * bytes}});
    }
    return {std::move(dims), bytes};
}

void LaunchCopy(const TorchCall& call, uint8_t* source, uint8_t* target, const CopyShape& shape)
{
    if (shape.dims.size() <= kCopyRank) {
        Enqueue(call, PrepareCopy(source, target, TileCopy(shape, call.Cores())));
        return;
    }
    CopyShape slice = shape;
    const auto shortest =
        std::min_element(slice.dims.begin() + 1, slice.dims.end(),
                         [](const CopiedDim& a, const CopiedDim& b) { return a.size < b.size; });
    const CopiedDim dim = *shortest;
    slice.dims.erase(shortest);
    for (int64_t at = 0; at < dim.size; ++at) {
        LaunchCopy(call, source + at * dim.stride[kSource], target + at * dim.stride[kTarget], slice);
    }
}

void CopyInto(const TorchCall& call, const at::Tensor& target, const at::Tensor& source)
{
    if (target.scalar_type() != source.scalar_type() || !HasPlainFormat(target)) {
        ConvertInto(call, target, source);
    } else if (target.numel() > 0) {
        LaunchCopy(call, static_cast<uint8_t*>(source.data_ptr()), static_cast<uint8_t*>(target.data_ptr()),
                   ShapeOfCopy(target.sizes(), source.strides(), target.strides(),
                               *FromTorch(target.scalar_type())));
    }
}

at::Tensor ContiguousCopy(const TorchCall& call, const at::Tensor& tensor)
{
    const at::Tensor copy = at::empty(tensor.sizes(), tensor.options());
    CopyInto(call, copy, tensor);
    return copy;
}

}  // namespace opgen
