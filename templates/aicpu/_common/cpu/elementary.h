// Powers, logarithms and trigonometry, for floats and, where PyTorch has them, for complex numbers.
// The C library gives the branch cuts, on which the sign of a zero chooses the side.
#pragma once

#include "_common/cpu/arithmetic.h"

namespace opgen::cpu {

constexpr double kPi = 3.14159265358979323846;
constexpr double kLn2 = 0.69314718055994530942;

// Smith's scaling, so that no square overflows.
template <typename Real>
std::complex<Real> TrueDivide(std::complex<Real> a, std::complex<Real> b)
{
    if (b == Real(0)) {
        return {a.real() / Real(0), a.imag() / Real(0)};
    }
    if (std::abs(b.real()) >= std::abs(b.imag())) {
        const Real slope = b.imag() / b.real();
        const Real scale = 1 / (b.real() + b.imag() * slope);
        return {(a.real() + a.imag() * slope) * scale, (a.imag() - a.real() * slope) * scale};
    }
    const Real slope = b.real() / b.imag();
    const Real scale = 1 / (b.imag() + b.real() * slope);
    return {(a.real() * slope + a.imag()) * scale, (a.imag() * slope - a.real()) * scale};
}

template <typename T>
T Reciprocal(T x)
{
    return TrueDivide(T(1), x);
}
template <typename T>
T Sqrt(T x)
{
    return std::sqrt(x);
}
template <typename T>
T Rsqrt(T x)
{
    return Reciprocal(std::sqrt(x));
}
template <typename T>
T Hypot(T x, T y)
{
    return std::hypot(x, y);
}

template <typename T>
T Pow(T base, T exponent)
{
    if constexpr (std::is_integral_v<T>) {
        if (int64_t{exponent} < 0 && base != 1 && int64_t{base} != -1) {
            return 0;
        }
        T power = 1;
        for (uint64_t rest = uint64_t(exponent); rest != 0; rest >>= 1, base = Mul(base, base)) {
            power = rest & 1 ? Mul(power, base) : power;
        }
        return power;
    } else {
        return std::pow(base, exponent);
    }
}

// PyTorch has formulas of its own for some exponents that are plain numbers. They differ from Pow at zeros
// and infinities, and are exact for complex squares.
template <typename T>
T PowByNumber(T base, T exponent)
{
    if constexpr (!std::is_integral_v<T>) {
        if (exponent == T(0) || exponent == T(1)) {
            return exponent == T(0) ? T(1) : base;
        }
        if (exponent == T(2) || exponent == T(3)) {
            return exponent == T(2) ? Mul(base, base) : Mul(Mul(base, base), base);
        }
        if (exponent == T(0.5) || exponent == T(-0.5)) {
            return exponent == T(0.5) ? Sqrt(base) : Rsqrt(base);
        }
        if (exponent == T(-1) || exponent == T(-2)) {
            return Reciprocal(exponent == T(-1) ? base : Mul(base, base));
        }
    }
    return Pow(base, exponent);
}

template <typename T>
T Exp(T x)
{
    return std::exp(x);
}
template <typename T>
T Exp2(T x)
{
    return std::exp2(x);
}
template <typename T>
T Expm1(T x)
{
    return std::expm1(x);
}
template <typename T>
T Log(T x)
{
    return std::log(x);
}
template <typename T>
T Log2(T x)
{
    return std::log2(x);
}
template <typename T>
T Log10(T x)
{
    return std::log10(x);
}
template <typename T>
T Log1p(T x)
{
    return std::log1p(x);
}

template <typename T>
T Logaddexp(T x, T y)
{
    return Isinf(x) && x == y ? x : Maximum(x, y) + std::log1p(std::exp(-std::abs(x - y)));
}

template <typename T>
T Logaddexp2(T x, T y)
{
    return Isinf(x) && x == y ? x : Maximum(x, y) + std::log1p(std::exp2(-std::abs(x - y))) / T(kLn2);
}

template <typename T>
T Xlogy(T x, T y)
{
    return x == 0 && !Isnan(y) ? 0 : x * std::log(y);
}
template <typename T>
T Xlog1py(T x, T y)
{
    return x == 0 && !Isnan(y) ? 0 : x * std::log1p(y);
}
template <typename T>
T Logit(T x)
{
    return std::log(x / (1 - x));
}
template <typename T>
T LogitEps(T x, T eps)
{
    return Logit(x < eps ? eps : x > 1 - eps ? 1 - eps : x);
}

template <typename T>
T Sin(T x)
{
    return std::sin(x);
}
template <typename T>
T Cos(T x)
{
    return std::cos(x);
}
template <typename T>
T Tan(T x)
{
    return std::tan(x);
}
template <typename T>
T Asin(T x)
{
    return std::asin(x);
}
template <typename T>
T Acos(T x)
{
    return std::acos(x);
}
template <typename T>
T Atan(T x)
{
    return std::atan(x);
}
template <typename T>
T Atan2(T y, T x)
{
    return std::atan2(y, x);
}
template <typename T>
T Sinh(T x)
{
    return std::sinh(x);
}
template <typename T>
T Cosh(T x)
{
    return std::cosh(x);
}
template <typename T>
T Tanh(T x)
{
    return std::tanh(x);
}
template <typename T>
T Asinh(T x)
{
    return std::asinh(x);
}
template <typename T>
T Acosh(T x)
{
    return std::acosh(x);
}
template <typename T>
T Atanh(T x)
{
    return std::atanh(x);
}
template <typename T>
T Sinc(T x)
{
    return x == 0 ? T(1) : static_cast<T>(std::sin(kPi * x) / (kPi * x));
}

}  // namespace opgen::cpu
