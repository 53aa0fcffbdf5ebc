// What the launchers share: torch_npu's queue and formats, and PyTorch's rules for written tensors.
#pragma once

#include "_common/host/destinations.h"
#include "_common/tiling/launch.h"

namespace opgen {

// Takes over the launch, which runs later, in turn with torch_npu's other operators. Its tensors need to live
// only until this returns: whatever gets their memory next is queued behind it on the same stream.
void Enqueue(const TorchCall& call, const Launch* launch);

// While one is alive, the names of this thread's tasks end in a stage's number, unless that is 0. A profile
// then tells which part of the formula each launch is for.
class StageInNames {
public:
    explicit StageInNames(int stage);
    ~StageInNames();

private:
    const int outer_;
};

// In torch_npu's private formats, the strides do not say where an element is.
bool HasPlainFormat(const at::Tensor& tensor);
at::Tensor InPlainFormat(const at::Tensor& tensor);

// By torch_npu's copy, which also takes other dtypes and formats.
inline void ConvertInto(const TorchCall&, const at::Tensor& target, const at::Tensor& source)
{
    target.copy_(source);
}

// As a 0-dim tensor, for a kernel that takes none from the host.
at::Tensor NumberOnDevice(const TorchCall& call, Number number, Dtype dtype);

// Whether a kernel can store a result of this dtype in the tensor, overlaps aside.
bool KernelCanStore(Dtype result, const at::Tensor& tensor);

// No element is written twice, and a dense input is all of a destination or none of it.
void CheckOverlap(const TorchCall& call, const Destinations& destinations);

}  // namespace opgen
