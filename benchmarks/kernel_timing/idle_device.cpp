// An NPU that costs as little as one can: it has no memory, and its queue starts no kernel.
#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/library.h>

#include <chrono>

#include "kernel_operator.h"
#include "torch_npu/csrc/core/npu/NPUFormat.h"
#include "torch_npu/csrc/framework/OpCommand.h"

namespace {

const c10::Device kDevice(c10::kPrivateUse1, 0);
const c10::DispatchKeySet kKeys(c10::DispatchKey::PrivateUse1);
constexpr int64_t kFormatNd = 2;
int64_t launches = 0;

// Hands out addresses that nothing reads.
struct Addresses final : c10::Allocator {
    c10::DataPtr allocate(size_t bytes) override
    {
        next += (bytes / 512 + 1) * 512;
        return {reinterpret_cast<void*>(next - (bytes / 512 + 1) * 512), kDevice};
    }
    void copy_data(void*, const void*, size_t) const override {}
    uintptr_t next = 512;
} addresses;

using Guard = c10::impl::NoOpDeviceGuardImpl<c10::kPrivateUse1>;
C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard)
REGISTER_ALLOCATOR(c10::kPrivateUse1, &addresses)

at::Tensor Empty(c10::IntArrayRef sizes, std::optional<at::ScalarType> dtype, std::optional<at::Layout>,
                 std::optional<at::Device>, std::optional<bool>, std::optional<at::MemoryFormat> format)
{
    return at::detail::empty_generic(sizes, &addresses, kKeys, c10::dtype_or_default(dtype), format);
}

at::Tensor EmptyStrided(c10::IntArrayRef sizes, c10::IntArrayRef strides, std::optional<at::ScalarType> dtype,
                        std::optional<at::Layout>, std::optional<at::Device>, std::optional<bool>)
{
    return at::detail::empty_strided_generic(sizes, strides, &addresses, kKeys, c10::dtype_or_default(dtype));
}

// Takes an operator's name, a count and the operator's arguments. It calls as Python does, on a stack.
void Repeat(const c10::OperatorHandle&, torch::jit::Stack* stack)
{
    const auto op = c10::Dispatcher::singleton().findSchemaOrThrow((*stack)[0].toStringRef().c_str(), "");
    const int64_t times = (*stack)[1].toInt();
    torch::jit::Stack arguments = (*stack)[2].toListRef().vec();
    op.schema().checkAndNormalizeInputs(arguments);
    const auto start = std::chrono::steady_clock::now();
    for (int64_t time = 0; time < times; ++time) {
        *stack = arguments;
        op.callBoxed(stack);
    }
    *stack = {std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
}

}  // namespace

TORCH_LIBRARY(idle_device, m)
{
    m.def("tensor(int[] sizes, ScalarType dtype) -> Tensor",
          [](c10::IntArrayRef sizes, at::ScalarType dtype) { return Empty(sizes, dtype, {}, {}, {}, {}); });
    m.def("launches() -> int", [] { return launches; });
    m.def("repeat(str name, int times, Any[] arguments) -> float", torch::CppFunction::makeFromBoxedFunction<Repeat>());
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m)
{
    m.impl("empty.memory_format", Empty);
    m.impl("empty_strided", EmptyStrided);
}

// As under torch_npu, an operator without a gradient pays nothing for autograd.
TORCH_LIBRARY_IMPL(_, AutogradPrivateUse1, m) { m.fallback(torch::CppFunction::makeFallthrough()); }

// The rest stands in for the simulator's runtime and its torch_npu.

void opgen_sim::RunKernel(const LaunchRequest&, void (*)(void*), void*) { ++launches; }

opgen_sim::npu::Captures opgen_sim::npu::InspectClosure(const void*, std::size_t, bool)
{
    return Captures::kValues;
}

// torch_npu copies the task into its queue, and another thread runs the copy.
void opgen_sim::npu::QueueCallable(const std::string&, std::function<int()> callable, Captures, bool)
{
    const std::function<int()> queued = callable;
    queued();
}

aclrtStream c10_npu::NPUStream::stream(bool) const { return nullptr; }

c10_npu::NPUStream c10_npu::getCurrentNPUStream(c10::DeviceIndex)
{
    return NPUStream(c10::Stream(c10::Stream::DEFAULT, kDevice));
}

int64_t at_npu::native::get_npu_format(const at::Tensor&) { return kFormatNd; }

at::Tensor at_npu::native::npu_format_cast(const at::Tensor& tensor, int64_t) { return tensor; }
