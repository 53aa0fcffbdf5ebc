// What a scatter makes of an element of its table, and of a value for it.
#pragma once

#include "_common/kernel/bits.h"
#include "_common/kernel/events.h"
#include "_common/kernel/float_bits.h"
#include "_common/tiling/indexing.h"

namespace opgen {

// NaN wins, and integers wrap.
template <typename T>
__aicore__ inline T Combined(StoreMode mode, T old, T value)
{
    if (mode == StoreMode::kMax || mode == StoreMode::kMin) {
        if constexpr (AscendC::IsSameType<T, float>::value) {
            if (MagnitudeBits(old) > kInfinityBits || MagnitudeBits(value) > kInfinityBits) {
                return old + value;
            }
        }
        return (mode == StoreMode::kMax ? value > old : value < old) ? value : old;
    }
    if constexpr (AscendC::IsSameType<T, float>::value) {
        return mode == StoreMode::kAdd ? old + value : old * value;
    } else {
        const auto a = static_cast<uint64_t>(old);
        const auto b = static_cast<uint64_t>(value);
        return static_cast<T>(mode == StoreMode::kAdd ? a + b : a * b);
    }
}

// On the scalar unit.
template <typename T>
__aicore__ inline void CombineElement(StoreMode mode, const AscendC::LocalTensor<T>& table, uint32_t at,
                                      T value)
{
    table.SetValue(at, mode == StoreMode::kSet ? value : Combined(mode, table.GetValue(at), value));
}

// `old` may be `dst`.
template <typename T>
__aicore__ inline void CombineRow(StoreMode mode, const AscendC::LocalTensor<T>& dst,
                                  const AscendC::LocalTensor<T>& old, const AscendC::LocalTensor<T>& values,
                                  uint32_t count)
{
    if (mode == StoreMode::kSet) {
        opgen::Copy(As<int32_t>(dst), As<int32_t>(values), count * sizeof(T) / sizeof(int32_t));
    } else if constexpr (sizeof(T) == sizeof(int64_t)) {  // dav-2201 has no such arithmetic
        Wait<AscendC::HardEvent::V_S>();
        for (uint32_t at = 0; at < count; ++at) {
            dst.SetValue(at, Combined(mode, old.GetValue(at), values.GetValue(at)));
        }
        Wait<AscendC::HardEvent::S_V>();
    } else if (mode == StoreMode::kAdd) {
        AscendC::Add(dst, old, values, count);
    } else if (mode == StoreMode::kMul) {
        AscendC::Mul(dst, old, values, count);
    } else if (mode == StoreMode::kMax) {
        AscendC::Max(dst, old, values, count);
    } else {
        AscendC::Min(dst, old, values, count);
    }
}

}  // namespace opgen
