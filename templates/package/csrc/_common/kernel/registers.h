// What register loops share: modes, loads and stores that convert, and steps that are no single instruction.
// Only the device pass may include this.
#pragma once

#include "kernel_operator.h"

namespace opgen {

namespace Reg = AscendC::Reg;
using FloatReg = Reg::RegTensor<float>;
using IntReg = Reg::RegTensor<int32_t>;
using UintReg = Reg::RegTensor<uint32_t>;

constexpr uint16_t kVectorLanes = 64;
constexpr uint16_t kMaskWords = 8;  // a mask has four bits a lane, of which the lowest counts

// Each of these keeps subnormals, which the plain instruction flushes. They are long routines.
constexpr Reg::MaskMergeMode kZeroing = Reg::MaskMergeMode::ZEROING;
constexpr Reg::DivSpecificMode kExactDivision{kZeroing, true, AscendC::DivAlgo::PRECISION_0ULP_FTZ_FALSE};
constexpr Reg::ExpSpecificMode kExpMode{kZeroing, AscendC::ExpAlgo::PRECISION_1ULP_FTZ_FALSE};
constexpr Reg::LnSpecificMode kLnMode{kZeroing, AscendC::LnAlgo::PRECISION_1ULP_FTZ_FALSE};

constexpr Reg::CastTrait kToIntNearest{Reg::RegLayout::UNKNOWN, Reg::SatMode::SAT, kZeroing,
                                       AscendC::RoundMode::CAST_RINT};
constexpr Reg::CastTrait kToIntFloor{Reg::RegLayout::UNKNOWN, Reg::SatMode::SAT, kZeroing,
                                     AscendC::RoundMode::CAST_FLOOR};
constexpr Reg::CastTrait kToIntCeil{Reg::RegLayout::UNKNOWN, Reg::SatMode::SAT, kZeroing,
                                    AscendC::RoundMode::CAST_CEIL};
constexpr Reg::CastTrait kToIntTrunc{Reg::RegLayout::UNKNOWN, Reg::SatMode::SAT, kZeroing,
                                     AscendC::RoundMode::CAST_TRUNC};
constexpr Reg::CastTrait kToFloat{Reg::RegLayout::UNKNOWN, Reg::SatMode::UNKNOWN, kZeroing,
                                  AscendC::RoundMode::CAST_RINT};
// A 16-bit float is in the low half of its lane.
constexpr Reg::CastTrait kFromHalves{Reg::RegLayout::ZERO, Reg::SatMode::UNKNOWN, kZeroing,
                                     AscendC::RoundMode::UNKNOWN};
constexpr Reg::CastTrait kToHalves{Reg::RegLayout::ZERO, Reg::SatMode::NO_SAT, kZeroing,
                                   AscendC::RoundMode::CAST_RINT};

// Rounding to odd keeps what a second rounding needs to know.
constexpr Reg::CastTrait kToOddHalves{Reg::RegLayout::ZERO, Reg::SatMode::NO_SAT, kZeroing,
                                      AscendC::RoundMode::CAST_ODD};
constexpr Reg::CastTrait kToBytes{Reg::RegLayout::ZERO, Reg::SatMode::SAT, kZeroing,
                                  AscendC::RoundMode::CAST_RINT};

// From an element in the low bytes of each lane.
template <typename Lane, typename Stored>
__simd_callee__ inline void Widen(Reg::RegTensor<Lane>& dst, Reg::RegTensor<Stored>& src, Reg::MaskReg& mask)
{
    if constexpr (sizeof(Stored) == sizeof(Lane)) {
        Reg::Cast<Lane, Stored, kToFloat>(dst, src, mask);
    } else if constexpr (sizeof(Stored) == 1 && AscendC::IsSameType<Lane, float>::value) {
        Reg::RegTensor<half> halves;
        Reg::Cast<half, Stored, kFromHalves>(halves, src, mask);
        Reg::Cast<Lane, half, kFromHalves>(dst, halves, mask);
    } else if constexpr (AscendC::IsSameType<Stored, uint8_t>::value) {
        Reg::Cast<uint32_t, Stored, kFromHalves>((UintReg&)dst, src, mask);
    } else {
        Reg::Cast<Lane, Stored, kFromHalves>(dst, src, mask);
    }
}

// The reverse. An int8 is rounded to nearest, and saturates.
template <typename Stored>
__simd_callee__ inline void Pack(Reg::RegTensor<Stored>& dst, FloatReg& src, Reg::MaskReg& mask)
{
    if constexpr (sizeof(Stored) == sizeof(half)) {
        Reg::Cast<Stored, float, kToHalves>(dst, src, mask);
    } else if constexpr (AscendC::IsSameType<Stored, int8_t>::value) {
        Reg::RegTensor<half> halves;
        Reg::Cast<half, float, kToOddHalves>(halves, src, mask);
        Reg::Cast<Stored, half, kToBytes>(dst, halves, mask);
    } else {  // a bool, from 0.0 or 1.0
        Reg::Cast<int32_t, float, kToIntTrunc>((IntReg&)dst, src, mask);
    }
}

template <typename Lane, typename Stored>
__simd_callee__ inline void Load(Reg::RegTensor<Lane>& dst, __ubuf__ Stored* src, Reg::MaskReg& mask)
{
    constexpr Reg::LoadDist kDist = sizeof(Stored) == 1   ? Reg::LoadDist::DIST_UNPACK4_B8
                                    : sizeof(Stored) == 2 ? Reg::LoadDist::DIST_UNPACK_B16
                                                          : Reg::LoadDist::DIST_NORM;
    if constexpr (AscendC::IsSameType<Lane, Stored>::value) {
        Reg::LoadAlign(dst, src);
    } else {
        Reg::RegTensor<Stored> stored;
        Reg::LoadAlign<Stored, kDist>(stored, src);
        Widen(dst, stored, mask);
    }
}

// Keeps the low bytes of each lane, so integers wrap.
template <typename Stored>
__simd_callee__ inline void Store(__ubuf__ Stored* dst, IntReg& src, Reg::MaskReg& mask)
{
    constexpr Reg::StoreDist kDist = sizeof(Stored) == 1   ? Reg::StoreDist::DIST_PACK4_B32
                                     : sizeof(Stored) == 2 ? Reg::StoreDist::DIST_PACK_B32
                                                           : Reg::StoreDist::DIST_NORM;
    Reg::StoreAlign<Stored, kDist>(dst, (Reg::RegTensor<Stored>&)src, mask);
}

template <typename Stored>
__simd_callee__ inline void Store(__ubuf__ Stored* dst, FloatReg& src, Reg::MaskReg& mask)
{
    if constexpr (sizeof(Stored) == sizeof(float)) {
        Reg::StoreAlign(dst, src, mask);
    } else {
        Reg::RegTensor<Stored> stored;
        Pack(stored, src, mask);
        opgen::Store(dst, (IntReg&)stored, mask);
    }
}

// The code of a float8 is the low byte of its lane.
template <typename Float8>
__simd_callee__ inline void ToFloat8(IntReg& dst, FloatReg& src, Reg::MaskReg& mask)
{
    Reg::Cast<Float8, float, kToHalves>((Reg::RegTensor<Float8>&)dst, src, mask);
}

template <typename Float8>
__simd_callee__ inline void FromFloat8(FloatReg& dst, IntReg& src, Reg::MaskReg& mask)
{
    Reg::Cast<float, Float8, kFromHalves>(dst, (Reg::RegTensor<Float8>&)src, mask);
}

__simd_callee__ inline void FillMask(Reg::MaskReg& dst, uint32_t lanes)
{
    dst = Reg::UpdateMask<float>(lanes);
}

// a * b + c, where all three are needed again.
__simd_callee__ inline void MulAdd(FloatReg& dst, FloatReg& a, FloatReg& b, FloatReg& c, Reg::MaskReg& mask)
{
    Reg::Move(dst, c);
    Reg::MulAddDst(dst, a, b, mask);
}

// A signed left shift would keep the sign bit.
__simd_callee__ inline void ShiftLeft(IntReg& dst, IntReg& src, int16_t amount, Reg::MaskReg& mask)
{
    Reg::ShiftLefts((UintReg&)dst, (UintReg&)src, amount, mask);
}

__simd_callee__ inline void ShiftRightUnsigned(IntReg& dst, IntReg& src, int16_t amount, Reg::MaskReg& mask)
{
    Reg::ShiftRights((UintReg&)dst, (UintReg&)src, amount, mask);
}

// A hardware loop may hold no branch, but it may hold a loop that runs once or not at all.
template <typename Half>
__simd_callee__ inline void RoundTo(FloatReg& lanes, uint16_t times, Reg::MaskReg& mask)
{
    Reg::RegTensor<Half> halves;
    for (uint16_t time = 0; time < times; ++time) {
        Reg::Cast<Half, float, kToHalves>(halves, lanes, mask);
        Reg::Cast<float, Half, kFromHalves>(lanes, halves, mask);
    }
}

__simd_callee__ inline void Narrow(FloatReg& dst, FloatReg& src, uint16_t isFloat16, uint16_t isBfloat16,
                                   Reg::MaskReg& mask)
{
    Reg::Move(dst, src);
    RoundTo<half>(dst, isFloat16, mask);
    RoundTo<bfloat16_t>(dst, isBfloat16, mask);
}

__simd_callee__ inline void Narrow(IntReg& dst, IntReg& src, int16_t unusedBits, int32_t keptBits,
                                   Reg::MaskReg& mask)
{
    IntReg kept;
    Reg::Duplicate(kept, keptBits);
    opgen::ShiftLeft(dst, src, unusedBits, mask);
    Reg::ShiftRights(dst, dst, unusedBits, mask);
    Reg::And(dst, dst, kept, mask);
}

}  // namespace opgen
