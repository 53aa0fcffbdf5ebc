// What every kernel uses: arithmetic on counts, for want of a standard library, and a plain copy's terms.
#pragma once

#include "kernel_operator.h"

// Every barrier and event is in the source, so the simulator checks as if --cce-auto-sync were off.
#define OPGEN_EXPLICIT_SYNC 1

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

template <typename T>
__aicore__ inline T Min(T a, T b)
{
    return a < b ? a : b;
}

template <typename T, typename Step>
__aicore__ inline T CeilDiv(T value, Step step)
{
    return (value + step - 1) / step;
}

template <typename T, typename Step>
__aicore__ inline T AlignUp(T value, Step step)
{
    return CeilDiv(value, step) * step;
}

// Of blocks that each get shorter than the one before.
__aicore__ inline int64_t BlockStart(int64_t block, int64_t length, int64_t taper, uint8_t lineBits)
{
    return (block * (length - block * taper)) >> lineBits << lineBits;
}

template <typename To, typename From>
__aicore__ inline AscendC::LocalTensor<To> As(const AscendC::LocalTensor<From>& tensor)
{
    return tensor.template ReinterpretCast<To>();
}

// One run of so many elements.
template <typename T>
__aicore__ inline AscendC::DataCopyExtParams CopyParams(uint32_t count)
{
    return {1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
}

template <typename T>
__aicore__ inline AscendC::DataCopyPadExtParams<T> NoPadding()
{
    return {false, 0, 0, 0};
}

// Between two vector instructions on the same bytes, one of which writes. dav-3510 orders them itself.
__aicore__ inline void VectorBarrier()
{
#if !defined(__NPU_ARCH__) || __NPU_ARCH__ != 3510
    AscendC::PipeBarrier<PIPE_V>();
#endif
}

}  // namespace opgen
