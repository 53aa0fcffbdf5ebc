// What register loops over rows share: reductions, a row's own value, and the lanes of very short rows.
// Only the device pass may include this.
#pragma once

#include "_common/kernel/loop_calls.h"

namespace opgen {

__aicore__ inline float AsFloat(uint32_t count) { return static_cast<float>(static_cast<int32_t>(count)); }

template <Reg::ReduceType kType, typename Lane>
__simd_callee__ inline void StartReduction(Reg::RegTensor<Lane>& total)
{
    if constexpr (kType == Reg::ReduceType::SUM) {
        Reg::Duplicate(total, Lane{0});
    } else if constexpr (AscendC::IsSameType<Lane, float>::value) {
        constexpr float kLoser = kType == Reg::ReduceType::MAX ? -kInfinity : kInfinity;
        Reg::Duplicate(total, kLoser);
    } else {
        constexpr int32_t kLoser = kType == Reg::ReduceType::MAX ? INT32_MIN : INT32_MAX;
        Reg::Duplicate(total, kLoser);
    }
}

// The lanes beyond the mask keep what they have.
template <Reg::ReduceType kType, typename Lane>
__simd_callee__ inline void Accumulate(Reg::RegTensor<Lane>& total, Reg::RegTensor<Lane>& lanes,
                                       Reg::MaskReg& mask)
{
    constexpr Reg::MaskMergeMode kMerging = Reg::MaskMergeMode::MERGING;
    if constexpr (kType == Reg::ReduceType::SUM) {
        Reg::Add<Lane, kMerging>(total, total, lanes, mask);
    } else if constexpr (kType == Reg::ReduceType::MAX) {
        Reg::Max<Lane, kMerging>(total, total, lanes, mask);
    } else {
        Reg::Min<Lane, kMerging>(total, total, lanes, mask);
    }
}

// One value, from all the lanes.
template <Reg::ReduceType kType, typename Lane>
__simd_callee__ inline void StoreReduced(__ubuf__ Lane* dst, Reg::RegTensor<Lane>& total, Reg::MaskReg& all)
{
    Reg::RegTensor<Lane> reduced;
    Reg::Reduce<kType>(reduced, total, all);
    Reg::StoreAlign<Lane, Reg::StoreDist::DIST_FIRST_ELEMENT_B32>(dst, reduced, all);
}

// One element, into every lane.
template <typename Lane, typename Stored>
__simd_callee__ inline void LoadValue(Reg::RegTensor<Lane>& dst, __ubuf__ Stored* src, Reg::MaskReg& all)
{
    constexpr Reg::LoadDist kDist = sizeof(Stored) == 1   ? Reg::LoadDist::DIST_BRC_B8
                                    : sizeof(Stored) == 2 ? Reg::LoadDist::DIST_BRC_B16
                                                          : Reg::LoadDist::DIST_BRC_B32;
    if constexpr (AscendC::IsSameType<Lane, Stored>::value) {
        Reg::LoadAlign<Stored, kDist>(dst, src);
    } else {
        Reg::RegTensor<Stored> stored;
        Reg::LoadAlign<Stored, kDist>(stored, src);
        Widen(dst, stored, all);
    }
}

// The load and the store use one register, and so keep their order with those of the next row.
__simd_callee__ inline void AddTo(__ubuf__ float* dst, FloatReg& sum, FloatReg& lanes, Reg::MaskReg& mask)
{
    Reg::LoadAlign(sum, dst);
    Reg::Add(sum, sum, lanes, mask);
    Reg::StoreAlign(dst, sum, mask);
}

// Where each of 64 rows begins, if they lie one after another.
__simd_callee__ inline void RowStarts(IntReg& starts, int32_t columns, Reg::MaskReg& all)
{
    Reg::Arange(starts, 0);
    Reg::Muls(starts, starts, columns, all);
}

// Elements of under 32 bits take 16-bit indices. A mask for 32-bit lanes has only the low half of each.
using ShortIndices = Reg::RegTensor<uint16_t>;

template <typename Lane, typename Stored>
__simd_callee__ inline void Gather(Reg::RegTensor<Lane>& dst, __ubuf__ Stored* src, IntReg& places,
                                   Reg::MaskReg& mask)
{
    if constexpr (AscendC::IsSameType<Lane, Stored>::value) {
        Reg::Gather(dst, src, (UintReg&)places, mask);
    } else {
        Reg::RegTensor<Stored> stored;
        if constexpr (sizeof(Stored) == 1) {
            Reg::Gather((Reg::RegTensor<uint16_t>&)stored, (__ubuf__ uint8_t*)src, (ShortIndices&)places,
                        mask);
        } else if constexpr (sizeof(Stored) == 2) {
            Reg::Gather(stored, src, (ShortIndices&)places, mask);
        } else {
            Reg::Gather(stored, src, (UintReg&)places, mask);
        }
        Widen(dst, stored, mask);
    }
}

template <typename Stored, typename Lane>
__simd_callee__ inline void Scatter(__ubuf__ Stored* dst, Reg::RegTensor<Lane>& src, IntReg& places,
                                    Reg::MaskReg& mask)
{
    if constexpr (sizeof(Stored) == sizeof(Lane)) {
        Reg::Scatter(dst, src, (UintReg&)places, mask);
    } else if constexpr (AscendC::IsSameType<Lane, int32_t>::value) {  // the low bytes, so integers wrap
        Reg::Scatter(dst, (Reg::RegTensor<Stored>&)src, (ShortIndices&)places, mask);
    } else {
        Reg::RegTensor<Stored> stored;
        Pack(stored, src, mask);
        Reg::Scatter(dst, stored, (ShortIndices&)places, mask);
    }
}

}  // namespace opgen
