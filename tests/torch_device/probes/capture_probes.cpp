// One square root, prepared in each of the ways that a graph can and cannot hold.
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <torch/library.h>

#include <vector>

#include "probes_launch.h"
#include "torch_npu/csrc/core/npu/NPUStream.h"
#include "torch_npu/csrc/framework/OpCommand.h"

namespace capture_probes {
namespace {

using at::Tensor;

aclrtStream Stream() { return c10_npu::getCurrentNPUStream().stream(); }

Tensor Sqrt(const void* x, const Tensor& like, aclrtStream stream = Stream()) {
    const Tensor y = at::empty_like(like);
    LaunchSqrt(x, y.data_ptr(), y.numel(), stream);
    return y;
}

// Of copies of `value`, which it uploads from this memory.
Tensor SqrtOfUploaded(float* host, double value, const Tensor& like) {
    std::fill_n(host, like.numel(), value);
    const Tensor x = at::empty_like(like);
    aclrtMemcpyAsync(x.data_ptr(), x.nbytes(), host, x.nbytes(), ACL_MEMCPY_HOST_TO_DEVICE, Stream());
    return Sqrt(x.data_ptr(), x);
}

Tensor Prepared(const Tensor& x, std::string way, double value) {
    void* memory = nullptr;
    if (way == "pinned table") {
        const Tensor host = at::empty(x.sizes(), at::dtype(at::kFloat).pinned_memory(true));
        return SqrtOfUploaded(host.data_ptr<float>(), value, x);
    }
    if (way == "pageable table") return SqrtOfUploaded(std::vector<float>(x.numel()).data(), value, x);
    if (way == "freed table") {
        aclrtMallocHost(&memory, x.nbytes());
        const Tensor y = SqrtOfUploaded(static_cast<float*>(memory), value, x);
        aclrtFreeHost(memory);
        return y;
    }
    if (way == "default stream") return Sqrt(x.data_ptr(), x, c10_npu::getDefaultNPUStream().stream());
    if (way == "null stream") return Sqrt(x.data_ptr(), x, nullptr);
    if (way == "aclrtMemsetAsync") aclrtMemsetAsync(x.data_ptr(), 4, 0, 4, Stream());
    if (way == "aclrtMemset") aclrtMemset(x.data_ptr(), 4, 0, 4);
    if (way == "aclrtMemcpy") aclrtMemcpy(&value, 4, x.data_ptr(), 4, ACL_MEMCPY_DEVICE_TO_HOST);
    if (way == "aclrtMalloc" && aclrtMalloc(&memory, 64, ACL_MEM_MALLOC_HUGE_FIRST) == 0) aclrtFree(memory);
    if (way == "aclrtSynchronizeStream") aclrtSynchronizeStream(Stream());
    if (way == "aclrtSynchronizeDevice") aclrtSynchronizeDevice();
    if (way == "NPUStream::synchronize") c10_npu::getCurrentNPUStream().synchronize();
    if (way == "RunOpApi with sync")
        at_npu::native::OpCommand::RunOpApi(
            "Nothing", [] { return 0; }, true);
    if (way == "item") TORCH_CHECK(x.min().item<float>() >= 0);
    return Sqrt(x.data_ptr(), x);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(EXTENSION_MODULE_NAME, m) {
    m.def("prepared(Tensor x, str way, float value=4.0) -> Tensor",
          torch::dispatch(c10::DispatchKey::PrivateUse1, Prepared));
}

}  // namespace capture_probes
