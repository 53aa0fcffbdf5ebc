#include <ATen/ops/empty.h>
#include <torch/library.h>

#include "ones_launch.h"
#include "torch_npu/csrc/core/npu/NPUStream.h"

namespace {

at::Tensor Ones(const at::Tensor& like)
{
    at::Tensor out = at::empty({kOnes}, like.options().dtype(at::kFloat));
    LaunchOnes(c10_npu::getCurrentNPUStream().stream(true), out.data_ptr());
    return out;
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(EXTENSION_MODULE_NAME, m) { m.def("ones(Tensor like) -> Tensor"); }

TORCH_LIBRARY_IMPL(EXTENSION_MODULE_NAME, PrivateUse1, m) { m.impl("ones", Ones); }
