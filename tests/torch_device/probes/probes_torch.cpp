// One square root, launched in each of the right and wrong ways that torch_npu allows.
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <torch/library.h>

#include "probes_launch.h"
#include "torch_npu/csrc/core/npu/NPUStream.h"
#include "torch_npu/csrc/framework/OpCommand.h"

namespace {

using at::Tensor;
using at_npu::native::OpCommand;
using c10_npu::getCurrentNPUStream;

void* RawStream() { return getCurrentNPUStream().stream(false); }

Tensor Meta(const Tensor& x) { return at::empty_like(x, at::MemoryFormat::Contiguous); }

Tensor Launch(const Tensor& x, const Tensor& y, void* stream, int64_t extra = 0) {
    LaunchSqrt(x.data_ptr(), y.data_ptr(), x.numel() + extra, stream);
    return y;
}

Tensor Miscounted(const Tensor& input, int64_t extra) {
    const Tensor x = input.contiguous(), y = Meta(x);
    OpCommand::RunOpApi("Sqrt", [=, stream = RawStream()] { return Launch(x, y, stream, extra), 0; });
    return y;
}

Tensor Queued(const Tensor& x) { return Miscounted(x, 0); }
Tensor Waiting(const Tensor& x) { return Launch(x, Meta(x), getCurrentNPUStream().stream()); }
Tensor Overtaking(const Tensor& x) { return Launch(x, Meta(x), RawStream()); }

Tensor ByAddress(const Tensor& input) {
    const Tensor x = input.contiguous(), y = Meta(x);
    OpCommand::RunOpApi("Sqrt", [from = x.data_ptr(), to = y.data_ptr(), n = x.numel(),
                                 stream = RawStream()] { return LaunchSqrt(from, to, n, stream), 0; });
    return y;
}

Tensor AddressOfDeadTemporary(const Tensor& x) {
    const Tensor y = Meta(x.contiguous());
    void* from = x.contiguous().data_ptr();
    OpCommand::RunOpApi("Sqrt", [from, to = y.data_ptr(), n = x.numel(), stream = RawStream()] {
        return LaunchSqrt(from, to, n, stream), 0;
    });
    return y;
}

Tensor ByReference(const Tensor& x, bool sync) {
    const Tensor y = Meta(x);
    void* stream = RawStream();
    OpCommand::RunOpApi("Sqrt", [&] { return Launch(x, y, stream), 0; }, sync);
    return y;
}

Tensor CountByReference(const Tensor& x) {
    const Tensor y = Meta(x);
    const uint32_t count = x.numel();
    const uint32_t* dangling = &count;
    OpCommand::RunOpApi("Sqrt", [=, stream = RawStream()] {
        return LaunchSqrt(x.data_ptr(), y.data_ptr(), *dangling, stream), 0;
    });
    return y;
}

Tensor OutputByReference(const Tensor& x) {
    const Tensor y = Meta(x);
    OpCommand::RunOpApi("Sqrt", [x, &y, stream = RawStream()] { return Launch(x, y, stream), 0; });
    return y.alias();
}

int64_t callables_run = 0;

}  // namespace

TORCH_LIBRARY_FRAGMENT(EXTENSION_MODULE_NAME, m) {
    const auto on_npu = [](auto function) {
        return torch::dispatch(c10::DispatchKey::PrivateUse1, function);
    };
    m.def("queued(Tensor x) -> Tensor", on_npu(Queued));
    m.impl("queued", torch::dispatch(c10::DispatchKey::Meta, Meta));
    m.def("miscounted(Tensor x, int extra) -> Tensor", on_npu(Miscounted));
    m.def("waiting(Tensor x) -> Tensor", on_npu(Waiting));
    m.def("overtaking(Tensor x) -> Tensor", on_npu(Overtaking));
    m.def("by_address(Tensor x) -> Tensor", on_npu(ByAddress));
    m.def("address_of_dead_temporary(Tensor x) -> Tensor", on_npu(AddressOfDeadTemporary));
    m.def("by_reference(Tensor x, bool sync) -> Tensor", on_npu(ByReference));
    m.def("count_by_reference(Tensor x) -> Tensor", on_npu(CountByReference));
    m.def("output_by_reference(Tensor x) -> Tensor", on_npu(OutputByReference));
    m.def("without_kernel(Tensor x) -> Tensor");
    m.def("callables_run() -> int", [] { return callables_run; });
    m.def("queue_status(int status) -> ()", [](int64_t status) {
        OpCommand::RunOpApi("Status", [status] { return ++callables_run, int(status); });
    });
    m.def("wait_inside_the_queue() -> ()",
          [] { OpCommand::RunOpApi("Wait", [] { return getCurrentNPUStream().stream(), 0; }); });
}
