// One autograd node for all operators. It calls the operator's fused backward kernel. Second derivatives and
// forward mode come from the formula, which the package's Python has.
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
        !FromTorch(tensor.scalar_type()) || !tensor.is_non_overlapping_and_dense() ||
        tensor._fw_grad(0).defined()) {
        return tensor.clone();
    }
    const c10::DeviceGuard guard(tensor.device());
    const at::Tensor copy = at::empty_strided(tensor.sizes(), tensor.strides(), tensor.options());
    CopyInto(call, copy, tensor);
    if (tensor.grad_fn() != nullptr) {
        autograd::impl::set_gradient_edge(copy, autograd::impl::gradient_edge(tensor));
    }
    return copy;
}

// Calls a rule that _runtime/registration.py defines. It runs in this thread's state, as a formula of ATen's
// does.
variable_list CallPython(const char* rule, const c10::OperatorName& op, torch::jit::Stack arguments,
                         const variable_list& given, std::optional<c10::List<bool>> needs = std::nullopt)
{
    const std::string library = op.name.substr(0, op.name.rfind(':') + 1);
    const std::optional<c10::OperatorHandle> handle =
        c10::Dispatcher::singleton().findSchema({library + rule, ""});
    TORCH_CHECK_NOT_IMPLEMENTED(
        handle.has_value(), op.name,
        " has second derivatives and forward-mode differentiation only once its Python "
        "package is imported");
    c10::List<std::optional<at::Tensor>> tensors;
    for (const at::Tensor& tensor : given) {
        tensors.push_back(tensor.defined() ? std::optional(tensor) : std::nullopt);
    }
    torch::jit::Stack stack{c10::toString(op), c10::ivalue::Tuple::create(std::move(arguments)), tensors};
    if (needs) {
        stack.emplace_back(*needs);
    }
    handle->callBoxedForDispatchKey(c10::DispatchKey::CPU, stack);
    variable_list found;
    for (const c10::IValue& value : stack[0].toListRef()) {
        found.push_back(value.isTensor() ? value.toTensor() : at::Tensor());
    }
    return found;
}

// The node of a backward operator, whose edges are its arguments.
class DoubleBackwardNode final : public autograd::Node {
public:
    DoubleBackwardNode(c10::OperatorName name, c10::ArrayRef<c10::IValue> arguments,
                       autograd::edge_list&& edges)
        : Node(std::move(edges)),
          name_(std::move(name)),
          others_(arguments.size()),
          tensors_(arguments.size())
    {
        for (size_t at = 0; at < arguments.size(); ++at) {
            if (arguments[at].isTensor()) {
                tensors_[at].emplace(arguments[at].toTensor(), false);
            } else {
                others_[at] = arguments[at];
            }
        }
    }

    std::string name() const override { return name_.name + "_backward"; }

    void release_variables() override
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        for (std::optional<autograd::SavedVariable>& tensor : tensors_) {
            if (tensor) {
                tensor->reset_data();
            }
        }
    }

private:
    variable_list apply(variable_list&& grads) override
    {
        torch::jit::Stack arguments;
        c10::List<bool> needs;
        {
            const std::lock_guard<std::mutex> lock(mutex_);
            for (size_t at = 0; at < tensors_.size(); ++at) {
                arguments.push_back(tensors_[at] ? tensors_[at]->unpack() : others_[at]);
                needs.push_back(task_should_compute_output(at));
            }
        }
        return CallPython("_pullback", name_, std::move(arguments), grads, needs);
    }

    const c10::OperatorName name_;
    torch::jit::Stack others_;
    std::vector<std::optional<autograd::SavedVariable>> tensors_;
};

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
                saved_[at].shape && IsReached(at, grads) &&
                (gradient_->isStaged || at::is_expandable_to(*saved_[at].shape, leader.sym_sizes()));
            wanted.push_back(reaches && task_should_compute_output(at));
            if (wanted.get(wanted.size() - 1)) {
                receivers.push_back(at);
            }
        }
        if (receivers.empty()) {
            return;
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

    // Otherwise its gradient is None, as in PyTorch: an optimiser treats zeros differently.
    bool IsReached(size_t argument, const variable_list& grads) const
    {
        const auto& pairs = gradient_->independent;
        for (size_t result = 0; result < grads.size(); ++result) {
            if (grads[result].defined() &&
                std::find(pairs.begin(), pairs.end(), std::pair(result, argument)) == pairs.end()) {
                return true;
            }
        }
        return false;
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
template <typename Kind, typename... Arguments>
auto MakeNode(const std::shared_ptr<autograd::Node>*, Arguments&&... arguments)
{
    return std::make_shared<Kind>(std::forward<Arguments>(arguments)...);
}

template <typename Kind, typename Base, typename... Arguments>
auto MakeNode(const c10::intrusive_ptr<Base>*, Arguments&&... arguments)
{
    return c10::make_intrusive<Kind>(std::forward<Arguments>(arguments)...);
}

using NodePointer = decltype(autograd::Edge::function);
constexpr NodePointer* kPointerKind = nullptr;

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

// The tensors that a call has made, which are on top of the stack.
variable_list MadeTensors(const c10::FunctionSchema& schema, const torch::jit::Stack& stack)
{
    variable_list made;
    const c10::ArrayRef<c10::IValue> returns = torch::jit::last(stack, schema.returns().size());
    for (size_t at = 0; at < returns.size(); ++at) {
        if (!IsWritten(schema.returns()[at])) {
            const variable_list own =
                returns[at].isTensor() ? variable_list{returns[at].toTensor()} : returns[at].toTensorVector();
            made.insert(made.end(), own.begin(), own.end());
        }
    }
    return made;
}

bool HasFloats(const variable_list& tensors)
{
    return std::any_of(tensors.begin(), tensors.end(),
                       [](const at::Tensor& tensor) { return tensor.is_floating_point(); });
}

// One for each tensor that the call will make or write.
variable_list Tangents(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> arguments)
{
    torch::jit::Stack primals(arguments.begin(), arguments.end());
    variable_list tangents(arguments.size());
    for (size_t at = 0; at < arguments.size(); ++at) {
        if (arguments[at].isTensor() && arguments[at].toTensor()._fw_grad(0).defined()) {
            tangents[at] = arguments[at].toTensor()._fw_grad(0);
            primals[at] = arguments[at].toTensor()._fw_primal(0);
        }
    }
    return CallPython("_pushforward", schema.operator_name(), std::move(primals), tangents);
}

void SetTangents(const variable_list& tensors, const variable_list& tangents, bool areWritten)
{
    for (size_t at = 0; at < tensors.size(); ++at) {
        if (tangents[at].defined()) {
            const at::Tensor old = tensors[at]._fw_grad(0);
            tensors[at]._set_fw_grad(old.defined() ? old.copy_(tangents[at]) : tangents[at], 0, areWritten);
        }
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
        const Needs needs = NeedsOf(arguments);
        if (!needs.gradient && !needs.tangents) {
            return redispatch();
        }
        if (variant_ == Variant::kOut && needs.gradient) {
            autograd::throw_error_out_requires_grad(schema.name().c_str());
        }

        variable_list written;
        for (size_t at = 0; at < arguments.size(); ++at) {
            if (IsWritten(schema.arguments()[at])) {
                written.push_back(arguments[at].toTensor());
                autograd::check_inplace(written.back(), needs.gradient);
            }
        }
        const bool hasDerivative =
            variant_ == Variant::kBackward || (gradient_ != nullptr && variant_ != Variant::kOut);
        const auto refuseTangents = [&](const variable_list& results) {
            TORCH_CHECK_NOT_IMPLEMENTED(!needs.tangents || hasDerivative || !HasFloats(results),
                                        schema.name(), " does not support forward-mode differentiation");
        };
        refuseTangents(written);
        const NodePointer node = needs.gradient ? NewNode(schema, arguments) : nullptr;
        const variable_list tangents =
            needs.tangents && hasDerivative ? Tangents(schema, arguments) : variable_list();
        redispatch();

        const variable_list made = MadeTensors(schema, *stack);
        refuseTangents(made);
        if (node) {
            SetHistory(schema, node, made, written);
        }
        if (!tangents.empty()) {
            SetTangents(written.empty() ? made : written, tangents, !written.empty());
        }
    }

private:
    struct Needs {
        bool gradient = false;
        bool tangents = false;
    };

    static Needs NeedsOf(c10::ArrayRef<c10::IValue> arguments)
    {
        Needs needs;
        for (const c10::IValue& argument : arguments) {
            if (argument.isTensor() && argument.toTensor().defined()) {
                needs.tangents = needs.tangents || argument.toTensor()._fw_grad(0).defined();
                needs.gradient = needs.gradient || argument.toTensor().requires_grad();
            }
        }
        needs.gradient = needs.gradient && c10::GradMode::is_enabled();
        return needs;
    }

    NodePointer NewNode(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> arguments) const
    {
        autograd::edge_list edges;
        for (const c10::IValue& argument : arguments) {
            edges.push_back(argument.isTensor() ? autograd::impl::gradient_edge(argument.toTensor())
                                                : autograd::Edge());
        }
        if (variant_ == Variant::kBackward) {
            return MakeNode<DoubleBackwardNode>(kPointerKind, schema.operator_name(), arguments,
                                                std::move(edges));
        }
        auto node = MakeNode<BackwardNode>(kPointerKind, schema.name(), gradient_, std::move(edges));
        if (gradient_ != nullptr) {
            node->Save(schema, arguments);
        }
        return node;
    }

    void SetHistory(const c10::FunctionSchema& schema, const NodePointer& node, const variable_list& made,
                    const variable_list& written) const
    {
        for (const at::Tensor& tensor : made) {
            autograd::set_history(tensor.is_floating_point() ? tensor : at::Tensor(), node);
        }
        for (const at::Tensor& tensor : written) {
            if (!tensor.is_floating_point()) {
                continue;
            }
            // A view's history needs a node with one input.
            NodePointer own = node;
            if (gradient_ == nullptr) {
                own = MakeNode<BackwardNode>(kPointerKind, schema.name(), nullptr,
                                             autograd::edge_list(node->next_edges()));
            }
            autograd::rebase_history(tensor, own);
        }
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
