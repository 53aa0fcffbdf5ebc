// The index space of one launch, in as few dimensions as its tensors allow.
#pragma once

#include <ATen/core/Tensor.h>

#include "_common/tiling/problem.h"

namespace opgen {

class Iteration {
public:
    // Follows the memory order of `leader`, whose shape the tensors broadcast to. Undefined ones are left
    // out.
    Iteration(const at::Tensor& leader, c10::ArrayRef<at::Tensor> tensors);

    bool FitsKernel() const { return shape_.size() <= kMaxRank; }
    // Whether copies can store this tensor in runs that are worth their cost.
    bool CanStore(size_t tensor, int64_t elementBytes) const;
    // Fills in the shape, and each tensor's address, dtype and strides.
    void Describe(c10::ArrayRef<at::Tensor> tensors, Problem& problem) const;

private:
    at::DimVector shape_;  // innermost first
    c10::SmallVector<at::DimVector, 4> strides_;
};

}  // namespace opgen
