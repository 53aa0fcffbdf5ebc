#include "_common/host/pointwise_launcher.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/empty.h>

#include <algorithm>

#include "_common/host/copy.h"
#include "_common/host/iteration.h"
#include "_common/host/platform.h"
#include "_common/host/task.h"

namespace opgen {
namespace {

using Tensors = c10::SmallVector<at::Tensor, 6>;
using Views = c10::SmallVector<TensorView, 6>;

bool MayOverlap(const at::Tensor& a, const at::Tensor& b)
{
    const auto end = [](const at::Tensor& tensor) {
        int64_t last = 0;
        for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
            last += (tensor.size(dim) - 1) * tensor.stride(dim);
        }
        return static_cast<const char*>(tensor.const_data_ptr()) + (last + 1) * tensor.element_size();
    };
    return a.numel() > 0 && b.numel() > 0 && a.const_data_ptr() < end(b) && b.const_data_ptr() < end(a);
}

bool AreSameElements(const at::Tensor& a, const at::Tensor& b)
{
    return a.const_data_ptr() == b.const_data_ptr() && a.element_size() == b.element_size() &&
           a.sizes() == b.sizes() && a.strides() == b.strides();
}

class Launcher {
public:
    Launcher(const TorchOp& op, const TorchCall& call, const Destinations& destinations,
             PreparePointwise prepare)
        : op_(op), call_(call), destinations_(destinations), prepare_(prepare), cores_(VectorCores())
    {
        for (const Destination& destination : destinations) {
            const auto hasShape = [&](const at::Tensor& leader) {
                return leader.sizes() == destination.tensor.sizes();
            };
            if (destination.tensor.defined() && std::none_of(leaders_.begin(), leaders_.end(), hasShape)) {
                leaders_.push_back(destination.tensor);
            }
        }
    }

    void Run()
    {
        CheckOverlap(call_, destinations_);
        for (int argument : op_.tensorArguments) {
            const bool isOnDevice = call_.IsTensor(argument) && !IsHostNumber(call_.Tensor(argument));
            inputs_.push_back(isOnDevice ? InPlainFormat(call_.Tensor(argument)) : at::Tensor());
        }
        for (size_t result = 0; result < destinations_.size(); ++result) {
            outputs_.push_back(CanWriteDirectly(result) ? destinations_[result].tensor : StandIn(result));
        }
        for (const at::Tensor& leader : leaders_) {
            if (leader.numel() > 0) {
                LaunchShape(leader.sizes());
            }
        }
        for (size_t result = 0; result < destinations_.size(); ++result) {
            if (!outputs_[result].is_same(destinations_[result].tensor)) {
                CopyInto(call_, destinations_[result].tensor, outputs_[result]);
            }
        }
    }

private:
    bool CanWriteDirectly(size_t result) const
    {
        const auto& [tensor, argument] = destinations_[result];
        if (argument == kNewTensor) {
            return true;
        }
        // A core may write an element only if no other core, and no later launch, still has to read it.
        const auto isHazard = [&, &tensor = tensor](const at::Tensor& input) {
            return input.defined() && MayOverlap(tensor, input) &&
                   (leaders_.size() > 1 || !AreSameElements(tensor, input));
        };
        return KernelCanStore(call_.Results()[result].dtype, tensor) &&
               std::none_of(inputs_.begin(), inputs_.end(), isHazard);
    }

    at::Tensor StandIn(size_t result) const
    {
        const at::Tensor& tensor = destinations_[result].tensor;
        return at::empty(tensor.sizes(), tensor.options().dtype(ToTorch(call_.Results()[result].dtype)));
    }

    // An input that does not broadcast to this shape serves another result, and is not read.
    Tensors OperandsOf(at::IntArrayRef shape) const
    {
        Tensors operands;
        for (const at::Tensor& input : inputs_) {
            operands.push_back(input.defined() && at::is_expandable_to(input.sizes(), shape) ? input
                                                                                             : at::Tensor());
        }
        for (const at::Tensor& output : outputs_) {
            operands.push_back(output.defined() && output.sizes() == shape ? output : at::Tensor());
        }
        return operands;
    }

    Iteration Iterate(const Tensors& operands) const
    {
        const auto isDefined = [](const at::Tensor& tensor) { return tensor.defined(); };
        return Iteration(*std::find_if(operands.begin() + inputs_.size(), operands.end(), isDefined),
                         operands);
    }

    bool Suits(const Iteration& iteration, const Tensors& operands) const
    {
        bool suits = iteration.FitsKernel();
        for (size_t at = inputs_.size(); suits && at < operands.size(); ++at) {
            suits = !operands[at].defined() || iteration.CanStore(at, operands[at].element_size());
        }
        return suits;
    }

    void LaunchShape(at::IntArrayRef shape)
    {
        Tensors operands = OperandsOf(shape);
        Iteration iteration = Iterate(operands);
        if (!Suits(iteration, operands)) {
            for (size_t result = 0; result < outputs_.size(); ++result) {
                if (at::Tensor& output = operands[inputs_.size() + result];
                    output.defined() && !output.is_contiguous()) {
                    output = outputs_[result] = StandIn(result);
                }
            }
            iteration = Iterate(operands);
        }
        if (!iteration.FitsKernel()) {
            for (at::Tensor& operand : operands) {
                operand = operand.defined() && operand.numel() > 1 ? Contiguous(call_, operand.expand(shape))
                                                                   : operand;
            }
            iteration = Iterate(operands);
        }

        Views views(operands.size());
        Problem problem{call_, 0, {}, views.data(), cores_};
        iteration.Describe(operands, problem);
        for (size_t at = 0; at < inputs_.size(); ++at) {
            if (!inputs_[at].defined()) {
                problem.tensors[at].number = call_.NumberOf(op_.tensorArguments.begin()[at]);
            }
        }
        Enqueue(call_, prepare_(problem));
    }

    const TorchOp& op_;
    const TorchCall& call_;
    const Destinations& destinations_;
    const PreparePointwise prepare_;
    const int cores_;
    Tensors leaders_;  // a destination of each shape
    Tensors inputs_;   // undefined for one that is absent, or a number
    Tensors outputs_;  // the destinations, or their stand-ins
};

// The usual call, which needs no order, no stand-in and no test for overlap: contiguous tensors of one shape
// give new ones.
bool LaunchContiguous(const TorchOp& op, const TorchCall& call, const Destinations& destinations,
                      PreparePointwise prepare)
{
    const at::Tensor& first = destinations.front().tensor;
    Views views;
    const auto add = [&](const at::Tensor& tensor) {
        if (!tensor.defined() || !tensor.is_contiguous() || tensor.sizes() != first.sizes()) {
            return false;
        }
        views.push_back({static_cast<uint8_t*>(tensor.data_ptr()), *FromTorch(tensor.scalar_type()), 0, {1}});
        return true;
    };
    const auto addInput = [&](int argument) {
        return call.IsTensor(argument) && !call.Tensor(argument).is_cpu() &&
               HasPlainFormat(call.Tensor(argument)) && add(call.Tensor(argument));
    };
    const auto addResult = [&](const Destination& to) { return to.argument == kNewTensor && add(to.tensor); };
    if (!first.defined() || first.numel() == 0 ||
        !std::all_of(op.tensorArguments.begin(), op.tensorArguments.end(), addInput) ||
        !std::all_of(destinations.begin(), destinations.end(), addResult)) {
        return false;
    }
    Enqueue(call, prepare({call, 1, {first.numel()}, views.data(), VectorCores()}));
    return true;
}

}  // namespace

void LaunchPointwise(const TorchOp& op, const TorchCall& call, const Destinations& destinations,
                     PreparePointwise prepare)
{
    if (!LaunchContiguous(op, call, destinations, prepare)) {
        Launcher(op, call, destinations, prepare).Run();
    }
}

}  // namespace opgen
