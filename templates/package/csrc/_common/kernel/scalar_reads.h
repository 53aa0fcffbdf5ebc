// What the scalar unit reads in UB. Later vector instructions wait until it has.
#pragma once

#include "_common/kernel/basics.h"
#include "_common/kernel/events.h"
#include "_common/tiling/sizes.h"

namespace opgen {

// Whether a lane is at the limit, above it or NaN. Reducing by blocks is seven times as quick as ReduceMax.
__aicore__ inline bool AnyReaches(const Floats& src, float limit, const Floats& scratch, uint32_t count)
{
    constexpr uint32_t kInBlock = 8;
    constexpr int32_t kSetAlready = AscendC::MASK_PLACEHOLDER;
    Floats maxima = src;
    if (count > kCompareLanes) {
        AscendC::SetMaskCount();
        for (; count > kCompareLanes; count = CeilDiv(count, kInBlock)) {
            AscendC::SetVectorMask<float, AscendC::MaskMode::COUNTER>(count);
            AscendC::BlockReduceMax<float, false>(scratch, maxima, 1, kSetAlready, 1, 1, kInBlock);
            maxima = scratch;
            VectorBarrier();
        }
        AscendC::SetMaskNorm();
    }
    AscendC::WholeReduceMax(scratch, maxima, static_cast<int32_t>(count), 1, 1, 1, kInBlock,
                            AscendC::ReduceOrder::ORDER_ONLY_VALUE);
    AscendC::ResetMask();
    Wait<AscendC::HardEvent::V_S>();
    const float largest = scratch.GetValue(0);
    Wait<AscendC::HardEvent::S_V>();
    return !(largest < limit);
}

// The caller has awaited the mask, and the vector unit works on. The mask's last block is spoilt.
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
        Wait<AscendC::HardEvent::S_V>();
        VectorBarrier();
        AscendC::ShiftLeft(block, block, kWordBits - count % kWordBits, last % kBlockWords + 1);
        Wait<AscendC::HardEvent::V_S>();
        bits |= words.GetValue(last);
    }
    Wait<AscendC::HardEvent::S_V>();
    return bits != 0;
}

// One word of a 64-bit power, on the scalar unit. Only negative and huge exponents come here.
__aicore__ inline void IntegerPower(const Ints& dst, const Ints& baseLow, const Ints& baseHigh,
                                    const Ints& exponentLow, const Ints& exponentHigh, uint32_t word,
                                    uint32_t count)
{
    Wait<AscendC::HardEvent::V_S>();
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
    Wait<AscendC::HardEvent::S_V>();
}

}  // namespace opgen
