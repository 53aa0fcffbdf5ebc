// The values that Cast gives, in every rounding mode.
#include <algorithm>
#include <cmath>
#include <limits>

#include "../chip/chip.h"
#include "lane_math.h"

namespace opgen_sim {
namespace {

constexpr int64_t kConvertBatch = 512;

template <typename To, typename From>
void ConvertToNearest(uint8_t* __restrict out, const uint8_t* __restrict in, int64_t count)
{
    for (int64_t i = 0; i < count; ++i) {
        SetLane<To>(out, i, To(float(LaneAt<From>(in, i))));
    }
}

// Adding 2^52 to a double, or 2^23 to a float, leaves no fraction. Unlike nearbyint, this vectorises on every
// host.
template <typename T>
T NearestWhole(T x)
{
    constexpr T kLeastWhole = 1 / std::numeric_limits<T>::epsilon();
    const T magic = std::copysign(kLeastWhole, x);
    return std::fabs(x) < kLeastWhole ? (x + magic) - magic : x;
}

template <typename T>
void RoundToWhole(T* values, int64_t count, Rounding mode)
{
    const auto apply = [&](auto round) { std::transform(values, values + count, values, round); };
    const auto floor = [](T x) { return NearestWhole(x) - (NearestWhole(x) > x ? T(1) : T(0)); };
    switch (mode) {
        case Rounding::kFloor: return apply(floor);
        case Rounding::kCeil: return apply([&](T x) { return -floor(-x); });
        case Rounding::kTrunc: return apply([&](T x) { return std::copysign(floor(std::fabs(x)), x); });
        case Rounding::kRound: return apply([](T x) { return std::round(x); });
        default: return apply([](T x) { return NearestWhole(x); });
    }
}

// The commonest case of ConvertToWhole, without the detour through double.
void ConvertFloatsToWhole(DType to, Rounding mode, uint8_t* out, const uint8_t* in, int64_t count)
{
    float values[kConvertBatch];
    for (int64_t done = 0; done < count; done += kConvertBatch) {
        const int64_t batch = std::min(kConvertBatch, count - done);
        std::memcpy(values, in + done * sizeof(float), batch * sizeof(float));
        RoundToWhole(values, batch, mode);
        for (int64_t i = 0; to == DType::kFloat && i < batch; ++i) {
            SetLane(out, done + i, values[i] + 0.0f);
        }
        for (int64_t i = 0; to == DType::kInt32 && i < batch; ++i) {
            const float x = values[i];
            const int32_t inside = int32_t(std::fabs(x) < 0x1p31f ? x : 0.0f);
            SetLane<int32_t>(out, done + i,
                             inside | (x >= 0x1p31f ? INT32_MAX : 0) | (x <= -0x1p31f ? INT32_MIN : 0));
        }
    }
}

// Saturates, and gives 0 for NaN.
template <typename To>
To ClampWhole(double x)
{
    constexpr To low = std::numeric_limits<To>::min(), high = std::numeric_limits<To>::max();
    return x != x ? To(0) : x <= double(low) ? low : x >= double(high) ? high : To(x);
}

// To an integer type, or from float to float, which rounds to a whole number and loses the sign of zero.
void ConvertToWhole(DType to, DType from, Rounding mode, uint8_t* out, const uint8_t* in, int64_t count)
{
    double values[kConvertBatch];
    for (int64_t done = 0; done < count; done += kConvertBatch) {
        const int64_t batch = std::min(kConvertBatch, count - done);
        // Of the integers, only int64 can be inexact in a double, and it only ever narrows, saturating.
        WithType(from, [&](auto zero) {
            for (int64_t i = 0; i < batch; ++i) {
                values[i] = double(LaneAt<decltype(zero)>(in, done + i));
            }
        });
        if (from >= DType::kHalf) {
            RoundToWhole(values, batch, mode);
        }
        WithType(to, [&](auto zero) {
            using To = decltype(zero);
            for (int64_t i = 0; i < batch; ++i) {
                if constexpr (std::is_integral_v<To>) {
                    SetLane(out, done + i, ClampWhole<To>(values[i]));
                } else if constexpr (std::is_same_v<To, float>) {
                    SetLane(out, done + i, float(values[i] + 0.0));
                }
            }
        });
    }
}

// Picks between the two values of To on either side of x. long double holds all of them, and x, exactly.
template <typename To>
To RoundToFloat(long double x, Rounding mode)
{
    using Bits = std::conditional_t<sizeof(To) == 2, uint16_t,
                                    std::conditional_t<sizeof(To) == 4, uint32_t, uint64_t>>;
    const To near = To(std::conditional_t<sizeof(To) == 8, double, float>(x));
    if (x != x || (long double)(near) == x) {
        return near;
    }
    const Bits inner_bits = Bits(BitCast<Bits>(near) - (std::fabs((long double)(near)) > std::fabs(x)));
    const To inner = BitCast<To>(inner_bits), outer = BitCast<To>(Bits(inner_bits + 1));
    const long double to_inner = std::fabs(x - (long double)(inner)),
                      to_outer = std::fabs((long double)(outer)-x);
    const bool inner_is_even = inner_bits % 2 == 0;
    switch (mode) {
        case Rounding::kTrunc: return inner;
        case Rounding::kFloor: return x > 0 ? inner : outer;
        case Rounding::kCeil: return x > 0 ? outer : inner;
        case Rounding::kOdd: return inner_is_even ? outer : inner;
        default: break;
    }
    if (std::isinf(to_outer)) {
        return near;
    }
    const bool tie_goes_out = mode == Rounding::kRound || !inner_is_even;
    return to_outer < to_inner || (to_outer == to_inner && tie_goes_out) ? outer : inner;
}

// The common conversions, where one rounding of a float to nearest is all there is to do.
bool TryNearest(DType to, DType from, uint8_t* out, const uint8_t* in, int64_t count)
{
    bool done = false;
    WithType(from, [&](auto zero) {
        using From = decltype(zero);
        constexpr bool exact_in_float = sizeof(From) <= 2 || std::is_same_v<From, float>;
        if (to == DType::kFloat) {
            ConvertToNearest<float, From>(out, in, count);
            done = true;
        } else if constexpr (exact_in_float) {
            to == DType::kHalf ? ConvertToNearest<Half, From>(out, in, count)
                               : ConvertToNearest<Bfloat16, From>(out, in, count);
            done = true;
        }
    });
    return done;
}

}  // namespace

void ConvertLanes(DType to, DType from, Rounding mode, uint8_t* out, const uint8_t* in, int64_t count)
{
    if (from == DType::kFloat && (to == DType::kFloat || to == DType::kInt32)) {
        return ConvertFloatsToWhole(to, mode, out, in, count);
    }
    if (to < DType::kHalf || to == from) {
        return ConvertToWhole(to, from, mode, out, in, count);
    }
    if (mode <= Rounding::kRint && to != DType::kDouble && TryNearest(to, from, out, in, count)) {
        return;
    }
    WithType(to, [&](auto zero) {
        using To = decltype(zero);
        if constexpr (!std::is_integral_v<To>) {
            for (int64_t i = 0; i < count; ++i) {
                SetLane(out, i, RoundToFloat<To>(LoadLane(from, in, i), mode));
            }
        }
    });
}

}  // namespace opgen_sim
