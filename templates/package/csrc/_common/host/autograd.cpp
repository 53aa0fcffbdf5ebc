// One autograd node for all operators. It calls the operator's fused backward kernel.
#include <ATen/ExpandUtils.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_strided.h>
#include <c10/core/DeviceGuard.h>
#include <torch/csrc/autograd/VariableTypeUtils.h>

#include <algorithm>
#include <mutex>

#include "_common/host/copy.h"
#include "_common/host/task.h"

namespace opgen {
namespace {

namespace autograd = torch::autograd;
using autograd::variable_list;

// A tensor that is being traced has to take ATen's way.
at::Tensor Snapshot(const TorchCall& call, const at::Tensor& tensor)
{
    if (!tensor.is_privateuseone() || at::isTensorSubclassLike(tensor) || !HasPlainFormat(tensor) ||
        !FromTorch(tensor.scalar_type()) || !tensor.is_non_overlapping_and_dense()) {
        return tensor.clone();
    }
    const c10::DeviceGuard guard(tensor.device());
    const at::Tensor copy = at::empty_strided(tensor.sizes(), tensor.strides(), tensor.options());
    CopyInto(call, copy, tensor);
    return copy;
}

// Its edges are the operator's arguments, tensors or not, and its inputs are the results.
class BackwardNode final : public autograd::Node {
public:
    BackwardNode(std::string name, const Gradient* gradient, autograd::edge_list&& edges)
        : Node(std::move(edges)), name_(std::move(name)), gradient_(gradient)
    {
    }

    void Save(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> arguments)
    {
        const std::initializer_list<int>& read = gradient_->valuesRead;
        saved_.resize(arguments.size());
        for (size_t at = 0; at < arguments.size(); ++at) {
            if (!arguments[at].isTensor()) {
                saved_[at].other = arguments[at];
                continue;
            }
            const at::Tensor& tensor = arguments[at].toTensor();
            saved_[at].shape.emplace(tensor.sym_sizes());
            saved_[at].options = tensor.options();
            if (std::find(read.begin(), read.end(), static_cast<int>(at)) != read.end()) {
                // An in-place operator is about to overwrite its first argument.
                const bool isOverwritten =
                    IsWritten(schema.arguments()[0]) && tensor.is_same(arguments[0].toTensor());
                saved_[at].tensor.emplace(
                    isOverwritten ? Snapshot(TorchCall(schema, arguments, true), tensor) : tensor, false);
            }
        }
    }

    std::string name() const override { return name_ + "_backward"; }

    void release_variables() override
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        for (Saved& saved : saved_) {
            if (saved.tensor) {
                saved.tensor->reset_data();
            }
        }
    }

private:
    struct Saved {
        std::optional<autograd::SavedVariable> tensor;
        std::optional<c10::SymDimVector> shape;
        at::TensorOptions options;
        c10::IValue other;
    };

    variable_list apply(variable_list&& grads) override
    {
        TORCH_CHECK_NOT_IMPLEMENTED(gradient_ != nullptr, name_,
                                    " has no gradient: its derivative is not implemented");
        const std::lock_guard<std::mutex> lock(mutex_);
        variable_list totals(saved_.size());
        // Results of one shape share a call. An operator with stages takes all at once.
        for (size_t first = 0; first < grads.size(); ++first) {
            if (!grads[first].defined()) {
                continue;
            }
            const at::Tensor leader = grads[first];
            variable_list group(grads.size());
            for (size_t at = first; at < grads.size(); ++at) {
                if (grads[at].defined() &&
                    (gradient_->isStaged || grads[at].sym_sizes().equals(leader.sym_sizes()))) {
                    std::swap(group[at], grads[at]);
                }
            }
            Accumulate(leader, group, totals);
        }
        return totals;
    }

    void Accumulate(const at::Tensor& leader, const variable_list& grads, variable_list& totals)
    {
        torch::jit::Stack stack;
        for (const Saved& saved : saved_) {
            stack.push_back(saved.tensor  ? saved.tensor->unpack()
                            : saved.shape ? StandIn(saved, leader)
                                          : saved.other);
        }
        for (const at::Tensor& grad : grads) {
            stack.emplace_back(grad.defined() ? grad : leader);
        }
        for (size_t at = 0; grads.size() > 1 && at < grads.size(); ++at) {
            stack.emplace_back(grads[at].defined());
        }
        c10::List<bool> wanted;
        std::vector<size_t> receivers;
        for (size_t at : gradient_->op.tensorArguments) {
            const bool reaches =
                saved_[at].shape &&
                (gradient_->isStaged || at::is_expandable_to(*saved_[at].shape, leader.sym_sizes()));
            wanted.push_back(reaches && task_should_compute_output(at));
            if (wanted.get(wanted.size() - 1)) {
                receivers.push_back(at);
            }
        }
        stack.emplace_back(wanted);
        if (!gradient_->isStaged) {
            stack.emplace_back(/*summed=*/true);
        }
        c10::Dispatcher::singleton().findSchemaOrThrow(gradient_->name, gradient_->overload).callBoxed(stack);
        const std::vector<at::Tensor> shares = stack[0].toTensorVector();
        for (size_t at = 0; at < receivers.size(); ++at) {
            at::Tensor& total = totals[receivers[at]];
            total = total.defined() ? total.add(shares[at]) : shares[at];
        }
    }

    // For an argument whose values the gradient does not need.
    static c10::IValue StandIn(const Saved& saved, const at::Tensor& grad)
    {
        return at::empty({}, saved.options.device(grad.device())).expand_symint(*saved.shape);
    }

    const std::string name_;
    const Gradient* const gradient_;
    std::vector<Saved> saved_;
};

// PyTorch has held nodes by both kinds of pointer.
template <typename... Arguments>
auto MakeNode(const std::shared_ptr<autograd::Node>*, Arguments&&... arguments)
{
    return std::make_shared<BackwardNode>(std::forward<Arguments>(arguments)...);
}

template <typename Base, typename... Arguments>
auto MakeNode(const c10::intrusive_ptr<Base>*, Arguments&&... arguments)
{
    return c10::make_intrusive<BackwardNode>(std::forward<Arguments>(arguments)...);
}

// A kernel further down may return another handle for a tensor that it wrote, and that one has no history.
void RedispatchKeepingWritten(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                              torch::jit::Stack* stack)
{
    const c10::FunctionSchema& schema = op.schema();
    c10::SmallVector<std::pair<size_t, c10::IValue>, 1> kept;
    for (size_t at = 0; at < schema.returns().size(); ++at) {
        if (IsWritten(schema.returns()[at])) {
            kept.emplace_back(
                at, torch::jit::peek(*stack, ReturnedArgument(schema, at), schema.arguments().size()));
        }
    }
    op.redispatchBoxed(keys, stack);
    for (auto& [at, tensor] : kept) {
        torch::jit::peek(*stack, at, schema.returns().size()) = std::move(tensor);
    }
}

class AutogradFunctor final : public c10::OperatorKernel {
public:
    AutogradFunctor(const Gradient* gradient, Variant variant) : gradient_(gradient), variant_(variant) {}

    void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack)
    {
        const c10::FunctionSchema& schema = op.schema();
        const c10::ArrayRef<c10::IValue> arguments = torch::jit::last(*stack, schema.arguments().size());
        const auto redispatch = [&] {
            const at::AutoDispatchBelowAutograd guard;
            RedispatchKeepingWritten(op, keys & c10::after_autograd_keyset, stack);
        };
        if (!NeedsGradient(schema, arguments)) {
            return redispatch();
        }
        if (variant_ == Variant::kOut) {
            autograd::throw_error_out_requires_grad(schema.name().c_str());
        }

        autograd::edge_list edges;
        variable_list written;
        for (size_t at = 0; at < arguments.size(); ++at) {
            const bool isTensor = arguments[at].isTensor();
            edges.push_back(isTensor ? autograd::impl::gradient_edge(arguments[at].toTensor())
                                     : autograd::Edge());
            if (IsWritten(schema.arguments()[at])) {
                written.push_back(arguments[at].toTensor());
                autograd::check_inplace(written.back(), true);
            }
        }
        constexpr decltype(autograd::Edge::function)* kPointerKind = nullptr;
        const auto node = MakeNode(kPointerKind, schema.name(), gradient_, std::move(edges));
        if (gradient_ != nullptr) {
            node->Save(schema, arguments);
        }
        redispatch();

        const c10::ArrayRef<c10::IValue> returns = torch::jit::last(*stack, schema.returns().size());
        for (size_t at = 0; at < returns.size(); ++at) {
            if (!IsWritten(schema.returns()[at])) {
                const c10::IValue& value = returns[at];
                for (const at::Tensor& made :
                     value.isTensor() ? variable_list{value.toTensor()} : value.toTensorVector()) {
                    autograd::set_history(made.is_floating_point() ? made : at::Tensor(), node);
                }
            }
        }
        for (const at::Tensor& tensor : written) {
            if (!tensor.is_floating_point()) {
                continue;
            }
            // A view's history needs a node with one input.
            const bool isAlone = gradient_ != nullptr;
            autograd::rebase_history(tensor, isAlone ? node
                                                     : MakeNode(kPointerKind, schema.name(), nullptr,
                                                                autograd::edge_list(node->next_edges())));
        }
    }

private:
    static bool NeedsGradient(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> arguments)
    {
        bool needs = false;
        for (const c10::IValue& argument : arguments) {
            if (argument.isTensor() && argument.toTensor().defined()) {
                TORCH_CHECK_NOT_IMPLEMENTED(!argument.toTensor()._fw_grad(0).defined(), schema.name(),
                                            " does not support forward-mode differentiation");
                needs = needs || argument.toTensor().requires_grad();
            }
        }
        return needs && c10::GradMode::is_enabled();
    }

    const Gradient* const gradient_;
    const Variant variant_;
};

void BumpVersions(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack)
{
    const auto& declared = op.schema().arguments();
    variable_list written;
    for (size_t at = 0; at < declared.size(); ++at) {
        if (IsWritten(declared[at])) {
            written.push_back(torch::jit::peek(*stack, at, declared.size()).toTensor());
        }
    }
    {
        const at::AutoDispatchBelowADInplaceOrView guard;
        RedispatchKeepingWritten(op, keys & c10::after_ADInplaceOrView_keyset, stack);
    }
    for (const at::Tensor& tensor : written) {
        autograd::increment_version(tensor);
    }
}

}  // namespace

torch::CppFunction AutogradKernel(const Gradient* gradient, Variant variant)
{
    return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<AutogradFunctor>(gradient, variant));
}

torch::CppFunction VersionBumpKernel() { return torch::CppFunction::makeFromBoxedFunction<&BumpVersions>(); }

}  // namespace opgen
