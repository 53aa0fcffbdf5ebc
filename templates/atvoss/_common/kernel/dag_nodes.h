// ATVOSS nodes between integer dtypes and 32-bit lanes. The library's Cast would saturate where PyTorch
// wraps. The host's tiling reads this too, and has no device code.
#pragma once

#include "atvoss/util/dag.h"
#include "atvoss/util/placeholder.h"
#include "atvoss/util/vec.h"
#ifdef __CCE_AICORE__
#include "_common/kernel/loop_calls.h"
#endif

namespace opgen::dag {

using Ops::Base::LocalTensor;
namespace Vec = Ops::Base::Vec;

#ifdef __CCE_AICORE__
// A graph's scalars all have one type, so beside an integer a float travels as its bits.
__aicore__ inline float FloatWithBits(int32_t bits)
{
    union {
        int32_t bits;
        float number;
    } both{bits};
    return both.number;
}

template <int kWord>
__simd_vf__ inline void WordLoop(__ubuf__ int32_t* dst, __ubuf__ int32_t* src, uint32_t count,
                                 uint16_t repeats)
{
    IntReg low, high;
    Reg::MaskReg mask;
    for (uint16_t i = 0; i < repeats; ++i) {
        mask = Reg::UpdateMask<int32_t>(count);
        Reg::LoadAlign<int32_t, Reg::LoadDist::DIST_DINTLV_B32>(low, high, src + i * 2 * kVectorLanes);
        if constexpr (kWord == 0) {
            Reg::StoreAlign(dst + i * kVectorLanes, low, mask);
        } else {
            Reg::StoreAlign(dst + i * kVectorLanes, high, mask);
        }
    }
}

// This store ignores its mask. A graph's buffers hold whole vectors of its narrowest type.
__simd_vf__ inline void JoinLoop(__ubuf__ int32_t* dst, __ubuf__ int32_t* lows, __ubuf__ int32_t* highs,
                                 uint16_t repeats)
{
    IntReg low, high;
    Reg::MaskReg all = Reg::CreateMask<int32_t>();
    for (uint16_t i = 0; i < repeats; ++i) {
        Reg::LoadAlign(low, lows + i * kVectorLanes);
        Reg::LoadAlign(high, highs + i * kVectorLanes);
        Reg::StoreAlign<int32_t, Reg::StoreDist::DIST_INTLV_B32>(dst + i * 2 * kVectorLanes, low, high, all);
    }
}

template <typename Stored, typename Lane>
__simd_vf__ inline void PackLoop(__ubuf__ Stored* dst, __ubuf__ Lane* src, uint32_t count, uint16_t repeats)
{
    Reg::RegTensor<Lane> lanes;
    Reg::MaskReg mask;
    for (uint16_t i = 0; i < repeats; ++i) {
        mask = Reg::UpdateMask<Lane>(count);
        Reg::LoadAlign(lanes, src + i * kVectorLanes);
        opgen::Store(dst + i * kVectorLanes, lanes, mask);
    }
}
#endif

// Word 0 of each int64 is its low half.
template <int kWord>
struct Word : public Vec::ElemwiseUnaryOP<int32_t, int64_t> {
    __aicore__ inline Word([[maybe_unused]] LocalTensor<int32_t>& dst,
                           [[maybe_unused]] LocalTensor<int64_t>& src, [[maybe_unused]] uint32_t count)
    {
#ifdef __CCE_AICORE__
        asc_vf_call<WordLoop<kWord>>(Address(dst), Address(As<int32_t>(src)), count, Repeats(count));
#endif
    }
};

struct Join : public Vec::ElemwiseBinaryOP<int64_t, int32_t, int32_t> {
    __aicore__ inline Join([[maybe_unused]] LocalTensor<int64_t>& dst,
                           [[maybe_unused]] LocalTensor<int32_t>& low,
                           [[maybe_unused]] LocalTensor<int32_t>& high, [[maybe_unused]] uint32_t count)
    {
#ifdef __CCE_AICORE__
        asc_vf_call<JoinLoop>(Address(As<int32_t>(dst)), Address(low), Address(high), Repeats(count));
#endif
    }
};

// The low bytes of each integer, or a bool from 0.0 or 1.0.
template <typename Stored, typename Lane>
struct Pack : public Vec::ElemwiseUnaryOP<Stored, Lane> {
    __aicore__ inline Pack([[maybe_unused]] LocalTensor<Stored>& dst, [[maybe_unused]] LocalTensor<Lane>& src,
                           [[maybe_unused]] uint32_t count)
    {
#ifdef __CCE_AICORE__
        asc_vf_call<PackLoop<Stored, Lane>>(Address(dst), Address(src), count, Repeats(count));
#endif
    }
};

}  // namespace opgen::dag
