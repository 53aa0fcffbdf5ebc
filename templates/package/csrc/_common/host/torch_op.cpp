#include "_common/host/torch_op.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/DeviceGuard.h>

#include <stdexcept>
#include <utility>

#include "_common/host/destinations.h"

namespace opgen {
namespace {

// One call of any operator, with or without stages, on Meta or the NPU.
class OperatorFunctor final : public c10::OperatorKernel {
public:
    OperatorFunctor(const TorchOp& op, Variant variant, std::optional<c10::DeviceType> device)
        : op_(op), variant_(variant), device_(device)
    {
    }

    void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet, torch::jit::Stack* stack)
    {
        const size_t count = handle.schema().arguments().size();
        const c10::ArrayRef<c10::IValue> arguments = torch::jit::last(*stack, count);
        const c10::DeviceType type = device_ ? *device_ : DeviceAskedFor(arguments);
        const bool isMeta = type == c10::DeviceType::Meta;
        TorchCall call(handle.schema(), arguments, !isMeta);
        call.ChooseDevice(type);
        const c10::OptionalDeviceGuard guard(isMeta ? std::nullopt : std::optional(call.Device()));
        ReturnValues returns;
        try {
            returns = Run(call);
        } catch (const std::overflow_error& error) {
            call.Refuse(error.what());
        }
        torch::jit::drop(*stack, count);
        std::move(returns.begin(), returns.end(), std::back_inserter(*stack));
    }

private:
    ReturnValues Run(TorchCall& call) const
    {
        op_.infer(call);
        const int last = call.ArgumentCount() - 1;
        const bool sums =
            op_.sumGradients != nullptr && call.Argument(last).isBool() && call.Argument(last).toBool();
        const c10::ArrayRef<int> summedTo = sums ? op_.tensorArguments : c10::ArrayRef<int>();
        Destinations destinations = MakeDestinations(call, variant_, summedTo);
        if (call.HasValues()) {
            op_.launch(op_, call, destinations);
        }
        if (sums) {
            op_.sumGradients(op_, call, destinations);
        }
        return Returns(call, variant_, std::move(destinations));
    }

    const TorchOp& op_;
    const Variant variant_;
    const std::optional<c10::DeviceType> device_;
};

void NameDefaultDevice(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack)
{
    const auto& declared = op.schema().arguments();
    for (size_t at = 0; at < declared.size(); ++at) {
        c10::IValue& value = torch::jit::peek(*stack, at, declared.size());
        if (value.isNone() && IsOfType(declared[at], c10::TypeKind::DeviceObjType)) {
            value = c10::Device(c10::DeviceType::PrivateUse1);
        }
    }
    op.redispatchBoxed(keys & c10::after_ADInplaceOrView_keyset, stack);
}

}  // namespace

c10::DeviceType DeviceAskedFor(c10::ArrayRef<c10::IValue> arguments)
{
    const auto isMeta = [](const c10::IValue& value) {
        return (value.isDevice() && value.toDevice().is_meta()) ||
               (value.isTensor() && value.toTensor().is_meta());
    };
    return std::any_of(arguments.begin(), arguments.end(), isMeta) ? c10::DeviceType::Meta
                                                                   : c10::DeviceType::PrivateUse1;
}

c10::OperatorHandle Sibling(const c10::FunctionSchema& schema, const char* name, const char* overload)
{
    const std::string library = schema.name().substr(0, schema.name().rfind(':') + 1);
    return c10::Dispatcher::singleton().findSchemaOrThrow((library + name).c_str(), overload);
}

torch::CppFunction MetaKernel(const TorchOp& op, Variant variant)
{
    return torch::CppFunction::makeFromBoxedFunctor(
        std::make_unique<OperatorFunctor>(op, variant, c10::DeviceType::Meta));
}

torch::CppFunction NpuKernel(const TorchOp& op, Variant variant)
{
    return torch::CppFunction::makeFromBoxedFunctor(
        std::make_unique<OperatorFunctor>(op, variant, c10::DeviceType::PrivateUse1));
}

torch::CppFunction AnyDeviceKernel(const TorchOp& op, Variant variant)
{
    return torch::CppFunction::makeFromBoxedFunctor(
        std::make_unique<OperatorFunctor>(op, variant, std::nullopt));
}

torch::CppFunction DefaultDeviceKernel()
{
    return torch::CppFunction::makeFromBoxedFunction<&NameDefaultDevice>();
}

void Define(torch::Library& library, const char* schema)
{
    static const std::vector<at::Tag> tags = {at::Tag::pt2_compliant_tag};
    library.def(schema, tags);
}

}  // namespace opgen
