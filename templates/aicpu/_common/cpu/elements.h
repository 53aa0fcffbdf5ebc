// The element types of AI CPU kernels, and PyTorch's conversions between them.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "_common/tiling/number.h"
#include "unsupported/Eigen/CXX11/Tensor"

namespace opgen::cpu {

template <typename T>
constexpr bool kIsComplex = std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;
template <typename T>
constexpr bool kIsHalf = std::is_same_v<T, Eigen::half> || std::is_same_v<T, Eigen::bfloat16>;
template <typename T>
constexpr bool kIsBool = std::is_same_v<T, bool>;

// What a value of a dtype is computed in. The 16-bit floats stay in float, and round once.
template <typename T>
using Wide = std::conditional_t<kIsHalf<T>, float, T>;

// PyTorch leaves a float outside an integer's range open. Here it saturates, and NaN gives 0.
template <typename Integer, typename Real>
Integer Saturated(Real value)
{
    using Limits = std::numeric_limits<Integer>;
    if (std::isnan(value)) {
        return 0;
    }
    if (value >= static_cast<Real>(Limits::max())) {
        return Limits::max();
    }
    return value <= static_cast<Real>(Limits::min()) ? Limits::min() : static_cast<Integer>(value);
}

template <typename T, typename From>
Wide<T> As(From value)
{
    if constexpr (std::is_same_v<From, Number>) {
        return value.IsFloat() ? As<T>(value.Real()) : As<T>(value.Integer());
    } else if constexpr (kIsHalf<From>) {
        return As<T>(static_cast<float>(value));
    } else if constexpr (kIsBool<T>) {
        return value != From(0);
    } else if constexpr (std::is_integral_v<T> && std::is_floating_point_v<From>) {
        return Saturated<T>(value);
    } else if constexpr (kIsComplex<T> && !kIsComplex<From>) {
        return T(static_cast<typename T::value_type>(value));
    } else {
        return static_cast<Wide<T>>(value);
    }
}

template <typename T, typename From>
T Element(From value)
{
    return static_cast<T>(As<T>(value));
}

// A value that the dtype can hold.
template <typename T, typename From>
Wide<T> Rounded(From value)
{
    return As<T>(Element<T>(value));
}

}  // namespace opgen::cpu
