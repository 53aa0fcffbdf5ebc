#include "_common/host/task.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/ops/empty.h>

#include <memory>
#include <utility>

#include "torch_npu/csrc/core/npu/NPUFormat.h"
#include "torch_npu/csrc/core/npu/NPUStream.h"
#include "torch_npu/csrc/framework/OpCommand.h"

namespace opgen {
namespace {

constexpr int64_t kFormatNchw = 0;
constexpr int64_t kFormatNhwc = 1;
constexpr int64_t kFormatNd = 2;
constexpr int64_t kFormatNcdhw = 30;

thread_local int currentStage = 0;

}  // namespace

StageInNames::StageInNames(int stage) : outer_(std::exchange(currentStage, stage)) {}

StageInNames::~StageInNames() { currentStage = outer_; }

void Enqueue(const TorchCall& call, const Launch* launch)
{
    const std::shared_ptr<const Launch> owned(launch);
    void* stream = c10_npu::getCurrentNPUStream().stream(false);
    auto task = [owned, stream]() -> int {
        aclrtGetLastError(ACL_RT_THREAD_LEVEL);  // drops what an earlier task left on this thread
        owned->Start(stream);
        // <<<>>> returns nothing, and torch_npu raises only if the task returns an error.
        return aclrtGetLastError(ACL_RT_THREAD_LEVEL);
    };
    const std::string& name = call.Schema().name();
    if (currentStage == 0) {
        at_npu::native::OpCommand::RunOpApi(name, std::move(task));
    } else {
        at_npu::native::OpCommand::RunOpApi(name + "/" + std::to_string(currentStage), std::move(task));
    }
}

bool HasPlainFormat(const at::Tensor& tensor)
{
    const int64_t format = at_npu::native::get_npu_format(tensor);
    return format == kFormatNd || format == kFormatNchw || format == kFormatNhwc || format == kFormatNcdhw;
}

at::Tensor InPlainFormat(const at::Tensor& tensor)
{
    return HasPlainFormat(tensor) ? tensor : at_npu::native::npu_format_cast(tensor, kFormatNd);
}

at::Tensor NumberOnDevice(const TorchCall& call, Number number, Dtype dtype)
{
    const at::Scalar value = number.IsFloat() ? at::Scalar(number.Real()) : at::Scalar(number.Integer());
    // A transfer would make the host wait, which a graph's capture forbids.
    return at::empty({}, at::device(call.Device()).dtype(ToTorch(dtype))).fill_(value);
}

// A kernel rounds float32 to any float dtype, and wraps integers to any narrower one.
bool KernelCanStore(Dtype result, const at::Tensor& tensor)
{
    const std::optional<Dtype> stored = FromTorch(tensor.scalar_type());
    if (!HasPlainFormat(tensor) || !stored || stored == Dtype::kFloat64 ||
        IsFloating(result) != IsFloating(*stored)) {
        return false;
    }
    const bool takesNarrowed = stored != Dtype::kBool && ToTorch(*stored) == tensor.scalar_type();
    return ToTorch(result) == tensor.scalar_type() ||
           (takesNarrowed && ElementBytes(*stored) < ElementBytes(result));
}

void CheckOverlap(const TorchCall& call, const Destinations& destinations)
{
    for (const auto& [tensor, written] : destinations) {
        if (written == kNewTensor) {
            continue;
        }
        if (at::has_internal_overlap(tensor) == at::MemOverlap::Yes) {
            call.Refuse("unsupported operation: more than one element of the written-to tensor " +
                        call.Named(written) + " refers to a single memory location; clone() it first");
        }
        for (int other = 0; other < call.ArgumentCount(); ++other) {
            if (other == written || !call.IsTensor(other)) {
                continue;
            }
            const at::MemOverlapStatus overlap = at::get_overlap_status(tensor, call.Tensor(other));
            const bool isWrittenTwice =
                overlap == at::MemOverlapStatus::Full && IsWritten(call.Schema().arguments()[other]);
            if (overlap == at::MemOverlapStatus::Partial || isWrittenTwice) {
                call.Refuse("unsupported operation: some elements of " + call.Named(other) +
                            " and the written-to tensor " + call.Named(written) +
                            " refer to a single memory location; clone() one of them first");
            }
        }
    }
}

}  // namespace opgen
