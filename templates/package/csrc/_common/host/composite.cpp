#include "_common/host/composite.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <c10/core/DeviceGuard.h>

#include <algorithm>
#include <stdexcept>

#include "_common/host/copy.h"

namespace opgen {
namespace {

template <typename Visit>
void ForTensorsIn(const c10::IValue& value, const Visit& visit)
{
    if (value.isTensor()) {
        visit(value.toTensor());
    } else if (value.isTensorList()) {
        for (const c10::IValue& item : value.toListRef()) {
            visit(item.toTensor());
        }
    }
}

class StepsFunctor final : public c10::OperatorKernel {
public:
    StepsFunctor(Steps steps, bool isForAutograd) : steps_(steps), isForAutograd_(isForAutograd) {}

    void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack)
    {
        const size_t count = op.schema().arguments().size();
        if (isForAutograd_ && !NeedsGradient(torch::jit::last(*stack, count))) {
            const at::AutoDispatchBelowAutograd guard;
            return op.redispatchBoxed(keys & c10::after_autograd_keyset, stack);
        }
        Composite call(op.schema(), torch::jit::pop(*stack, count), isForAutograd_);
        const bool launches = !isForAutograd_ && call.Device().is_privateuseone();
        const c10::OptionalDeviceGuard guard(launches ? std::optional(call.Device()) : std::nullopt);
        try {
            steps_(call);
        } catch (const std::overflow_error& error) {
            call.Whole().Refuse(error.what());
        }
        for (c10::IValue& result : call.TakeResults()) {
            stack->push_back(std::move(result));
        }
    }

private:
    static bool NeedsGradient(c10::ArrayRef<c10::IValue> arguments)
    {
        bool needs = false;
        for (const c10::IValue& argument : arguments) {
            ForTensorsIn(argument, [&](const at::Tensor& tensor) {
                needs = needs || (tensor.requires_grad() && c10::GradMode::is_enabled()) ||
                        tensor._fw_grad(0).defined();
            });
        }
        return needs;
    }

    const Steps steps_;
    const bool isForAutograd_;
};

void BumpVersionsInLists(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack)
{
    const auto& declared = op.schema().arguments();
    std::vector<at::Tensor> written;
    for (size_t at = 0; at < declared.size(); ++at) {
        if (IsWritten(declared[at])) {
            ForTensorsIn(torch::jit::peek(*stack, at, declared.size()),
                         [&](const at::Tensor& tensor) { written.push_back(tensor); });
        }
    }
    {
        const at::AutoDispatchBelowADInplaceOrView guard;
        op.redispatchBoxed(keys & c10::after_ADInplaceOrView_keyset, stack);
    }
    for (const at::Tensor& tensor : written) {
        tensor.unsafeGetTensorImpl()->bump_version();
    }
}

}  // namespace

Part::Part(const char* declared, const TorchOp& own, const char* registeredAs)
    : schema(torch::schema(declared)), op(own), name(registeredAs)
{
}

PartCall::PartCall(const Part& part, Stack given, c10::Device device)
    : op(part.op), arguments(std::move(given)), call(part.schema, arguments, !device.is_meta())
{
    call.ChooseDevice(device.is_meta() ? c10::DeviceType::Meta : c10::DeviceType::PrivateUse1);
    op.infer(call);
    destinations = MakeDestinations(call, Variant::kPlain, {});
}

void PartCall::Launch() const
{
    if (call.HasValues()) {
        op.launch(op, call, destinations);
    }
}

Stack PartCall::Made() const
{
    Stack made;
    for (size_t at = 0; at < call.Schema().returns().size(); ++at) {
        made.emplace_back(destinations[at].tensor);
    }
    return made;
}

Composite::Composite(const c10::FunctionSchema& schema, Stack arguments, bool isRecorded)
    : arguments_(std::move(arguments)),
      isRecorded_(isRecorded),
      whole_(schema, arguments_, true),
      variables_(arguments_.begin(), arguments_.end())
{
    for (int argument = 0; argument < whole_.ArgumentCount(); ++argument) {
        ForTensorsIn(arguments_[argument], [&](const at::Tensor& tensor) {
            if (device_.is_cpu()) {
                device_ = tensor.device();
            } else if (!tensor.is_cpu() && tensor.device() != device_) {
                whole_.Refuse("argument " + whole_.Named(argument) + " has a tensor on " +
                              tensor.device().str() + ", but must be on " + device_.str());
            }
        });
    }
}

c10::IValue& Composite::operator[](int variable)
{
    variables_.resize(std::max<size_t>(variables_.size(), variable + 1));
    return variables_[variable];
}

Stack Composite::ArgumentsOf(const Part& part, Variables inputs)
{
    Stack arguments;
    for (int variable : inputs) {
        const c10::IValue& value = (*this)[variable];
        const c10::Argument& declared = part.schema.arguments()[arguments.size()];
        const bool isLength = value.isTensorList() && !IsOfType(declared, c10::TypeKind::TensorType);
        arguments.push_back(isLength ? std::vector<int64_t>(value.toListRef().size()) : value);
    }
    return arguments;
}

Stack Composite::Call(const Part& part, Stack arguments) const
{
    // 0-dim tensors on the CPU may stand beside others, and this part may have none of those.
    const auto isOnDevice = [](const c10::IValue& value) {
        return value.isTensor() && !IsHostNumber(value.toTensor());
    };
    const auto first = std::find_if(arguments.begin(), arguments.end(), std::mem_fn(&c10::IValue::isTensor));
    if (first != arguments.end() && std::none_of(first, arguments.end(), isOnDevice) &&
        !IsWritten(part.schema.arguments()[first - arguments.begin()])) {
        *first = first->toTensor().to(device_);
    }
    if (isRecorded_) {
        c10::Dispatcher::singleton().findSchemaOrThrow(part.name, "").callBoxed(arguments);
        return arguments;
    }
    const PartCall own(part, std::move(arguments), device_);
    own.Launch();
    return own.Made();
}

void Composite::Check(const Part& part, Variables inputs)
{
    const Stack arguments = ArgumentsOf(part, inputs);
    TorchCall call(part.schema, arguments, false);
    part.op.infer(call);
}

void Composite::Run(const Part& part, Variables inputs, Variables outputs)
{
    const Stack made = Call(part, ArgumentsOf(part, inputs));
    for (size_t at = 0; at < made.size(); ++at) {
        (*this)[outputs.begin()[at]] = made[at];
    }
}

at::Tensor Composite::Copy(const at::Tensor& tensor) const
{
    if (isRecorded_ || tensor.is_cpu()) {
        return tensor.to(device_, tensor.scalar_type(), false, true, c10::MemoryFormat::Contiguous);
    }
    return IsMeta() ? at::empty_symint(tensor.sym_sizes(), tensor.options()) : ContiguousCopy(whole_, tensor);
}

void Composite::Return(Variables results, bool areContiguous)
{
    for (int variable : results) {
        const c10::IValue& value = (*this)[variable];
        const auto isIt = [&](const c10::IValue& other) {
            return other.isTensor() && other.toTensor().is_same(value.toTensor());
        };
        const bool isCopied = value.isTensor() && (std::any_of(arguments_.begin(), arguments_.end(), isIt) ||
                                                   std::any_of(results_.begin(), results_.end(), isIt) ||
                                                   (areContiguous && !value.toTensor().is_contiguous()));
        results_.push_back(isCopied ? Copy(value.toTensor()) : value);
    }
}

torch::CppFunction CompositeKernel(Steps steps)
{
    return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<StepsFunctor>(steps, false));
}

torch::CppFunction CompositeAutogradKernel(Steps steps)
{
    return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<StepsFunctor>(steps, true));
}

torch::CppFunction CompositeVersionBumpKernel()
{
    return torch::CppFunction::makeFromBoxedFunction<&BumpVersionsInLists>();
}

}  // namespace opgen
