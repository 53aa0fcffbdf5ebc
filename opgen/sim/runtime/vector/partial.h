// The binary tree in which the vector unit reduces lanes.
#pragma once

#include "../core/core.h"
#include "lane_math.h"

namespace opgen_sim {

// The reduction of some lanes. It is empty if all of them were masked off.
template <typename T>
struct Partial {
    T value = T(0);
    uint32_t index = 0;
    bool empty = true;
    bool undefined = false;
    UnifiedBuffer::OriginId origin = 0;
};

// Calls visit(T()) if the vector unit can reduce that type.
template <typename Visitor>
void WithReducibleType(DType type, Visitor visit)
{
    WithType(type, [&](auto zero) {
        using T = decltype(zero);
        if constexpr (sizeof(T) > 1 && !std::is_same_v<T, double> && !std::is_same_v<T, Bfloat16>) {
            visit(zero);
        }
    });
}

template <typename T>
T Sum(T a, T b)
{
    if constexpr (std::is_integral_v<T>) {
        return T(uint64_t(a) + uint64_t(b));
    } else {
        T sum = T(float(a) + float(b));
        if (sizeof(T) == 2 && CurrentCore().registers.saturates) {
            SaturateLanes(DType::kHalf, reinterpret_cast<uint8_t*>(&sum), 1);
        }
        return sum;
    }
}

// Of equal values the earlier wins, and so does the earlier of two NaNs.
template <typename T>
bool LaterWins(Reduction kind, T earlier, T later)
{
    if constexpr (std::is_integral_v<T>) {
        return kind == Reduction::kMax ? later > earlier : later < earlier;
    } else {
        const float best = kind == Reduction::kMax ? FloatMax(earlier, later) : FloatMin(earlier, later);
        return BitCast<uint32_t>(best) != BitCast<uint32_t>(float(earlier));
    }
}

template <typename T>
Partial<T> Combine(Reduction kind, const Partial<T>& earlier, const Partial<T>& later)
{
    if (earlier.empty || later.empty) {
        return earlier.empty ? later : earlier;
    }
    Partial<T> result =
        kind != Reduction::kSum && LaterWins(kind, earlier.value, later.value) ? later : earlier;
    if (kind == Reduction::kSum) {
        result.value = Sum(earlier.value, later.value);
    }
    result.undefined = earlier.undefined || later.undefined;
    result.origin = earlier.undefined ? earlier.origin : later.origin;
    return result;
}

// Combines neighbours until each entry stands for `group` of those given. Returns how many are left.
template <typename T>
int64_t Fold(Reduction kind, Partial<T>* parts, int64_t count, int64_t group)
{
    for (int64_t width = 1; width < group; width *= 2) {
        for (int64_t i = 0; i < count; i += 2) {
            parts[i / 2] = i + 1 < count ? Combine(kind, parts[i], parts[i + 1]) : parts[i];
        }
        count = DivideUp(count, 2);
    }
    return count;
}

}  // namespace opgen_sim
