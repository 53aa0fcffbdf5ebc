// What the stand-in torch_npu headers declare.
#include "allocator.h"
#include "dangling_capture.h"
#include "device.h"
#include "graph.h"
#include "operator_call.h"
#include "opgen_sim/task_name.h"
#include "task_queue.h"
#include "torch_npu/csrc/core/npu/NPUFormat.h"
#include "torch_npu/csrc/core/npu/NPUGraphsUtils.h"
#include "torch_npu/csrc/core/npu/NPUStream.h"
#include "torch_npu/csrc/framework/OpCommand.h"

namespace opgen_sim::npu {

void QueueCallable(const std::string& name, std::function<int()> callable, Captures captures, bool sync) {
    Enqueue([name, callable = std::move(callable), captures, call = InnermostCall(),
             ranges = ArgumentRanges()] {
        const ScopedLaunchBounds bounds(ranges);
        NameTask(name);
        const bool returned = call != kNoCall && !IsInsideCall(call);
        const int status = returned ? RunAfterOperatorReturned(name, callable, captures) : callable();
        TORCH_CHECK(status == 0, "the callable given to RunOpApi(\"", name, "\") returned error ", status);
    });
    if (sync) Synchronize("RunOpApi with sync", HandleOf(CurrentStream()));
}

}  // namespace opgen_sim::npu

namespace c10_npu {

namespace sim = opgen_sim::npu;

aclrtStream NPUStream::stream(bool need_empty) const {
    if (need_empty) sim::DrainQueue();
    return sim::HandleOf(stream_);
}

void NPUStream::synchronize() const { sim::Synchronize("NPUStream::synchronize", sim::HandleOf(stream_)); }

CaptureStatus currentStreamCaptureStatusMayInitCtx() {
    return sim::CurrentCapture() != 0 ? CaptureStatus::Active : CaptureStatus::None;
}

NPUStream getCurrentNPUStream(c10::DeviceIndex device_index) {
    sim::CheckDeviceIndex(device_index);
    return NPUStream(sim::CurrentStream());
}

NPUStream getDefaultNPUStream(c10::DeviceIndex device_index) {
    sim::CheckDeviceIndex(device_index);
    return NPUStream(c10::Stream(c10::Stream::DEFAULT, sim::kDevice));
}

void setCurrentNPUStream(NPUStream stream) { sim::CurrentStream() = stream.unwrap(); }

bool npuSynchronizeDevice(bool /*check_error*/) {
    sim::Synchronize("npuSynchronizeDevice");
    return true;
}

}  // namespace c10_npu

namespace at_npu::native {

int64_t get_npu_format(const at::Tensor& self) {
    TORCH_CHECK(self.is_privateuseone(), "get_npu_format takes an npu tensor, not one on ", self.device());
    return opgen_sim::npu::StorageFormat(self.storage());
}

at::Tensor npu_format_cast(const at::Tensor& self, int64_t acl_format) {
    if (get_npu_format(self) == acl_format) return self;
    at::Tensor converted = self.clone(at::MemoryFormat::Contiguous);
    opgen_sim::npu::SetStorageFormat(converted.storage(), acl_format);
    return converted;
}

}  // namespace at_npu::native
