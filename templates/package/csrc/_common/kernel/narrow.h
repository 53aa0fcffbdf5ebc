// Rounding and wrapping to a dtype that is known only at the call.
#pragma once

#include "_common/kernel/bits.h"
#include "_common/tiling/dtype.h"

namespace opgen {

// Rounds to the dtype that `code` names and widens again, if that is float16 or bfloat16.
__aicore__ inline void Narrow(const Floats& dst, const Floats& src, int32_t code, const Floats& scratch,
                              uint32_t count)
{
    if (static_cast<Dtype>(code) == Dtype::kFloat16) {
        AscendC::Cast(As<half>(scratch), src, AscendC::RoundMode::CAST_RINT, count);
        VectorBarrier();
        AscendC::Cast(dst, As<half>(scratch), AscendC::RoundMode::CAST_NONE, count);
    } else if (static_cast<Dtype>(code) == Dtype::kBfloat16) {
        AscendC::Cast(As<Bfloat16>(scratch), src, AscendC::RoundMode::CAST_RINT, count);
        VectorBarrier();
        AscendC::Cast(dst, As<Bfloat16>(scratch), AscendC::RoundMode::CAST_NONE, count);
    } else {
        opgen::Copy(dst, src, count);
    }
}

// Wraps to the dtype that `code` names, if that has 8 or 16 bits. Cast would saturate.
__aicore__ inline void Narrow(const Ints& dst, const Ints& src, int32_t code, uint32_t count)
{
    const Dtype dtype = static_cast<Dtype>(code);
    if (dtype == Dtype::kUint8) {
        opgen::ShiftLeft(dst, src, 24, count);
        VectorBarrier();
        opgen::ShiftRightUnsigned(dst, dst, 24, count);
    } else if (dtype == Dtype::kInt8 || dtype == Dtype::kInt16) {
        const int32_t unused = dtype == Dtype::kInt8 ? 24 : 16;
        opgen::ShiftLeft(dst, src, unused, count);
        VectorBarrier();
        AscendC::ShiftRight(dst, dst, unused, count);
    } else {
        opgen::Copy(dst, src, count);
    }
}

}  // namespace opgen
