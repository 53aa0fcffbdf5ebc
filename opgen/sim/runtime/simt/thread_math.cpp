// What a SIMT thread computes in hardware, which is the vector unit's arithmetic on one lane.
#include "../core/core.h"
#include "../vector/lane_math.h"
#include "opgen_sim/calls/threads.h"

namespace opgen_sim {
namespace {

bool IsInThread() { return running_core != nullptr && running_core->thread >= 0; }

template <typename T>
uint8_t* Bytes(T& value)
{
    return reinterpret_cast<uint8_t*>(&value);
}

}  // namespace

float ComputeInThread(VectorOp op, float a, float b, bool keeps_subnormals)
{
    float result = 0, spares[2];
    const LaneInputs inputs{Bytes(a), Bytes(b), {keeps_subnormals}};
    if (IsInThread()) {
        if (running_core->recorder) {
            running_core->recorder->threads.CallFunction();
        }
        ComputeInexact(op, DType::kFloat, Bytes(result), inputs, 1, {Bytes(spares[0]), Bytes(spares[1])});
    } else {
        ComputeLanes(op, DType::kFloat, Bytes(result), inputs, 1);
    }
    return result;
}

float RoundInThread(Rounding mode, float value)
{
    float whole = 0;
    ConvertLanes(DType::kFloat, DType::kFloat, mode, Bytes(whole), Bytes(value), 1);
    return IsInThread() ? whole : __builtin_copysignf(whole, value);
}

// The vendor's table for these calls shows them saturating, until the kernel says otherwise through CTRL.
uint64_t ConvertInThread(DType to, DType from, Rounding mode, bool asks_to_saturate, uint64_t bits)
{
    uint64_t result = 0;
    ConvertLanes(to, from, mode, Bytes(result), Bytes(bits), 1);
    const Registers* registers = running_core != nullptr ? &running_core->registers : nullptr;
    if (registers == nullptr || registers->cast_traits_decide ? asks_to_saturate
                                                              : !registers->asked_to_overflow) {
        SaturateLanes(to, Bytes(result), 1);
    }
    return result;
}

// Granlund and Montgomery's multiplier, without its top bit: n / d is (high(n * magic) + n) >> shift.
void FindDivisionMagic(uint64_t divisor, int bits, uint64_t& magic, uint64_t& shift, Call call)
{
    Enter(call);
    CheckRange("divisor", int64_t(divisor), 1, bits == 32 ? INT32_MAX : INT64_MAX);
    shift = divisor == 1 ? 0 : 64 - __builtin_clzll(divisor - 1);
    magic =
        uint64_t((static_cast<unsigned __int128>((uint64_t(1) << shift) - divisor) << bits) / divisor + 1);
}

}  // namespace opgen_sim
