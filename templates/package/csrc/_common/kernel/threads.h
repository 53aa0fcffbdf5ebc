// How a SIMT thread finds its element of each tensor in GM, reads it and writes it.
// Only the device pass may include this.
#pragma once

#include "_common/kernel/thread_math.h"
#include "_common/kernel/thread_shares.h"
#include "utils/debug/asc_assert.h"

namespace opgen::simt {

template <typename Index, int kWords>
__aicore__ inline __ubuf__ Index* TableInUb(AscendC::TPipe& pipe, const uint64_t (&words)[kWords])
{
    AscendC::TBuf<AscendC::TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, kWords * sizeof(Index));
    const AscendC::LocalTensor<Index> table = buffer.template Get<Index>();
    for (int word = 0; word < kWords; ++word) {
        table.SetValue(word, static_cast<Index>(words[word]));
    }
    Wait<AscendC::HardEvent::S_V>();
    return (__ubuf__ Index*)table.GetPhyAddr();
}

// A division by multiplication, which is several times quicker in a thread.
template <typename Index>
__simt_callee__ inline Index Quotient(Index n, Index magic, Index shift)
{
    if constexpr (sizeof(Index) == sizeof(uint32_t)) {
        return (__umulhi(n, magic) + n) >> shift;
    } else {
        return (__umul64hi(n, magic) + n) >> shift;
    }
}

template <typename Index>
__simt_callee__ inline __ubuf__ Index* WordsOf(__ubuf__ Index* table, int32_t operand)
{
    return table + kFirstOperandWord + operand * kOperandWords;
}

// Where each operand has the element, in elements. Dense tensors have one dimension, and need no division.
template <int kOperands, typename Index>
__simt_callee__ inline void Locate(Index* offsets, __ubuf__ Index* table, Index element)
{
    const int32_t outermost = static_cast<int32_t>(table[0]) - 1;
    for (int32_t dim = 0; dim <= outermost; ++dim) {
        __ubuf__ Index* words = table + kFirstDimWord + dim * kDimWords;
        const Index rest = dim < outermost ? Quotient(element, words[kMagic], words[kShift]) : 0;
        const Index index = element - rest * words[kSize];
        for (int32_t operand = 0; operand < kOperands; ++operand) {
            offsets[operand] =
                (dim > 0 ? offsets[operand] : 0) + index * WordsOf(table, operand)[kStrides + dim];
        }
        element = rest;
    }
}

// An index is its own offset, from where it starts.
template <typename Integer, typename Index>
__simt_callee__ inline Integer Iota(Index offset, __ubuf__ Index* words)
{
    return static_cast<Integer>(Join(words[kFillLow], words[kFillHigh]) + offset);
}

// Every thread takes the same side of the switches below, since a tensor has one dtype.
template <typename Integer, typename Index>
__simt_callee__ inline Integer LoadInteger(GM_ADDR tensor, Index offset, __ubuf__ Index* words)
{
    switch (static_cast<Dtype>(words[kStored])) {
        case Dtype::kInt64:
            return static_cast<Integer>(((__gm__ int64_t*)tensor)[offset]);
        case Dtype::kInt32:
            return ((__gm__ int32_t*)tensor)[offset];
        case Dtype::kInt16:
            return ((__gm__ int16_t*)tensor)[offset];
        case Dtype::kInt8:
            return ((__gm__ int8_t*)tensor)[offset];
        case Dtype::kUint8:
        case Dtype::kBool:
            return tensor[offset];
        default:
            return static_cast<Integer>(Join(words[kFillLow], words[kFillHigh]));
    }
}

template <typename Index>
__simt_callee__ inline float LoadFloat(GM_ADDR tensor, Index offset, __ubuf__ Index* words)
{
    switch (static_cast<Dtype>(words[kStored])) {
        case Dtype::kFloat32:
            return ((__gm__ float*)tensor)[offset];
        case Dtype::kFloat16:
            return __half2float(((__gm__ half*)tensor)[offset]);
        case Dtype::kBfloat16:
            return FromBfloat16Bits(((__gm__ uint16_t*)tensor)[offset]);
        default:
            return words[kStored] == kNoTensor ? __uint_as_float(words[kFillLow])
                                               : __ll2float_rn(LoadInteger<int64_t>(tensor, offset, words));
    }
}

template <typename Integer, typename Index>
__simt_callee__ inline void StoreInteger(GM_ADDR tensor, Index offset, __ubuf__ Index* words, Integer n)
{
    switch (static_cast<Dtype>(words[kStored])) {
        case Dtype::kInt64:
            ((__gm__ int64_t*)tensor)[offset] = n;
            break;
        case Dtype::kInt32:
            ((__gm__ int32_t*)tensor)[offset] = static_cast<int32_t>(n);
            break;
        case Dtype::kInt16:
            ((__gm__ int16_t*)tensor)[offset] = static_cast<int16_t>(n);
            break;
        case Dtype::kInt8:
        case Dtype::kUint8:
        case Dtype::kBool:
            tensor[offset] = static_cast<uint8_t>(n);
            break;
        default:
            break;
    }
}

template <typename Index>
__simt_callee__ inline void StoreFloat(GM_ADDR tensor, Index offset, __ubuf__ Index* words, float x)
{
    switch (static_cast<Dtype>(words[kStored])) {
        case Dtype::kFloat32:
            ((__gm__ float*)tensor)[offset] = x;
            break;
        case Dtype::kFloat16:
            if (FitsFloat16(x)) {
                ((__gm__ half*)tensor)[offset] = __float2half_rn(x);
            } else {
                ((__gm__ uint16_t*)tensor)[offset] =
                    (__float_as_uint(x) & kSignBit) >> 16 | (x == x ? 0x7C00 : 0x7E00);
            }
            break;
        case Dtype::kBfloat16:
            ((__gm__ uint16_t*)tensor)[offset] = Bfloat16Bits(x);
            break;
        default:
            break;
    }
}

}  // namespace opgen::simt
