// The NPU's dispatcher kernel for a custom body that takes whole rows. Only such operators compile it.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <c10/core/DeviceGuard.h>
#include <c10/util/accumulate.h>

#include "_common/host/platform.h"
#include "_common/host/task.h"
#include "_common/tiling/body_rows.h"

namespace opgen::body {

// It gives nothing if a row does not fit in UB.
using Preparer = const Launch* (*)(const Problem&);

class RowLauncher final : public c10::OperatorKernel {
public:
    RowLauncher(const TorchOp& op, Variant variant, Preparer prepare)
        : op_(op), variant_(variant), prepare_(prepare)
    {
    }

    void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet, torch::jit::Stack* stack)
    {
        const size_t count = handle.schema().arguments().size();
        TorchCall call(handle.schema(), torch::jit::last(*stack, count), true);
        call.ChooseDevice(c10::DeviceType::PrivateUse1);
        const c10::OptionalDeviceGuard guard(call.Device());
        op_.infer(call);
        const Destinations destinations = MakeDestinations(call, variant_, {});
        CheckOverlap(call, destinations);
        Run(call, destinations);
        std::vector<c10::IValue> returns = Returns(call, variant_, destinations);
        torch::jit::drop(*stack, count);
        std::move(returns.begin(), returns.end(), std::back_inserter(*stack));
    }

private:
    static Tensor Describe(const at::Tensor& tensor, int64_t width, bool isShared)
    {
        return {static_cast<uint8_t*>(tensor.data_ptr()), *FromTorch(tensor.scalar_type()), width, isShared};
    }

    void Run(const TorchCall& call, const Destinations& destinations) const
    {
        const at::Tensor& first = call.Tensor(*op_.tensorArguments.begin());
        const at::IntArrayRef leading = first.sizes().slice(0, first.dim() - 1);
        const int64_t rows = c10::multiply_integers(leading);
        if (rows == 0) {
            return;
        }
        std::vector<at::Tensor> operands;
        std::vector<Tensor> tensors;
        for (int argument : op_.tensorArguments) {
            if (!call.IsTensor(argument)) {
                tensors.push_back({nullptr, Dtype::kFloat32, 0, true});
                continue;
            }
            const at::Tensor& input =
                operands.emplace_back(InPlainFormat(call.Tensor(argument)).contiguous());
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
        const Launch* launch = prepare_(Problem{call, rows, tensors.data(), VectorCores()});
        if (launch == nullptr) {
            call.Refuse(c10::str("a row of ", first.size(-1),
                                 " elements does not fit in UB with the rows of ",
                                 "the other tensors and the scratch buffers"));
        }
        operands.insert(operands.end(), outputs.begin(), outputs.end());
        Enqueue(call, launch, std::move(operands));
        for (size_t result = 0; result < destinations.size(); ++result) {
            if (!outputs[result].is_same(destinations[result].tensor)) {
                destinations[result].tensor.copy_(outputs[result]);
            }
        }
    }

    const TorchOp& op_;
    const Variant variant_;
    const Preparer prepare_;
};

template <Preparer kPrepare>
torch::CppFunction RowKernel(const TorchOp& op, Variant variant = Variant::kPlain)
{
    return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<RowLauncher>(op, variant, kPrepare));
}

}  // namespace opgen::body
