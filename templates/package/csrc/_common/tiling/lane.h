// The vector instructions on one lane. The host uses them for work that is the same in every lane.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "_common/tiling/number.h"

namespace opgen::lane {

inline int32_t Add(int32_t a, int32_t b) { return static_cast<int32_t>(int64_t{a} + b); }
inline int32_t Sub(int32_t a, int32_t b) { return static_cast<int32_t>(int64_t{a} - b); }
inline int32_t Mul(int32_t a, int32_t b) { return static_cast<int32_t>(int64_t{a} * b); }
inline int32_t ShiftLeft(int32_t a, int amount)
{
    return static_cast<int32_t>(static_cast<uint32_t>(a) << amount);
}
inline int32_t ShiftRightUnsigned(int32_t a, int amount)
{
    return static_cast<int32_t>(static_cast<uint32_t>(a) >> amount);
}

inline int32_t Max(int32_t a, int32_t b) { return std::max(a, b); }
inline int32_t Min(int32_t a, int32_t b) { return std::min(a, b); }
inline float Max(float a, float b) { return std::isnan(a) || a > b || (a == b && std::signbit(b)) ? a : b; }
inline float Min(float a, float b) { return -Max(-a, -b); }

inline int32_t Saturated(float whole)
{
    return std::isnan(whole) ? 0 : static_cast<int32_t>(std::clamp<double>(whole, INT32_MIN, INT32_MAX));
}

inline int32_t IntegerPower(int32_t baseLow, int32_t baseHigh, int32_t exponentLow, int32_t exponentHigh,
                            int word)
{
    const auto joined = [](int32_t low, int32_t high) {
        return ShiftedLeft(high, 32) + int64_t{static_cast<uint32_t>(low)};
    };
    const Number base = joined(baseLow, baseHigh);
    const Number power = exponentHigh >= 0     ? WholePower(base, joined(exponentLow, exponentHigh))
                         : Absolute(base) == 1 ? WholePower(base, exponentLow & 1)
                                               : 0;
    return word == 0 ? power.Low() : power.High();
}

inline int32_t IntegerGcd(int32_t firstLow, int32_t firstHigh, int32_t secondLow, int32_t secondHigh,
                          int word)
{
    int64_t a = (ShiftedLeft(firstHigh, 32) + int64_t{static_cast<uint32_t>(firstLow)}).Integer();
    int64_t b = (ShiftedLeft(secondHigh, 32) + int64_t{static_cast<uint32_t>(secondLow)}).Integer();
    while (a != 0) {
        const int64_t rest = b % a;
        b = a;
        a = rest;
    }
    return word == 0 ? Number(b).Low() : Number(b).High();
}

template <typename To, typename From>
To Bitcast(From from)
{
    To to;
    std::memcpy(&to, &from, sizeof(to));
    return to;
}

inline float Narrow(float value, int32_t code)
{
    const Dtype dtype = static_cast<Dtype>(code);
    if ((dtype != Dtype::kFloat16 && dtype != Dtype::kBfloat16) || !std::isfinite(value) || value == 0) {
        return value;
    }
    const bool isHalf = dtype == Dtype::kFloat16;
    const int lastDigit = std::max(std::ilogb(value), isHalf ? -14 : -126) - (isHalf ? 10 : 7);
    const double rounded = std::ldexp(std::nearbyint(std::ldexp(double{value}, -lastDigit)), lastDigit);
    return std::fabs(rounded) >= (isHalf ? 0x1p16 : 0x1p128) ? std::copysign(INFINITY, value)
                                                             : static_cast<float>(rounded);
}

inline int32_t Narrow(int32_t value, int32_t code)
{
    switch (static_cast<Dtype>(code)) {
        case Dtype::kUint8:
            return static_cast<uint8_t>(value);
        case Dtype::kInt8:
            return static_cast<int8_t>(value);
        case Dtype::kInt16:
            return static_cast<int16_t>(value);
        default:
            return value;
    }
}

}  // namespace opgen::lane
