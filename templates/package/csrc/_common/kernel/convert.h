// Between the dtype that a tensor is stored in and 32-bit lanes.
#pragma once

#include "_common/kernel/narrow.h"
#include "_common/kernel/words.h"
#include "_common/tiling/operand.h"

namespace opgen {

constexpr AscendC::RoundMode kExact = AscendC::RoundMode::CAST_NONE;
constexpr AscendC::RoundMode kNearest = AscendC::RoundMode::CAST_RINT;

template <Form kForm>
constexpr int kWordsOf = kForm == Form::kInt64 ? 2 : 1;

template <Form kForm>
__aicore__ inline bool IsStoredAsLanes(Dtype stored)
{
    return kForm != Form::kInt64 && stored == (kForm == Form::kFloat ? Dtype::kFloat32 : Dtype::kInt32);
}

__aicore__ inline uint32_t BytesOf(Dtype dtype)
{
    return dtype == Dtype::kInt64                               ? 8
           : dtype == Dtype::kFloat32 || dtype == Dtype::kInt32 ? 4
           : dtype < Dtype::kInt16                              ? 1
                                                                : 2;
}

// The chip converts 8-bit types to and from float16 only.
__aicore__ inline void BytesToHalves(const Bytes& halves, const Bytes& src, Dtype stored, uint32_t count)
{
    VectorBarrier();  // all 8-bit operands pass through the same halves
    if (stored == Dtype::kInt8) {
        AscendC::Cast(As<half>(halves), As<int8_t>(src), kExact, count);
    } else {
        AscendC::Cast(As<half>(halves), src, kExact, count);
    }
    VectorBarrier();
}

__aicore__ inline void ToFloats(const Floats& dst, const Bytes& src, Dtype stored, const Bytes& halves,
                                uint32_t count)
{
    switch (stored) {
        case Dtype::kFloat32:
            opgen::Copy(dst, As<float>(src), count);
            break;
        case Dtype::kFloat16:
            AscendC::Cast(dst, As<half>(src), kExact, count);
            break;
        case Dtype::kBfloat16:
            AscendC::Cast(dst, As<Bfloat16>(src), kExact, count);
            break;
        case Dtype::kInt64:
            AscendC::Cast(dst, As<int64_t>(src), kNearest, count);
            break;
        case Dtype::kInt32:
            AscendC::Cast(dst, As<int32_t>(src), kNearest, count);
            break;
        case Dtype::kInt16:
            AscendC::Cast(dst, As<int16_t>(src), kExact, count);
            break;
        default:
            BytesToHalves(halves, src, stored, count);
            AscendC::Cast(dst, As<half>(halves), kExact, count);
    }
}

__aicore__ inline void ToInts(const Ints& dst, const Bytes& src, Dtype stored, const Bytes& halves,
                              uint32_t count)
{
    switch (stored) {
        case Dtype::kInt64:
            TakeWords(dst, As<int32_t>(src), 0, count);
            break;
        case Dtype::kInt32:
            opgen::Copy(dst, As<int32_t>(src), count);
            break;
        case Dtype::kInt16:
            AscendC::Cast(As<float>(dst), As<int16_t>(src), kExact, count);
            VectorBarrier();
            AscendC::Cast(dst, As<float>(dst), kNearest, count);
            break;
        default:
            BytesToHalves(halves, src, stored, count);
            AscendC::Cast(dst, As<half>(halves), kNearest, count);
    }
}

template <Form kForm>
__aicore__ inline void ToLanes(const Bytes& low, const Bytes& high, const Bytes& src, Dtype stored,
                               const Bytes& halves, uint32_t count)
{
    if constexpr (kForm == Form::kFloat) {
        ToFloats(As<float>(low), src, stored, halves, count);
    } else {
        ToInts(As<int32_t>(low), src, stored, halves, count);
    }
    if constexpr (kForm == Form::kInt64) {
        if (stored == Dtype::kInt64) {
            TakeWords(As<int32_t>(high), As<int32_t>(src), 1, count);
        } else {
            VectorBarrier();
            AscendC::ShiftRight(As<int32_t>(high), As<int32_t>(low), 31, count);
        }
    }
}

// Whole floats, which saturate.
__aicore__ inline void FloatsToBytes(const Bytes& dst, const Floats& src, bool isSigned, const Bytes& halves,
                                     uint32_t count)
{
    for (uint32_t at = 0; at < count; at += kBytePiece) {
        const uint32_t piece = Min(kBytePiece, count - at);
        VectorBarrier();
        // Rounding to odd keeps what the second rounding needs to know.
        AscendC::Cast(As<half>(halves), src[at], AscendC::RoundMode::CAST_ODD, piece);
        VectorBarrier();
        if (isSigned) {
            AscendC::Cast(As<int8_t>(dst[at]), As<half>(halves), kNearest, piece);
        } else {
            AscendC::Cast(dst[at], As<half>(halves), kNearest, piece);
        }
    }
}

// To any dtype, but only from one word. The lanes are spent.
template <Form kForm>
__aicore__ inline void FromLanes(const Bytes& dst, const Bytes& lanes, Dtype stored, const Bytes& halves,
                                 uint32_t count)
{
    const Floats floats = As<float>(lanes);
    const Ints ints = As<int32_t>(lanes);
    if (BytesOf(stored) == kLaneBytes) {
        opgen::Copy(As<int32_t>(dst), ints, count);
    } else if constexpr (kForm == Form::kTruth) {
        FloatsToBytes(dst, floats, stored == Dtype::kInt8, halves, count);
    } else if constexpr (kForm == Form::kFloat) {
        if (stored == Dtype::kFloat16) {
            AscendC::Cast(As<half>(dst), floats, kNearest, count);
        } else {
            AscendC::Cast(As<Bfloat16>(dst), floats, kNearest, count);
        }
    } else if (stored == Dtype::kInt64) {
        AscendC::Cast(As<int64_t>(dst), ints, kExact, count);
    } else if (stored == Dtype::kInt16) {
        opgen::Narrow(ints, ints, static_cast<int32_t>(Dtype::kInt16), count);
        VectorBarrier();
        AscendC::Cast(As<int16_t>(dst), ints, kExact, count);
    } else {  // an int8 is stored as the uint8 with the same bits
        opgen::Narrow(ints, ints, static_cast<int32_t>(Dtype::kUint8), count);
        VectorBarrier();
        AscendC::Cast(floats, ints, kNearest, count);
        FloatsToBytes(dst, floats, /*isSigned=*/false, halves, count);
    }
}

}  // namespace opgen
