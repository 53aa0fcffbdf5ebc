#include "_common/host/random.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <c10/core/DeviceGuard.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <stdexcept>

#include "_common/host/task.h"
#include "_common/tiling/philox_launch.h"
#include "torch_npu/csrc/aten/NPUGeneratorImpl.h"

namespace opgen {
namespace {

using torch::jit::Stack;

// Each draw has counters of its own, whatever its size, so it moves the generator on by one counter's words.
constexpr uint64_t kWordsOfCounter = 4;
constexpr int64_t kMostGroups = (int64_t{1} << 32) / kPhiloxGroupCounters;

at_npu::PhiloxNpuState NextGeneratorState(c10::DeviceIndex device)
{
    at::Generator generator = at_npu::detail::getDefaultNPUGenerator(device);
    const std::lock_guard<std::mutex> lock(generator.mutex());
    return generator.get<at_npu::NPUGeneratorImpl>()->philox_npu_state(kWordsOfCounter);
}

// Each further core of the 910b delays the others by about half a group's time, while it fetches the code.
int CoresFor(int64_t groups, int available)
{
    const int64_t useful = OPGEN_NPU_ARCH == 2201 ? std::llround(std::sqrt(2.0 * groups)) : groups;
    return static_cast<int>(std::min<int64_t>({useful, groups, available}));
}

void FillWithPhilox(const TorchCall& call, const at::Tensor& bits)
{
    const auto bytes = static_cast<int64_t>(bits.nbytes());
    const int64_t groups = (bytes + kPhiloxGroupBytes - 1) / kPhiloxGroupBytes;
    call.Require(groups <= kMostGroups, "one draw is limited to 64 GiB of random bits");
    const auto cores = static_cast<uint16_t>(CoresFor(groups, call.Cores()));
    const at_npu::PhiloxNpuState state = NextGeneratorState(bits.device().index());
    if (bytes == 0) {
        return;
    }
    const auto address = [](const at::Tensor& tensor) { return static_cast<uint8_t*>(tensor.data_ptr()); };
    const bool isCaptured = state.captured_;
    const PhiloxTiling tiling{isCaptured ? 0 : state.seed_.val,
                              isCaptured ? state.offset_intragraph_ : state.offset_.val,
                              bytes,
                              static_cast<uint32_t>(groups),
                              cores,
                              isCaptured};
    Enqueue(call, PreparePhilox(address(bits), isCaptured ? address(*state.seed_.ptr) : nullptr,
                                isCaptured ? address(*state.offset_.ptr) : nullptr, tiling));
}

void RandomBits(const c10::OperatorHandle& op, Stack* stack)
{
    const Stack arguments = torch::jit::pop(*stack, 2);
    const at::Tensor& like = arguments[0].toTensor();
    const c10::DeviceGuard guard(like.device());
    const at::Tensor bits = at::empty_symint(arguments[1].toSymIntVector(), like.options());
    if (!like.is_meta()) {
        FillWithPhilox(TorchCall(op.schema(), arguments, /*hasValues=*/true), bits);
    }
    stack->emplace_back(bits);
}

void RefuseVmap(const c10::OperatorHandle& op, Stack*)
{
    TORCH_CHECK_NOT_IMPLEMENTED(false, op.schema().name(), " draws random numbers, so vmap cannot take it. ",
                                "Call it on the whole batch");
}

// It is above autograd and tracing, so it reads no values.
class DrawingFunctor final : public c10::OperatorKernel {
public:
    DrawingFunctor(const RandomOp& op, const char* name, const char* overload)
        : op_(op), name_(name), overload_(overload)
    {
    }

    void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet, Stack* stack)
    {
        const size_t count = handle.schema().arguments().size();
        const c10::ArrayRef<c10::IValue> arguments = torch::jit::last(*stack, count);
        TorchCall call(handle.schema(), arguments, /*hasValues=*/false);
        call.ChooseDevice(DeviceAskedFor(arguments));
        try {
            op_.inferDraws(call);
        } catch (const std::overflow_error& error) {
            call.Refuse(error.what());
        }
        Stack drawn;
        for (const TorchCall::Result& like : call.Results()) {
            drawn.push_back(Draw(call, like));
        }
        drawn.resize(op_.mostDraws);
        stack->insert(stack->end() - count + op_.arguments, drawn.begin(), drawn.end());
        Sibling(handle.schema(), name_, overload_).callBoxed(stack);
    }

private:
    c10::IValue Draw(const TorchCall& call, const TorchCall::Result& like) const
    {
        const at::ScalarType type =
            IsFloating(like.dtype) && ElementBytes(like.dtype) == 2 ? at::kShort : at::kInt;
        const Sizes sizes = call.SizesOf(like.shapedBy[0]);
        // torch.compile merges calls with equal arguments, but never two new empty tensors.
        Stack stack{at::empty({0}, at::device(call.Device()).dtype(type)), c10::SymIntArrayRef(sizes)};
        Sibling(call.Schema(), op_.bitsName, "").callBoxed(stack);
        return stack[0];
    }

    const RandomOp& op_;
    const char* const name_;
    const char* const overload_;
};

}  // namespace

torch::CppFunction DrawingKernel(const RandomOp& op, const char* name, const char* overload)
{
    return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<DrawingFunctor>(op, name, overload));
}

torch::CppFunction RandomBitsKernel() { return torch::CppFunction::makeFromBoxedFunction<&RandomBits>(); }

torch::CppFunction RefuseVmapKernel() { return torch::CppFunction::makeFromBoxedFunction<&RefuseVmap>(); }

void DefineRandom(torch::Library& library, const char* schema)
{
    static const std::vector<at::Tag> tags = {at::Tag::pt2_compliant_tag, at::Tag::nondeterministic_seeded};
    library.def(schema, tags);
}

}  // namespace opgen
