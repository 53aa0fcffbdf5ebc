#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include <algorithm>

#include "_common/host/platform.h"
#include "_common/tiling/copy_bytes.h"
#include "torch_npu/csrc/core/npu/NPUStream.h"
#include "torch_npu/csrc/framework/OpCommand.h"

namespace opgen_benchmark {
namespace {

void CopyBytes(const at::Tensor& source, const at::Tensor& target, int64_t mostCores, int64_t buffers,
               int64_t bufferBytes)
{
    TORCH_CHECK(source.nbytes() % kLineBytes == 0 && target.nbytes() % kLineBytes == 0 && target.nbytes() > 0,
                "copy_bytes moves whole lines");
    TORCH_CHECK(mostCores > 0 && buffers > 0 && buffers <= kMostBuffers && bufferBytes >= kLineBytes,
                "copy_bytes cannot take these cores and buffers");
    CopyPlan plan{};
    plan.readLines = source.nbytes() / kLineBytes;
    plan.writtenLines = target.nbytes() / kLineBytes;
    plan.buffers = buffers;
    plan.bufferLines = bufferBytes / kLineBytes;
    const int64_t lines = std::max(plan.readLines, plan.writtenLines);
    plan.cores = std::min<int64_t>({opgen::VectorCores(), mostCores, lines});
    plan.steps = (lines - 1) / (static_cast<int64_t>(plan.cores) * plan.bufferLines) + 1;
    const int64_t shares = static_cast<int64_t>(plan.cores) * plan.steps;
    plan.readStep = (plan.readLines + shares - 1) / shares;
    plan.writeStep = (plan.writtenLines + shares - 1) / shares;
    void* stream = c10_npu::getCurrentNPUStream().stream(false);
    at_npu::native::OpCommand::RunOpApi("copy_bytes", [source, target, plan, stream]() -> int {
        LaunchCopy(source.data_ptr(), target.data_ptr(), plan, stream);
        return 0;
    });
}

}  // namespace

TORCH_LIBRARY(opgen_benchmark, library)
{
    library.def(
        "copy_bytes(Tensor source, Tensor(a!) target, int most_cores, int buffers, int buffer_bytes) -> ()",
        torch::dispatch(c10::DispatchKey::PrivateUse1, CopyBytes));
}

}  // namespace opgen_benchmark
