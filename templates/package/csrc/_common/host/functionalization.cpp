// Operators that return what they write, under torch.compile and torch.func.functionalize.
#include <ATen/FunctionalTensorWrapper.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include "_common/host/torch_call.h"

namespace opgen {
namespace {

namespace functional = at::functionalization::impl;
using torch::jit::Stack;

Stack PopArguments(const c10::FunctionSchema& schema, Stack* stack)
{
    return torch::jit::pop(*stack, schema.arguments().size());
}

bool IsFunctional(const c10::IValue& value)
{
    return value.isTensor() && functional::isFunctionalTensor(value.toTensor());
}

c10::IValue Unwrapped(const c10::IValue& value)
{
    if (!IsFunctional(value)) {
        return value;
    }
    functional::sync(value.toTensor());
    return functional::from_functional_tensor(value.toTensor());
}

void Write(const c10::FunctionSchema& schema, size_t argument, const at::Tensor& tensor,
           const at::Tensor& value)
{
    const c10::Argument& declared = schema.arguments()[argument];
    TORCH_CHECK(functional::isFunctionalTensor(tensor), schema.name(), ": argument '", declared.name(),
                "' is written, so it must be an input of the function that is functionalized");
    TORCH_CHECK(c10::canCast(value.scalar_type(), tensor.scalar_type()), schema.name(), ": result type ",
                value.scalar_type(), " can't be cast to the desired output type ", tensor.scalar_type());
    TORCH_CHECK(declared.is_out() || tensor.sym_sizes().equals(value.sym_sizes()), schema.name(),
                ": the written shape ", tensor.sym_sizes(), " doesn't match the broadcast shape ",
                value.sym_sizes());
    functional::replace_(tensor, value);
    functional::commit_update(tensor);
    functional::sync(tensor);
}

class FunctionalizeFunctor final : public c10::OperatorKernel {
public:
    FunctionalizeFunctor(const char* name, const char* overload) : name_(name), overload_(overload) {}

    void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet, Stack* stack)
    {
        const c10::FunctionSchema& schema = op.schema();
        const c10::ArrayRef<c10::IValue> given = torch::jit::last(*stack, schema.arguments().size());
        if (std::none_of(given.begin(), given.end(), IsFunctional)) {
            const at::AutoDispatchSkipFunctionalize guard;
            return op.callBoxed(stack);
        }
        const Stack arguments = PopArguments(schema, stack);
        const Stack results = CallFunctional(Sibling(schema, name_, overload_), arguments);
        size_t made = 0;
        for (size_t at = 0; at < schema.returns().size(); ++at) {
            stack->push_back(IsWritten(schema.returns()[at])
                                 ? arguments[ReturnedArgument(schema, at)]
                                 : functional::to_functional_tensor(results[made++].toTensor()));
        }
        for (size_t at = 0; at < arguments.size(); ++at) {
            if (IsWritten(schema.arguments()[at])) {
                Write(schema, at, arguments[at].toTensor(), results[made++].toTensor());
            }
        }
    }

private:
    static Stack CallFunctional(const c10::OperatorHandle& op, const Stack& arguments)
    {
        Stack stack;
        // It lacks the `out` arguments, which come last.
        for (size_t at = 0; at < op.schema().arguments().size(); ++at) {
            stack.push_back(Unwrapped(arguments[at]));
        }
        const at::AutoDispatchSkipFunctionalize guard;
        op.callBoxed(stack);
        return stack;
    }

    const char* const name_;
    const char* const overload_;
};

bool AreOneTensor(const at::Tensor& a, const at::Tensor& b)
{
    return a.is_alias_of(b) && a.dtype() == b.dtype() && a.sym_storage_offset() == b.sym_storage_offset() &&
           a.sym_sizes().equals(b.sym_sizes()) && a.sym_strides().equals(b.sym_strides());
}

class OnCopiesFunctor final : public c10::OperatorKernel {
public:
    OnCopiesFunctor(const char* name, const char* overload) : name_(name), overload_(overload) {}

    void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet, Stack* stack)
    {
        const c10::OperatorHandle op = Sibling(handle.schema(), name_, overload_);
        const c10::FunctionSchema& schema = op.schema();
        Stack call = PopArguments(schema, stack);
        Stack copies;
        for (size_t at = 0; at < call.size(); ++at) {
            if (IsWritten(schema.arguments()[at])) {
                const at::Tensor original = call[at].toTensor();
                copies.emplace_back(original.clone());
                // Two arguments that are one tensor stay so.
                for (c10::IValue& argument : call) {
                    if (argument.isTensor() && AreOneTensor(argument.toTensor(), original)) {
                        argument = copies.back();
                    }
                }
            }
        }
        op.callBoxed(call);
        for (size_t at = 0; at < call.size(); ++at) {
            if (!IsWritten(schema.returns()[at])) {
                stack->push_back(call[at]);
            }
        }
        stack->insert(stack->end(), copies.begin(), copies.end());
    }

private:
    const char* const name_;
    const char* const overload_;
};

}  // namespace

torch::CppFunction FunctionalizeKernel(const char* name, const char* overload)
{
    return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<FunctionalizeFunctor>(name, overload));
}

torch::CppFunction OnCopiesKernel(const char* name, const char* overload)
{
    return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<OnCopiesFunctor>(name, overload));
}

}  // namespace opgen
