// An int64 as two words in 32-bit lanes, and the tables of offsets by which Gather interleaves them.
#pragma once

#include "_common/kernel/bits.h"
#include "_common/kernel/events.h"
#include "_common/tiling/sizes.h"

namespace opgen {

// On dav-2201 the scalar unit writes the first block. The library does the same there, but needs a TPipe.
template <typename T>
__aicore__ inline void CountFrom(const AscendC::LocalTensor<T>& dst, T first, uint32_t count)
{
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
    AscendC::CreateVecIndex(dst, first, count);
    VectorBarrier();
#else
    constexpr int32_t kBlock = kBlockBytes / sizeof(T);
    const int32_t all = static_cast<int32_t>(count);
    Wait<AscendC::HardEvent::V_S>();
    for (int32_t lane = 0; lane < Min(all, kBlock); ++lane) {
        dst.SetValue(lane, first + static_cast<T>(lane));
    }
    Wait<AscendC::HardEvent::S_V>();
    for (int32_t done = kBlock; done < all; done *= 2) {
        AscendC::Adds(dst[done], dst, static_cast<T>(done), Min(done, all - done));
        VectorBarrier();
    }
#endif
}

// table[i] += i / divisor * weight, for a count up to 2^14. Then a product and a shift divide exactly.
__aicore__ inline void AddQuotients(const Ints& table, int32_t divisor, int32_t weight, const Floats& scratch,
                                    uint32_t count)
{
    constexpr int32_t kCountBits = 14;
    VectorBarrier();
    if (weight == 0 || static_cast<uint32_t>(divisor) >= count) {
        return;
    }
    const Ints lanes = As<int32_t>(scratch);
    CountFrom(lanes, 0, count);
    if (divisor > 1) {
        const auto shift =
            static_cast<int32_t>(kCountBits + 64 - AscendC::ScalarCountLeadingZero(divisor - 1));
        AscendC::Muls(lanes, lanes, CeilDiv(1 << shift, divisor), count);
        VectorBarrier();
        AscendC::ShiftRight(lanes, lanes, shift, count);
        VectorBarrier();
    }
    AscendC::Muls(lanes, lanes, weight, count);
    VectorBarrier();
    AscendC::Add(table, table, lanes, count);
    VectorBarrier();
}

#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510

template <bool kOdd>
__simd_vf__ inline void TakeAlternateWords(__ubuf__ int32_t* dst, __ubuf__ int32_t* src, uint32_t count,
                                           uint16_t repeats)
{
    AscendC::Reg::RegTensor<int32_t> even, odd;
    for (uint16_t i = 0; i < repeats; ++i) {
        AscendC::Reg::MaskReg mask = AscendC::Reg::UpdateMask<int32_t>(count);
        AscendC::Reg::LoadAlign<int32_t, AscendC::Reg::LoadDist::DIST_DINTLV_B32>(
            even, odd, src + 2 * i * kCompareLanes);
        if constexpr (kOdd) {
            AscendC::Reg::StoreAlign(dst + i * kCompareLanes, odd, mask);
        } else {
            AscendC::Reg::StoreAlign(dst + i * kCompareLanes, even, mask);
        }
    }
}

// Word 0 of each int64 is its low half. A load that parts the words is five times as quick as GatherMask.
__aicore__ inline void TakeWords(const Ints& dst, const Ints& src, uint8_t word, uint32_t count)
{
    const auto to = (__ubuf__ int32_t*)dst.GetPhyAddr();
    const auto from = (__ubuf__ int32_t*)src.GetPhyAddr();
    const auto repeats = static_cast<uint16_t>(CeilDiv(count, kCompareLanes));
    if (word == 0) {
        asc_vf_call<TakeAlternateWords<false>>(to, from, count, repeats);
    } else {
        asc_vf_call<TakeAlternateWords<true>>(to, from, count, repeats);
    }
}

#else

// Word 0 of each int64 is its low half.
__aicore__ inline void TakeWords(const Ints& dst, const Ints& src, uint8_t word, uint32_t count)
{
    const uint8_t everyOther = 1 + word;
    uint64_t taken = 0;
    AscendC::GatherMask(dst, src, everyOther, true, 2 * count, AscendC::GatherMaskParams{1, 1, 8, 0}, taken);
}

#endif

// Takes words from two planes in turn. `count` counts the words.
__aicore__ inline void BuildJoinTable(const Ints& table, int32_t planeDistance, const Floats& scratch,
                                      uint32_t count)
{
    AscendC::Duplicate(table, 0, count);
    AddQuotients(table, 1, planeDistance, scratch, count);
    AddQuotients(table, 2, static_cast<int32_t>(kLaneBytes) - 2 * planeDistance, scratch, count);
}

// `staged` has room for two planes of `length` lanes, which the table takes to lie side by side.
__aicore__ inline void JoinWords(const Ints& dst, const Ints& low, const Ints& high, const Ints& staged,
                                 const AscendC::LocalTensor<uint32_t>& table, uint32_t length, uint32_t count)
{
    opgen::Copy(staged, low, count);
    opgen::Copy(staged[length], high, count);
    VectorBarrier();
    AscendC::Gather(dst, staged, table, 0, 2 * count);
}

}  // namespace opgen
