#include "_common/host/autocast.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "_common/host/torch_call.h"

// From ATen/autocast_mode.h, which includes all of ATen and is slow to compile.
namespace at::autocast {
TORCH_API ScalarType get_autocast_dtype(DeviceType device_type);
TORCH_API Tensor cached_cast(ScalarType to_type, const Tensor& arg, DeviceType device_type);
}  // namespace at::autocast

namespace opgen {
namespace {

constexpr c10::DispatchKey kAutocastKey = c10::DispatchKey::AutocastPrivateUse1;

bool AutocastTakes(const c10::IValue& value)
{
    if (!value.isTensor() || !value.toTensor().defined()) {
        return false;
    }
    const at::Tensor& tensor = value.toTensor();
    return tensor.is_privateuseone() && tensor.is_floating_point() && tensor.scalar_type() != at::kDouble;
}

c10::IValue CastByAutocast(const c10::IValue& value, at::ScalarType type)
{
    if (!value.isList()) {
        return AutocastTakes(value) ? at::autocast::cached_cast(type, value.toTensor(), c10::kPrivateUse1)
                                    : value;
    }
    c10::impl::GenericList items(value.toList().elementType());
    for (const c10::IValue& item : value.toListRef()) {
        items.push_back(CastByAutocast(item, type));
    }
    return items;
}

class AutocastFunctor final : public c10::OperatorKernel {
public:
    AutocastFunctor(Autocast policy, std::vector<int> tensorArguments, std::vector<Dtype> listed)
        : policy_(policy), tensorArguments_(std::move(tensorArguments)), listed_(std::move(listed))
    {
    }

    void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet, torch::jit::Stack* stack)
    {
        const c10::impl::ExcludeDispatchKeyGuard noAutocast(kAutocastKey);
        c10::IValue* arguments = &torch::jit::peek(*stack, 0, op.schema().arguments().size());
        const at::ScalarType type = Target(arguments);
        if (std::count(listed_.begin(), listed_.end(), FromTorch(type)) != 0) {
            for (const int argument : tensorArguments_) {
                arguments[argument] = CastByAutocast(arguments[argument], type);
            }
        }
        op.callBoxed(stack);
    }

private:
    at::ScalarType Target(const c10::IValue* arguments) const
    {
        const at::ScalarType lower = at::autocast::get_autocast_dtype(c10::kPrivateUse1);
        if (policy_ != Autocast::kPromote) {
            return policy_ == Autocast::kLower ? lower : at::kFloat;
        }
        const auto isOther = [lower](const c10::IValue& value) {
            return AutocastTakes(value) && value.toTensor().scalar_type() != lower;
        };
        for (const int argument : tensorArguments_) {
            const c10::IValue& value = arguments[argument];
            const c10::ArrayRef<c10::IValue> items =
                value.isList() ? value.toListRef() : c10::ArrayRef(&value, 1);
            if (std::any_of(items.begin(), items.end(), isOther)) {
                return at::kFloat;
            }
        }
        return lower;
    }

    const Autocast policy_;
    const std::vector<int> tensorArguments_;
    const std::vector<Dtype> listed_;
};

class Float32ByDefaultFunctor final : public c10::OperatorKernel {
public:
    Float32ByDefaultFunctor(int tensorArgument, int dtypeArgument)
        : tensor_(tensorArgument), dtype_(dtypeArgument)
    {
    }

    void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet, torch::jit::Stack* stack)
    {
        const c10::impl::ExcludeDispatchKeyGuard noAutocast(kAutocastKey);
        c10::IValue* arguments = &torch::jit::peek(*stack, 0, op.schema().arguments().size());
        if (arguments[dtype_].isNone() && AutocastTakes(arguments[tensor_])) {
            arguments[dtype_] = at::kFloat;
        }
        op.callBoxed(stack);
    }

private:
    const int tensor_;
    const int dtype_;
};

}  // namespace

torch::CppFunction AutocastKernel(Autocast policy, std::initializer_list<int> tensorArguments,
                                  std::initializer_list<Dtype> listed)
{
    return torch::CppFunction::makeFromBoxedFunctor(
        std::make_unique<AutocastFunctor>(policy, tensorArguments, listed));
}

torch::CppFunction Float32ByDefaultKernel(int tensorArgument, int dtypeArgument)
{
    return torch::CppFunction::makeFromBoxedFunctor(
        std::make_unique<Float32ByDefaultFunctor>(tensorArgument, dtypeArgument));
}

}  // namespace opgen
