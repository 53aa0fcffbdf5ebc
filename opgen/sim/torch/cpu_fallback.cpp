// Every other ATen op runs its CPU kernel, directly on the device's memory.
#include "cpu_fallback.h"

#include <ATen/CPUGeneratorImpl.h>
#include <c10/util/ScopeExit.h>
#include <torch/library.h>

#include <algorithm>

#include "captured_ops.h"
#include "generator.h"
#include "graph.h"
#include "host_view.h"

namespace opgen_sim::npu {
namespace {

bool IsWritten(const c10::Argument& argument) {
    return argument.alias_info() && argument.alias_info()->isWrite();
}

// As on any accelerator: scalars may come from the CPU, and so may the indices of x[i].
bool MayBeOnCpu(const at::Tensor& tensor, const c10::Argument& argument) {
    const bool indexes = argument.name() == "indices" && argument.type()->kind() == c10::ListType::Kind;
    return tensor.is_cpu() && !IsWritten(argument) && (tensor.dim() == 0 || indexes);
}

void CheckDevices(const c10::IValue& value, const c10::Argument& argument, const c10::FunctionSchema& schema) {
    ForEachTensor(value, [&](const at::Tensor& tensor) {
        TORCH_CHECK(
            tensor.is_privateuseone() || MayBeOnCpu(tensor, argument),
            "Expected all tensors to be on the same device, but found at least two devices, npu:0 and ",
            tensor.device(), "! (argument '", argument.name(), "' of ", schema.name(), ")");
    });
}

void RunOnCpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    const c10::FunctionSchema& schema = op.schema();
    TORCH_CHECK_NOT_IMPLEMENTED(schema.name().starts_with("aten::"), "Could not run '", op.operator_name(),
                                "' with arguments from the 'npu' backend: it has no PrivateUse1 kernel.");
    const auto& parameters = schema.arguments();
    const std::vector<c10::IValue> arguments = torch::jit::pop(*stack, parameters.size());

    for (size_t i = 0; i < parameters.size(); ++i) CheckDevices(arguments[i], parameters[i], schema);
    if (OpenCapture() != nullptr) return CaptureOp(op, arguments, *stack);

    HostAccess access(HostAccess::kQueuedOp);
    torch::jit::Stack host_stack;
    for (size_t i = 0; i < parameters.size(); ++i) {
        host_stack.push_back(MapTensors(arguments[i], [&](const at::Tensor& tensor) {
            if (tensor.is_cpu()) return tensor;
            return MayBeWritten(parameters[i]) ? access.Write(tensor) : access.Read(tensor);
        }));
    }
    CallCpuKernel(op, host_stack);
    RecordFallbackOp(schema.name().c_str());
    access.Finish();

    for (size_t i = 0; i < host_stack.size(); ++i) {
        const std::optional<size_t> returned = ReturnedArgument(schema, i);
        stack->push_back(returned ? arguments[*returned] : MapTensors(host_stack[i], QueuedResult));
    }
}

}  // namespace

bool MayBeWritten(const c10::Argument& argument) {
    return IsWritten(argument) || argument.name().starts_with("running_");
}

std::optional<size_t> ReturnedArgument(const c10::FunctionSchema& schema, size_t result) {
    const c10::AliasInfo* alias = schema.returns()[result].alias_info();
    for (size_t i = 0; alias != nullptr && i < schema.arguments().size(); ++i) {
        const c10::AliasInfo* other = schema.arguments()[i].alias_info();
        if (other != nullptr && *other == *alias) return i;
    }
    return std::nullopt;
}

void CallCpuKernel(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
    for (c10::IValue& value : stack) {
        if (value.isDevice()) value = c10::Device(c10::kCPU);
        if (value.isGenerator()) value = HostGenerator(value.toGenerator());
    }
    // Some random ops take no generator, so the device's stands in for the CPU's default one.
    const bool draws_from_default = op.hasTag(at::Tag::nondeterministic_seeded) &&
                                    std::none_of(stack.begin(), stack.end(), [](const c10::IValue& value) {
                                        return value.isGenerator();
                                    });
    at::Generator cpu = at::detail::getDefaultCPUGenerator();
    const at::Tensor cpu_state = draws_from_default ? cpu.get_state() : at::Tensor();
    if (draws_from_default) cpu.set_state(HostGenerator(DefaultGenerator()).get_state());
    const auto restore = c10::make_scope_exit([&] {
        if (draws_from_default) cpu.set_state(cpu_state);
    });
    op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack);
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, m) { m.fallback(torch::CppFunction::makeFromBoxedFunction<&RunOnCpu>()); }

// These have a kernel for all devices, which would hide the CPU's: it only raises, is a slower substitute,
// or gives the CPU's an output that it warns of.
TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
    for (const char* name :
         {"convolution", "convolution_backward", "native_layer_norm", "native_group_norm", "mse_loss",
          "smooth_l1_loss"}) {
        m.impl(name, torch::CppFunction::makeFromBoxedFunction<&RunOnCpu>());
    }
}

}  // namespace opgen_sim::npu
