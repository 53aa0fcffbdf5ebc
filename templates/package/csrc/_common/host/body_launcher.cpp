#include "_common/host/body_launcher.h"

#include <ATen/ops/empty.h>
#include <c10/util/accumulate.h>

#include "_common/host/copy.h"
#include "_common/host/platform.h"
#include "_common/host/task.h"

namespace opgen::body {
namespace {

Tensor Describe(const at::Tensor& tensor, int64_t width, bool isShared)
{
    return {static_cast<uint8_t*>(tensor.data_ptr()), *FromTorch(tensor.scalar_type()), width, isShared};
}

}  // namespace

void LaunchRows(const TorchOp& op, const TorchCall& call, const Destinations& destinations, Prepare prepare)
{
    CheckOverlap(call, destinations);
    const at::Tensor& first = call.Tensor(*op.tensorArguments.begin());
    const at::IntArrayRef leading = first.sizes().slice(0, first.dim() - 1);
    const int64_t rows = c10::multiply_integers(leading);
    if (rows == 0) {
        return;
    }
    std::vector<at::Tensor> operands;
    std::vector<Tensor> tensors;
    for (int argument : op.tensorArguments) {
        if (!call.IsTensor(argument)) {
            tensors.push_back({nullptr, Dtype::kFloat32, 0, true});
            continue;
        }
        const at::Tensor& input =
            operands.emplace_back(Contiguous(call, InPlainFormat(call.Tensor(argument))));
        tensors.push_back(Describe(input, input.size(-1), input.dim() == 1));
    }
    std::vector<at::Tensor> outputs;
    for (size_t result = 0; result < destinations.size(); ++result) {
        const auto& [tensor, argument] = destinations[result];
        const auto dims = std::min<size_t>(leading.size(), tensor.dim());
        call.Require(tensor.sizes().slice(0, dims) == leading,
                     "each result of a body that takes rows must have the first tensor's leading sizes");
        // The caller's own tensor may have gaps, another dtype, or an input's memory.
        const at::TensorOptions options = tensor.options().dtype(ToTorch(call.Results()[result].dtype));
        const bool isFit = argument == kNewTensor && tensor.is_contiguous();
        outputs.push_back(isFit ? tensor : at::empty(tensor.sizes(), options));
        tensors.push_back(Describe(outputs.back(), tensor.numel() / rows, false));
    }
    Enqueue(call, prepare(Problem{call, rows, tensors.data(), VectorCores()}));
    for (size_t result = 0; result < destinations.size(); ++result) {
        if (!outputs[result].is_same(destinations[result].tensor)) {
            CopyInto(call, destinations[result].tensor, outputs[result]);
        }
    }
}

}  // namespace opgen::body
