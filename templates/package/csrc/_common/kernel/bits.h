// Instructions on 32-bit lanes and on masks that the chip has only for another type.
#pragma once

#include "_common/kernel/basics.h"

namespace opgen {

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

__aicore__ inline uint32_t MaskWords(uint32_t count) { return CeilDiv(count, 16u); }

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

}  // namespace opgen
