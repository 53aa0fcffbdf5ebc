// Integer rounding for tiling. As in CANN, both arguments have one type, and a divisor of 0 does not trap.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace Ops::Base {

template <typename T>
using IntegerOnly = std::enable_if_t<std::is_integral_v<T>, T>;

template <typename T>
IntegerOnly<T> FloorDiv(T value, T divisor)
{
    return value / (divisor != 0 ? divisor : 1);
}

template <typename T>
IntegerOnly<T> CeilDiv(T value, T divisor)
{
    const bool rounds_up = divisor != 0 && value % divisor != 0 && (value > 0) == (divisor > 0);
    return FloorDiv(value, divisor) + rounds_up;
}

template <typename T>
IntegerOnly<T> FloorAlign(T value, T unit)
{
    return FloorDiv(value, unit) * unit;
}

template <typename T>
IntegerOnly<T> CeilAlign(T value, T unit)
{
    T aligned;
    return __builtin_mul_overflow(CeilDiv(value, unit), unit, &aligned) ? std::numeric_limits<T>::max()
                                                                        : aligned;
}

}  // namespace Ops::Base
