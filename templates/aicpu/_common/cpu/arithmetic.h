// PyTorch's arithmetic, comparisons and bit operations, for bools, integers and floats. Integers wrap.
#pragma once

#include <algorithm>

#include "_common/cpu/elements.h"

namespace opgen::cpu {

// Signed overflow is undefined in C++, so integers are added and multiplied as unsigned ones.
template <typename T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

template <typename T>
T Mul(T a, T b)
{
    if constexpr (kIsBool<T>) {
        return a && b;
    } else if constexpr (kIsComplex<T>) {
        // The plain formula, as in PyTorch. C++'s own would turn some NaN results into infinities.
        return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
    } else {
        return static_cast<T>(Wrapping<T>(a) * Wrapping<T>(b));
    }
}

// PyTorch multiplies the second of two complex numbers by 1 or -1 first, which shows at infinities.
template <typename T>
T Add(T a, T b)
{
    return static_cast<T>(Wrapping<T>(a) + Wrapping<T>(kIsComplex<T> ? Mul(b, T(1)) : b));
}

template <typename T>
T Sub(T a, T b)
{
    if constexpr (kIsComplex<T>) {
        return a + Mul(b, T(-1));
    } else {
        return static_cast<T>(Wrapping<T>(a) - Wrapping<T>(b));
    }
}

template <typename T>
T Neg(T a)
{
    return static_cast<T>(-Wrapping<T>(a));
}

template <typename T>
T MultiplyAdd(T a, T b, T c)
{
    if constexpr (std::is_floating_point_v<T>) {
        return std::fma(b, c, a);
    } else {
        return static_cast<T>(Wrapping<T>(a) + Wrapping<T>(Mul(b, c)));
    }
}

template <typename T>
T AddScaled(T a, T b, T alpha)
{
    return MultiplyAdd(a, b, alpha);
}

template <typename T>
auto Abs(T a)
{
    if constexpr (std::is_integral_v<T>) {
        return a > 0 ? a : Neg(a);
    } else {
        return std::abs(a);
    }
}

template <typename T>
T Sign(T a)
{
    if constexpr (std::is_unsigned_v<T>) {
        return a != 0;
    } else {
        return static_cast<T>((a > 0) - (a < 0));
    }
}

// Division. An integer divided by zero gives 0, which PyTorch leaves open.

template <typename T>
T TrueDivide(T a, T b)
{
    return a / b;
}

template <typename T>
T TruncDivide(T a, T b)
{
    if constexpr (std::is_floating_point_v<T>) {
        return std::trunc(a / b);
    } else {
        return int64_t{b} == -1 ? Mul(a, b) : static_cast<T>(a / b);
    }
}

template <typename T>
T Fmod(T a, T b)
{
    if constexpr (std::is_floating_point_v<T>) {
        return std::fmod(a, b);
    } else {
        return int64_t{b} == -1 ? T(0) : static_cast<T>(a % b);
    }
}

// Whether the quotient lies below its truncation.
template <typename T>
bool IsBelowTruncation(T rest, T divisor)
{
    return rest != 0 && (Sign(rest) != Sign(divisor));
}

template <typename T>
T Remainder(T a, T b)
{
    const T rest = Fmod(a, b);
    return IsBelowTruncation(rest, b) ? Add(rest, b) : rest;
}

template <typename T>
T FloorDivide(T a, T b)
{
    const T rest = Fmod(a, b);
    const T step = IsBelowTruncation(rest, b) ? 1 : 0;
    if constexpr (std::is_floating_point_v<T>) {
        if (b == 0) {
            return a / b;
        }
        const T quotient = (a - rest) / b - step;
        const T whole = std::floor(quotient);
        return quotient == 0 ? std::copysign(T(0), a / b) : whole + (quotient - whole > T(0.5) ? 1 : 0);
    } else {
        return Sub(TruncDivide(a, b), step);
    }
}

// Comparison and selection

template <typename T>
bool Eq(T a, T b)
{
    return a == b;
}
template <typename T>
bool Ne(T a, T b)
{
    return a != b;
}
template <typename T>
bool Lt(T a, T b)
{
    return a < b;
}
template <typename T>
bool Le(T a, T b)
{
    return a <= b;
}
template <typename T>
bool Gt(T a, T b)
{
    return a > b;
}
template <typename T>
bool Ge(T a, T b)
{
    return a >= b;
}

template <typename T>
bool Isnan(T a)
{
    return std::isnan(std::real(a)) || std::isnan(std::imag(a));
}
template <typename T>
bool Isinf(T a)
{
    return std::isinf(std::real(a)) || std::isinf(std::imag(a));
}
template <typename T>
bool Isfinite(T a)
{
    return !Isnan(a) && !Isinf(a);
}
template <typename T>
bool Isposinf(T a)
{
    return Isinf(a) && a > 0;
}
template <typename T>
bool Isneginf(T a)
{
    return Isinf(a) && a < 0;
}
template <typename T>
bool Signbit(T a)
{
    return std::signbit(a);
}

template <typename T>
T Maximum(T a, T b)
{
    return a > b || Isnan(a) ? a : b;
}
template <typename T>
T Minimum(T a, T b)
{
    return a < b || Isnan(a) ? a : b;
}
template <typename T>
T Fmax(T a, T b)
{
    return a > b || Isnan(b) ? a : b;
}
template <typename T>
T Fmin(T a, T b)
{
    return a < b || Isnan(b) ? a : b;
}
template <typename T>
T Heaviside(T a, T atZero)
{
    return a == T(0) ? atZero : static_cast<T>(a > T(0));
}
template <typename T>
T Relu(T a)
{
    return a <= 0 ? T(0) : a;
}

template <typename T>
T Euclid(T a, T b)
{
    return a == 0 ? b : Euclid(static_cast<T>(b % a), a);
}
template <typename T>
T StatisticsTargetsAndWeights(T a)
{
    return a;
}

// Bits

template <typename T>
T BitwiseAnd(T a, T b)
{
    return static_cast<T>(a & b);
}
template <typename T>
T BitwiseOr(T a, T b)
{
    return static_cast<T>(a | b);
}
template <typename T>
T BitwiseXor(T a, T b)
{
    return static_cast<T>(a ^ b);
}
template <typename T>
T BitwiseNot(T a)
{
    return BitwiseXor(a, static_cast<T>(-1));
}

template <typename T>
T BitwiseLeftShift(T a, T amount)
{
    return uint64_t(amount) < 8 * sizeof(T) ? static_cast<T>(uint64_t(a) << amount) : T(0);
}

template <typename T>
T BitwiseRightShift(T a, T amount)
{
    return static_cast<T>(int64_t{a} >> std::min<uint64_t>(uint64_t(amount), 63));
}

// Rounding, which leaves integers as they are

template <typename T>
T Floor(T a)
{
    return std::is_integral_v<T> ? a : static_cast<T>(std::floor(a));
}
template <typename T>
T Ceil(T a)
{
    return std::is_integral_v<T> ? a : static_cast<T>(std::ceil(a));
}
template <typename T>
T Trunc(T a)
{
    return std::is_integral_v<T> ? a : static_cast<T>(std::trunc(a));
}
template <typename T>
T Round(T a)
{
    return std::is_integral_v<T> ? a : static_cast<T>(std::nearbyint(a));
}
template <typename T>
T Frac(T a)
{
    return a - std::trunc(a);
}
template <typename T>
T Copysign(T a, T sign)
{
    return std::copysign(a, sign);
}

template <typename T>
T RoundDecimals(T a, T scale, T decimals)
{
    return decimals < 0 ? Round(a / scale) * scale : Round(a * scale) / scale;
}

template <typename T>
T Lerp(T start, T end, T weight)
{
    // From the nearer end, so that weights of 0 and 1 are exact.
    return std::abs(weight) < T(0.5) ? std::fma(weight, end - start, start)
                                     : std::fma(weight - 1, end - start, end);
}

}  // namespace opgen::cpu
