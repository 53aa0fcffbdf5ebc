// The error and gamma functions, and the activations, for floats.
#pragma once

#include "_common/cpu/elementary.h"

namespace opgen::cpu {

constexpr double kSqrtHalf = 0.70710678118654752440;
constexpr double kHalfSqrtPi = 0.88622692545275801365;

template <typename T>
T Erf(T x)
{
    return std::erf(x);
}
template <typename T>
T Erfc(T x)
{
    return std::erfc(x);
}
// Eigen's, since the C library's writes a global variable.
template <typename T>
T Lgamma(T x)
{
    return Eigen::numext::lgamma(x);
}

template <typename T>
T Erfinv(T x)
{
    const double size = std::abs(x);
    if (!(size < 1)) {
        return size == 1 ? x * std::numeric_limits<T>::infinity() : std::numeric_limits<T>::quiet_NaN();
    }
    // The normal quantile loses a small argument's digits in 1 - size, and a Newton step brings them back.
    double root = -Eigen::numext::ndtri((1 - size) / 2) * kSqrtHalf;
    if (size < 0.5) {
        root -= (std::erf(root) - size) * kHalfSqrtPi * std::exp(root * root);
    }
    return std::copysign(static_cast<T>(root), x);
}

template <typename T>
T Ndtri(T p)
{
    if (!(p >= 0 && p <= 1)) {  // where Eigen gives an infinity
        return static_cast<T>(NAN);
    }
    return static_cast<T>(Eigen::numext::ndtri(static_cast<double>(p)));
}

template <typename T>
T Erfcx(T x)
{
    const double wide = x;
    if (!(wide > 10)) {
        return static_cast<T>(std::exp(wide * wide) * std::erfc(wide));
    }
    double fraction = wide;  // Laplace's continued one
    for (int depth = 16; depth > 0; --depth) {
        fraction = wide + 0.5 * depth / fraction;
    }
    return static_cast<T>(0.5 / kHalfSqrtPi / fraction);
}

template <typename T>
T I0e(T x)
{
    return static_cast<T>(Eigen::numext::bessel_i0e(static_cast<double>(x)));
}
template <typename T>
T I1e(T x)
{
    return static_cast<T>(Eigen::numext::bessel_i1e(static_cast<double>(x)));
}

template <typename T>
T Digamma(T x)
{
    return x == 0 ? -1 / x : Isposinf(x) ? x : static_cast<T>(Eigen::numext::digamma(static_cast<double>(x)));
}

template <typename T>
T Sigmoid(T x)
{
    return 1 / (1 + std::exp(-x));
}
template <typename T>
T Silu(T x)
{
    return x / (1 + std::exp(-x));
}
template <typename T>
T Logsigmoid(T x)
{
    return Minimum(x, T(0)) - std::log1p(std::exp(-std::abs(x)));
}
template <typename T>
T Mish(T x)
{
    return x * std::tanh(std::log1p(std::exp(x)));
}
template <typename T>
T LeakyRelu(T x, T slope)
{
    return x > 0 ? x : x * slope;
}
template <typename T>
T Elu(T x, T alpha)
{
    return x > 0 ? x : alpha * std::expm1(x);
}
template <typename T>
T Celu(T x, T alpha)
{
    return x > 0 ? x : alpha * std::expm1(x / alpha);
}
template <typename T>
T Selu(T x)
{
    return T(1.0507009873554804934) * Elu(x, T(1.6732632423543772848));
}
template <typename T>
T Hardsigmoid(T x)
{
    return Minimum(Relu(x + 3), T(6)) / 6;
}
template <typename T>
T Hardswish(T x)
{
    return x * Minimum(Relu(x + 3), T(6)) / 6;
}
template <typename T>
T Hardshrink(T x, T limit)
{
    return std::abs(x) <= limit ? 0 : x;
}
template <typename T>
T Softshrink(T x, T limit)
{
    return std::abs(x) <= limit ? 0 : x - std::copysign(limit, x);
}

template <typename T>
T Softplus(T x, T beta, T threshold)
{
    return x * beta > threshold ? x : std::log1p(std::exp(x * beta)) / beta;
}

// These two are written so that the left tail does not cancel.
template <typename T>
T Gelu(T x)
{
    return static_cast<T>(x * (0.5 * std::erfc(-x * kSqrtHalf)));
}

template <typename T>
T GeluTanh(T x)
{
    const double wide = x;
    return static_cast<T>(wide *
                          Sigmoid(2 * kSqrtHalf / kHalfSqrtPi * (wide + 0.044715 * wide * wide * wide)));
}

}  // namespace opgen::cpu
