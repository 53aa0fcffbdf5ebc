// Instructions on 32-bit lanes and on masks that the chip has only for another type.
#pragma once

#include "_common/kernel/counts.h"
#include "_common/tiling/layout.h"
#include "kernel_operator.h"

namespace opgen {

using Bytes = AscendC::LocalTensor<uint8_t>;
using Floats = AscendC::LocalTensor<float>;
using Ints = AscendC::LocalTensor<int32_t>;
using Mask = AscendC::LocalTensor<uint8_t>;  // one bit a lane

// The host pass reads device functions too, and CANN 8.5 lets it name bfloat16_t in templates only.
#ifdef __NPU_HOST__
using Bfloat16 = half;
#else
using Bfloat16 = bfloat16_t;
#endif

constexpr float kInfinity = __builtin_inff();
constexpr float kNan = __builtin_nanf("");

template <typename To, typename From>
__aicore__ inline AscendC::LocalTensor<To> As(const AscendC::LocalTensor<From>& tensor)
{
    return tensor.template ReinterpretCast<To>();
}

// Adding an integer zero keeps every bit. The host often gives two names one place, and then this is free.
template <typename T>
__aicore__ inline void Copy(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                            uint32_t count)
{
    if (dst.GetPhyAddr() != src.GetPhyAddr()) {
        AscendC::Adds(As<int32_t>(dst), As<int32_t>(src), 0, count);
    }
}

// And, Or and Not work on 16 bits. Given 32, they handle half of the count.
__aicore__ inline void And(const Ints& dst, const Ints& a, const Ints& b, uint32_t count)
{
    AscendC::And(As<uint16_t>(dst), As<uint16_t>(a), As<uint16_t>(b), 2 * count);
}

__aicore__ inline void Or(const Ints& dst, const Ints& a, const Ints& b, uint32_t count)
{
    AscendC::Or(As<uint16_t>(dst), As<uint16_t>(a), As<uint16_t>(b), 2 * count);
}

__aicore__ inline void Not(const Ints& dst, const Ints& src, uint32_t count)
{
    AscendC::Not(As<uint16_t>(dst), As<uint16_t>(src), 2 * count);
}

__aicore__ inline uint32_t MaskWords(uint32_t count) { return Pieces(count, 16u); }

__aicore__ inline void And(const Mask& dst, const Mask& a, const Mask& b, uint32_t count)
{
    AscendC::And(As<uint16_t>(dst), As<uint16_t>(a), As<uint16_t>(b), MaskWords(count));
}

__aicore__ inline void Or(const Mask& dst, const Mask& a, const Mask& b, uint32_t count)
{
    AscendC::Or(As<uint16_t>(dst), As<uint16_t>(a), As<uint16_t>(b), MaskWords(count));
}

__aicore__ inline void Not(const Mask& dst, const Mask& src, uint32_t count)
{
    AscendC::Not(As<uint16_t>(dst), As<uint16_t>(src), MaskWords(count));
}

__aicore__ inline void FillMask(const Mask& dst, bool truth, uint32_t count)
{
    AscendC::Duplicate(As<uint16_t>(dst), static_cast<uint16_t>(truth ? 0xFFFF : 0), MaskWords(count));
}

// A signed left shift would keep the sign bit.
__aicore__ inline void ShiftLeft(const Ints& dst, const Ints& src, uint32_t amount, uint32_t count)
{
    AscendC::ShiftLeft(As<uint32_t>(dst), As<uint32_t>(src), amount, count);
}

__aicore__ inline void ShiftRightUnsigned(const Ints& dst, const Ints& src, uint32_t amount, uint32_t count)
{
    AscendC::ShiftRight(As<uint32_t>(dst), As<uint32_t>(src), amount, count);
}

// Rounds to the dtype that `code` names and widens again, if that is float16 or bfloat16.
__aicore__ inline void Narrow(const Floats& dst, const Floats& src, int32_t code, const Floats& scratch,
                              uint32_t count)
{
    if (static_cast<Dtype>(code) == Dtype::kFloat16) {
        AscendC::Cast(As<half>(scratch), src, AscendC::RoundMode::CAST_RINT, count);
        AscendC::Cast(dst, As<half>(scratch), AscendC::RoundMode::CAST_NONE, count);
    } else if (static_cast<Dtype>(code) == Dtype::kBfloat16) {
        AscendC::Cast(As<Bfloat16>(scratch), src, AscendC::RoundMode::CAST_RINT, count);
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
        opgen::ShiftRightUnsigned(dst, dst, 24, count);
    } else if (dtype == Dtype::kInt8 || dtype == Dtype::kInt16) {
        const int32_t unused = dtype == Dtype::kInt8 ? 24 : 16;
        opgen::ShiftLeft(dst, src, unused, count);
        AscendC::ShiftRight(dst, dst, unused, count);
    } else {
        opgen::Copy(dst, src, count);
    }
}

// Whether a lane is at the limit, above it or NaN. Reducing by blocks is seven times as quick as ReduceMax.
__aicore__ inline bool AnyReaches(const Floats& src, float limit, const Floats& scratch, uint32_t count)
{
    constexpr uint32_t kInBlock = 8;
    constexpr int32_t kSetAlready = AscendC::MASK_PLACEHOLDER;
    Floats maxima = src;
    AscendC::SetMaskCount();
    for (; count > kCompareLanes; count = Pieces(count, kInBlock)) {
        AscendC::SetVectorMask<float, AscendC::MaskMode::COUNTER>(count);
        AscendC::BlockReduceMax<float, false>(scratch, maxima, 1, kSetAlready, 1, 1, kInBlock);
        maxima = scratch;
    }
    AscendC::SetMaskNorm();
    AscendC::WholeReduceMax(scratch, maxima, static_cast<int32_t>(count), 1, 1, 1, kInBlock,
                            AscendC::ReduceOrder::ORDER_ONLY_VALUE);
    AscendC::ResetMask();
    return !(scratch.GetValue(0) < limit);
}

// The scalar unit reads the mask while the vector unit works on. The mask's last block is spoilt.
__aicore__ inline bool AnyBitSet(const Mask& mask, uint32_t count)
{
    constexpr uint32_t kWordBits = 32;
    constexpr uint32_t kBlockWords = 8;
    const auto words = As<uint32_t>(mask);
    const uint32_t last = count / kWordBits;
    uint64_t bits = last % 2 != 0 ? words.GetValue(last - 1) : 0;
    for (uint32_t pair = 0; pair < last / 2; ++pair) {
        bits |= As<uint64_t>(mask).GetValue(pair);
    }
    if (count % kWordBits != 0) {  // the bits past the count hold anything
        const auto block = words[last - last % kBlockWords];
        AscendC::ShiftLeft(block, block, kWordBits - count % kWordBits, last % kBlockWords + 1);
        bits |= words.GetValue(last);
    }
    return bits != 0;
}

// One word of a 64-bit power, on the scalar unit. Only negative and huge exponents come here.
__aicore__ inline void IntegerPower(const Ints& dst, const Ints& baseLow, const Ints& baseHigh,
                                    const Ints& exponentLow, const Ints& exponentHigh, uint32_t word,
                                    uint32_t count)
{
    for (uint32_t lane = 0; lane < count; ++lane) {
        const int32_t exponentTop = exponentHigh.GetValue(lane);
        uint64_t base = static_cast<uint64_t>(baseHigh.GetValue(lane)) << 32 |
                        static_cast<uint32_t>(baseLow.GetValue(lane));
        uint64_t exponent =
            static_cast<uint64_t>(exponentTop) << 32 | static_cast<uint32_t>(exponentLow.GetValue(lane));
        // Only 1 and -1 have whole negative powers, and theirs depend on the last bit alone.
        uint64_t power = exponentTop >= 0 || base == 1 || base + 1 == 0 ? 1 : 0;
        for (exponent &= exponentTop >= 0 ? ~uint64_t{0} : 1; exponent != 0; exponent >>= 1) {
            power *= (exponent & 1) != 0 ? base : 1;
            base *= base;
        }
        dst.SetValue(lane, static_cast<int32_t>(power >> (32 * word)));
    }
}

}  // namespace opgen
