// Between the dtype that a tensor is stored in and 32-bit lanes.
#pragma once

#include "_common/kernel/narrow.h"
#include "_common/kernel/words.h"
#include "_common/tiling/layout.h"

namespace opgen {

constexpr AscendC::RoundMode kExact = AscendC::RoundMode::CAST_NONE;
constexpr AscendC::RoundMode kNearest = AscendC::RoundMode::CAST_RINT;

__aicore__ inline int PlanesOf(Form form) { return form == Form::kInt64 ? 2 : 1; }

template <typename AnyOperand>
__aicore__ inline bool IsStoredAsLanes(const AnyOperand& input)
{
    return input.form != Form::kInt64 &&
           input.stored == (input.form == Form::kFloat ? Dtype::kFloat32 : Dtype::kInt32);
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

template <typename AnyOperand>
__aicore__ inline void ToLanes(const AnyOperand& input, const Bytes& low, const Bytes& high, const Bytes& src,
                               const Bytes& halves, uint32_t count)
{
    if (input.form == Form::kFloat) {
        ToFloats(As<float>(low), src, input.stored, halves, count);
        return;
    }
    ToInts(As<int32_t>(low), src, input.stored, halves, count);
    if (input.form == Form::kInt64 && input.stored == Dtype::kInt64) {
        TakeWords(As<int32_t>(high), As<int32_t>(src), 1, count);
    } else if (input.form == Form::kInt64) {
        VectorBarrier();
        AscendC::ShiftRight(As<int32_t>(high), As<int32_t>(low), 31, count);
    }
}

// To any dtype but int64. The lanes are spent.
template <typename AnyOperand>
__aicore__ inline void FromLanes(const AnyOperand& output, const Bytes& dst, const Bytes& lanes,
                                 const Bytes& halves, uint32_t count)
{
    const Floats floats = As<float>(lanes);
    const Ints ints = As<int32_t>(lanes);
    switch (output.stored) {
        case Dtype::kFloat16:
            AscendC::Cast(As<half>(dst), floats, kNearest, count);
            break;
        case Dtype::kBfloat16:
            AscendC::Cast(As<Bfloat16>(dst), floats, kNearest, count);
            break;
        case Dtype::kFloat32:
        case Dtype::kInt32:
            opgen::Copy(As<int32_t>(dst), ints, count);
            break;
        case Dtype::kInt16:
            opgen::Narrow(ints, ints, static_cast<int32_t>(Dtype::kInt16), count);
            VectorBarrier();
            AscendC::Cast(As<int16_t>(dst), ints, kExact, count);
            break;
        default:  // an int8 is stored as the uint8 with the same bits
            if (output.form != Form::kTruth) {
                opgen::Narrow(ints, ints, static_cast<int32_t>(Dtype::kUint8), count);
                VectorBarrier();
                AscendC::Cast(floats, ints, kNearest, count);
            }
            VectorBarrier();
            AscendC::Cast(As<half>(halves), floats, kNearest, count);
            VectorBarrier();
            AscendC::Cast(dst, As<half>(halves), kNearest, count);
    }
}

}  // namespace opgen
