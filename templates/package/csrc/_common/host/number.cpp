#include "_common/tiling/number.h"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "_common/tiling/promotion.h"

namespace opgen {
namespace {

bool EitherIsFloat(Number a, Number b) { return a.IsFloat() || b.IsFloat(); }
__int128 Wide(Number a) { return a.Integer(); }

Number InInt64(__int128 exact)
{
    if (exact != static_cast<int64_t>(exact)) {
        throw std::overflow_error("an integer in the formula does not fit in int64");
    }
    return static_cast<int64_t>(exact);
}

}  // namespace

int64_t Number::Integer() const
{
    if (!isFloat_ || std::isnan(real_)) {
        return integer_;
    }
    if (std::fabs(real_) < 0x1p63) {
        return static_cast<int64_t>(real_);
    }
    return real_ > 0 ? std::numeric_limits<int64_t>::max() : std::numeric_limits<int64_t>::min();
}

Number operator+(Number a, Number b)
{
    return EitherIsFloat(a, b) ? a.Real() + b.Real() : InInt64(Wide(a) + Wide(b));
}
Number operator-(Number a, Number b)
{
    return EitherIsFloat(a, b) ? a.Real() - b.Real() : InInt64(Wide(a) - Wide(b));
}
Number operator*(Number a, Number b)
{
    return EitherIsFloat(a, b) ? a.Real() * b.Real() : InInt64(Wide(a) * Wide(b));
}
Number operator-(Number a) { return a * -1; }

Number Remainder(Number a, Number b)
{
    if (!EitherIsFloat(a, b) && (b == 0 || b == -1)) {
        return 0;
    }
    const Number rest =
        EitherIsFloat(a, b) ? Number(std::fmod(a.Real(), b.Real())) : a.Integer() % b.Integer();
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

Number FloorDivide(Number a, Number b)
{
    if (EitherIsFloat(a, b)) {
        const double rest = std::fmod(a.Real(), b.Real());
        const bool roundsUp = rest != 0 && (rest < 0) != (b < 0);
        return b == 0 ? a / b : std::round((a.Real() - rest) / b.Real()) - roundsUp;
    }
    if (b == 0 || b == -1) {
        return a * b;
    }
    const bool roundsUp = a.Integer() % b.Integer() != 0 && (a < 0) != (b < 0);
    return a.Integer() / b.Integer() - roundsUp;
}

Number WholePower(Number base, Number exponent)
{
    if (EitherIsFloat(base, exponent)) {
        return std::pow(base.Real(), exponent.Real());
    }
    Number result = 1;
    for (int64_t rest = exponent.Integer(); rest > 0; rest >>= 1) {
        result = rest & 1 ? result * base : result;
        base = rest > 1 ? base * base : base;
    }
    return result;
}

Number ShiftedLeft(Number a, Number amount)
{
    return InInt64(Wide(a) * (__int128{1} << std::clamp<int64_t>(amount.Integer(), 0, 64)));
}
Number ShiftedRight(Number a, Number amount)
{
    return a.Integer() >> std::clamp<int64_t>(amount.Integer(), 0, 63);
}

bool operator==(Number a, Number b)
{
    return EitherIsFloat(a, b) ? a.Real() == b.Real() : a.Integer() == b.Integer();
}
bool operator<(Number a, Number b)
{
    return EitherIsFloat(a, b) ? a.Real() < b.Real() : a.Integer() < b.Integer();
}

Number Maximum(Number a, Number b)
{
    const Number larger = b > a ? b : a;
    return EitherIsFloat(a, b) ? larger.Real() : larger;
}

Number Minimum(Number a, Number b)
{
    const Number smaller = b < a ? b : a;
    return EitherIsFloat(a, b) ? smaller.Real() : smaller;
}

bool IsDefined(Number result, Number a, Number b)
{
    if (std::isnan(result.Real())) {
        return std::isnan(a.Real()) || std::isnan(b.Real());
    }
    return std::isfinite(result.Real()) || !std::isfinite(a.Real()) || !std::isfinite(b.Real());
}

bool Fits(Number a, Dtype dtype)
{
    const bool hasInfinity = IsFloating(dtype) || dtype == Dtype::kFloat8E5m2;
    if (dtype == Dtype::kBool || (hasInfinity && !std::isfinite(a.Real())) ||
        (IsFloat8(dtype) && std::isnan(a.Real()))) {
        return true;
    }
    const bool mayWrap = dtype == Dtype::kUint8 && !a.IsFloat();
    return (mayWrap ? -Highest(dtype) : Lowest(dtype)) <= a && a <= Highest(dtype);
}

Number Highest(Dtype dtype)
{
    switch (dtype) {
        case Dtype::kBool:
            return 1;
        case Dtype::kUint8:
            return 255;
        case Dtype::kFloat8E4m3fn:
            return 448.0;
        case Dtype::kFloat8E5m2:
            return 57344.0;
        case Dtype::kFloat16:
            return 65504.0;
        case Dtype::kBfloat16:
            return 0x1.fep127;
        case Dtype::kFloat64:
            return 0x1.fffffffffffffp1023;
        default:
            return IsFloating(dtype) ? 0x1.fffffep127
                                     : InInt64(~uint64_t{0} >> (65 - 8 * ElementBytes(dtype)));
    }
}

Number Lowest(Dtype dtype)
{
    return dtype <= Dtype::kUint8 ? 0 : dtype >= Dtype::kFloat16 ? -Highest(dtype) : -Highest(dtype) - 1;
}

Number Epsilon(Dtype dtype)
{
    return dtype == Dtype::kFloat16    ? 0x1p-10
           : dtype == Dtype::kBfloat16 ? 0x1p-7
           : dtype == Dtype::kFloat64  ? 0x1p-52
                                       : 0x1p-23;
}

Number SmallestNormal(Dtype dtype)
{
    return dtype == Dtype::kFloat16 ? 0x1p-14 : dtype == Dtype::kFloat64 ? 0x1p-1022 : 0x1p-126;
}

}  // namespace opgen
