#include "float8.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "../vector/lane_math.h"

namespace opgen_sim {
namespace {

constexpr uint8_t kSign = 0x80, kNan = 0x7F;

struct Format {
    Format(int mantissa_bits, int bias, int first_not_finite) : overflow(first_not_finite)
    {
        for (int code = 0; code < kSign; ++code) {
            const int exponent = code >> mantissa_bits, fraction = code % (1 << mantissa_bits);
            values[code] = std::ldexp(float(fraction + (exponent > 0 ? 1 << mantissa_bits : 0)),
                                      std::max(exponent, 1) - bias - mantissa_bits);
        }
    }

    int overflow;  // the code after the largest number's
    std::array<float, kSign> values;  // as if all were finite
};

const Format& FormatOf(DType type)
{
    static const Format e4m3fn(3, 7, kNan), e5m2(2, 15, 0x7C);
    return type == DType::kFloat8E4m3fn ? e4m3fn : e5m2;
}

int NearestCode(const Format& format, float magnitude)
{
    const auto first = format.values.begin();
    const int above = int(std::lower_bound(first + 1, first + format.overflow, magnitude) - first);
    const float middle = (format.values[above - 1] + format.values[above]) / 2;
    return magnitude > middle || (magnitude == middle && above % 2 == 0) ? above : above - 1;
}

}  // namespace

void WidenFloat8s(DType from, uint8_t* out, const uint8_t* in, int count)
{
    const Format& format = FormatOf(from);
    for (int i = 0; i < count; ++i) {
        const int code = in[i] & ~kSign;
        const float not_finite = code == format.overflow && code != kNan ? INFINITY : NAN;
        const float magnitude = code < format.overflow ? format.values[code] : not_finite;
        SetLane<float>(out, i, in[i] & kSign ? -magnitude : magnitude);
    }
}

void RoundToFloat8s(DType to, bool saturates, uint8_t* out, const uint8_t* in, int count)
{
    const Format& format = FormatOf(to);
    for (int i = 0; i < count; ++i) {
        const float x = LaneAt<float>(in, i);
        const int code = std::min(NearestCode(format, std::fabs(x)), format.overflow - saturates);
        out[i] = std::isnan(x) ? (saturates ? 0 : kNan) : uint8_t(code | (std::signbit(x) ? kSign : 0));
    }
}

}  // namespace opgen_sim
