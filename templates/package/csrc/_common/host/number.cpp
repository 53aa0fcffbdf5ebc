#include "_common/tiling/number.h"

#include <algorithm>
#include <limits>

#include "_common/tiling/promotion.h"

namespace opgen {
namespace {

bool EitherIsFloat(Number a, Number b) { return a.IsFloat() || b.IsFloat(); }
uint64_t Bits(Number a) { return static_cast<uint64_t>(a.Integer()); }
Number Wrapped(uint64_t bits) { return static_cast<int64_t>(bits); }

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
    return EitherIsFloat(a, b) ? a.Real() + b.Real() : Wrapped(Bits(a) + Bits(b));
}
Number operator-(Number a, Number b)
{
    return EitherIsFloat(a, b) ? a.Real() - b.Real() : Wrapped(Bits(a) - Bits(b));
}
Number operator*(Number a, Number b)
{
    return EitherIsFloat(a, b) ? a.Real() * b.Real() : Wrapped(Bits(a) * Bits(b));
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
    if (base.IsFloat()) {
        return std::pow(base.Real(), exponent.Real());
    }
    Number result = 1;
    for (int64_t rest = exponent.Integer(); rest > 0; rest >>= 1, base = base * base) {
        result = rest & 1 ? result * base : result;
    }
    return result;
}

Number ShiftedLeft(Number a, Number amount)
{
    return Bits(amount) < 64 ? Wrapped(Bits(a) << Bits(amount)) : 0;
}
Number ShiftedRight(Number a, Number amount) { return a.Integer() >> std::min<uint64_t>(Bits(amount), 63); }

bool operator==(Number a, Number b)
{
    return EitherIsFloat(a, b) ? a.Real() == b.Real() : Bits(a) == Bits(b);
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

Number Highest(Dtype dtype)
{
    switch (dtype) {
        case Dtype::kBool:
            return 1;
        case Dtype::kUint8:
            return 255;
        case Dtype::kFloat16:
            return 65504.0;
        case Dtype::kBfloat16:
            return 0x1.fep127;
        case Dtype::kFloat64:
            return 0x1.fffffffffffffp1023;
        default:
            return IsFloating(dtype) ? 0x1.fffffep127
                                     : Wrapped(~uint64_t{0} >> (65 - 8 * ElementBytes(dtype)));
    }
}

Number Lowest(Dtype dtype)
{
    return dtype <= Dtype::kUint8 ? 0 : IsFloating(dtype) ? -Highest(dtype) : -Highest(dtype) - 1;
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
