// The lanes in which the kernels that scatter hold a table and its values: float, int32_t or int64_t.
#pragma once

#include "_common/kernel/convert.h"

namespace opgen {

template <typename T>
constexpr Form kScatterForm = AscendC::IsSameType<T, float>::value ? Form::kFloat : Form::kInt32;

template <typename T>
constexpr uint32_t kWordsInLane = sizeof(T) / kLaneBytes;

template <typename T>
__aicore__ inline void ToScatterLanes(const AscendC::LocalTensor<T>& lanes, const Bytes& raw, Dtype stored,
                                      const Bytes& halves, uint32_t count)
{
    VectorBarrier();
    if constexpr (sizeof(T) == sizeof(int64_t)) {
        opgen::Copy(As<int32_t>(lanes), As<int32_t>(raw), 2 * count);
    } else {
        ToLanes<kScatterForm<T>>(As<uint8_t>(lanes), As<uint8_t>(lanes), raw, stored, halves, count);
    }
    VectorBarrier();
}

template <typename T>
__aicore__ inline void FromScatterLanes(const Bytes& raw, const AscendC::LocalTensor<T>& lanes, Dtype stored,
                                        const Bytes& halves, uint32_t count)
{
    VectorBarrier();
    if constexpr (sizeof(T) == sizeof(int64_t)) {
        opgen::Copy(As<int32_t>(raw), As<int32_t>(lanes), 2 * count);
    } else {
        FromLanes<kScatterForm<T>>(raw, As<uint8_t>(lanes), stored, halves, count);
    }
}

// An int64 whose halves differ fills whole repeats, and at most 255.
template <typename T>
__aicore__ inline void FillScatterLanes(const AscendC::LocalTensor<T>& lanes, int64_t bits, uint32_t count)
{
    const auto low = static_cast<int32_t>(bits);
    const auto high = static_cast<int32_t>(bits >> 32);
    VectorBarrier();
    AscendC::Duplicate(As<int32_t>(lanes), low, count * kWordsInLane<T>);
    VectorBarrier();
    if (sizeof(T) == sizeof(int64_t) && high != low) {
        uint64_t oddLanes[2] = {0xAAAAAAAAAAAAAAAA, 0};
        AscendC::Duplicate(As<int32_t>(lanes), high, oddLanes,
                           static_cast<uint8_t>(CeilDiv(2 * count, kCompareLanes)), 1, 8);
        VectorBarrier();
    }
}

}  // namespace opgen
