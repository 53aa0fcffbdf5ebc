#include "lane_math.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "../chip/chip.h"

namespace opgen_sim {
namespace {

template <typename T, typename Function>
void Map(uint8_t* __restrict out, const uint8_t* __restrict a, int64_t count, Function function)
{
    for (int64_t i = 0; i < count; ++i) {
        SetLane<T>(out, i, T(function(LaneAt<T>(a, i))));
    }
}

template <typename T, typename Function>
void Zip(uint8_t* __restrict out, const uint8_t* __restrict a, const uint8_t* __restrict b, int64_t count,
         Function function)
{
    for (int64_t i = 0; i < count; ++i) {
        SetLane<T>(out, i, T(function(LaneAt<T>(a, i), LaneAt<T>(b, i))));
    }
}

// On 2201 Reciprocal and Rsqrt are estimates. The vendor gives no formula; a table of 8 bits, looked up at
// the middle of each interval, gives the values in its examples, such as 0.998 for an input of 1.
float EstimateReciprocal(float x)
{
    if (!std::isfinite(x) || x == 0) {
        return 1 / x;
    }
    int exponent = 0;
    const double middle = (std::floor(std::frexp(std::fabs(double(x)), &exponent) * 512) + 0.5) / 512;
    return std::copysign(float(std::ldexp(std::floor(256 / middle + 0.5) / 256, -exponent)), x);
}

float EstimateRsqrt(float x)
{
    if (!std::isfinite(x) || x <= 0) {
        return 1 / std::sqrt(x);
    }
    int exponent = 0;
    double middle = (std::floor(std::frexp(double(x), &exponent) * 256) + 0.5) / 256;
    if (exponent % 2 != 0) {
        middle /= 2;
        ++exponent;
    }
    return float(std::ldexp(std::floor(256 / std::sqrt(middle) + 0.5) / 256, -exponent / 2));
}

void ComputeFloats(VectorOp op, uint8_t* out, const LaneInputs& in, int64_t count)
{
    const auto map = [&](auto function) { Map<float>(out, in.a, count, function); };
    const auto zip = [&](auto function) { Zip<float>(out, in.a, in.b, count, function); };
    switch (op) {
        case VectorOp::kAbs: return map([](float a) { return std::fabs(a); });
        case VectorOp::kNeg: return map([](float a) { return -a; });
        case VectorOp::kRelu: return map([](float a) { return FloatMax(a, 0.0f); });
        // Through double, so that results are correctly rounded and do not depend on the host's libm.
        case VectorOp::kExp: return map([](float a) { return float(std::exp(double(a))); });
        case VectorOp::kLn: return map([](float a) { return float(std::log(double(a))); });
        case VectorOp::kLog2: return map([](float a) { return float(std::log2(double(a))); });
        case VectorOp::kLog10: return map([](float a) { return float(std::log10(double(a))); });
        case VectorOp::kSqrt: return map([](float a) { return std::sqrt(a); });
        case VectorOp::kRsqrt:
            return Is2201() ? map(EstimateRsqrt) : map([](float a) { return 1 / std::sqrt(a); });
        case VectorOp::kReciprocal:
            return Is2201() ? map(EstimateReciprocal) : map([](float a) { return 1 / a; });
        case VectorOp::kAdd: return zip([](float a, float b) { return a + b; });
        case VectorOp::kSub: return zip([](float a, float b) { return a - b; });
        case VectorOp::kMul: return zip([](float a, float b) { return a * b; });
        case VectorOp::kDiv: return zip([](float a, float b) { return a / b; });
        case VectorOp::kMax: return zip([](float a, float b) { return FloatMax(a, b); });
        case VectorOp::kMin: return zip([](float a, float b) { return FloatMin(a, b); });
        case VectorOp::kLeakyRelu:
            return zip([](float a, float slope) { return std::signbit(a) ? a * slope : a; });
        default: return;
    }
}

// float has over twice the digits of either 16-bit format, so rounding twice changes no basic operation.
void ComputeThroughFloat(VectorOp op, DType type, uint8_t* out, const LaneInputs& in, int64_t count)
{
    constexpr int64_t kBatch = 1024;
    alignas(64) uint8_t wide[3][kBatch * sizeof(float)];
    const uint8_t* inputs[] = {in.a, in.b};
    for (int64_t done = 0; done < count; done += kBatch) {
        const int64_t batch = std::min(kBatch, count - done);
        for (int i = 0; i < 2 && inputs[i] != nullptr; ++i) {
            ConvertLanes(DType::kFloat, type, Rounding::kNone, wide[i], inputs[i] + 2 * done, batch);
        }
        ComputeFloats(op, wide[2], {wide[0], wide[1]}, batch);
        ConvertLanes(type, DType::kFloat, Rounding::kRint, out + 2 * done, wide[2], batch);
    }
}

template <typename T>
void ComputeIntegers(VectorOp op, uint8_t* out, const LaneInputs& in, int64_t count)
{
    using Wrapping = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
    constexpr Wrapping kBits = 8 * sizeof(T);
    constexpr Wrapping kSign = std::is_signed_v<T> ? Wrapping(1) << (kBits - 1) : 0;
    const auto map = [&](auto function) { Map<T>(out, in.a, count, function); };
    const auto zip = [&](auto function) { Zip<T>(out, in.a, in.b, count, function); };
    const Wrapping shift = in.b != nullptr ? Wrapping(LaneAt<T>(in.b, 0)) : 0;  // the same in every lane
    switch (op) {
        case VectorOp::kAbs: return map([](T a) { return (a & kSign) != 0 ? -Wrapping(a) : Wrapping(a); });
        case VectorOp::kNeg: return map([](T a) { return -Wrapping(a); });
        case VectorOp::kRelu: return map([](T a) { return std::max(a, T(0)); });
        case VectorOp::kAdd: return zip([](T a, T b) { return Wrapping(a) + Wrapping(b); });
        case VectorOp::kSub: return zip([](T a, T b) { return Wrapping(a) - Wrapping(b); });
        case VectorOp::kMul: return zip([](T a, T b) { return Wrapping(a) * Wrapping(b); });
        case VectorOp::kMax: return zip([](T a, T b) { return std::max(a, b); });
        case VectorOp::kMin: return zip([](T a, T b) { return std::min(a, b); });
        case VectorOp::kDiv:  // guarded against the two divisions that trap on the host
            return zip([](T a, T b) {
                return b == 0 ? T(-1) : kSign != 0 && b == T(-1) ? T(-Wrapping(a)) : T(a / b);
            });
        case VectorOp::kShiftLeft:  // a signed shift keeps the sign bit where it is
            if (shift >= kBits) {
                return map([keep = Is2201() ? kSign : 0](T a) { return a & keep; });
            }
            return map([shift](T a) { return (Wrapping(a) << shift & ~kSign) | (a & kSign); });
        case VectorOp::kShiftRight:
            if (shift >= kBits) {
                return map([](T a) { return (a & kSign) != 0 ? T(-1) : T(0); });
            }
            return map([shift](T a) { return a >> shift; });
        default: return;
    }
}

template <typename T>
void CompareAs(Comparison mode, uint8_t* __restrict flags, const uint8_t* a, const uint8_t* b,
                   int64_t count)
{
    using Value = std::conditional_t<std::is_class_v<T>, float, T>;
    const auto test = [&](const uint8_t* left, const uint8_t* right, auto holds) {
        for (int64_t i = 0; i < count; ++i) {
            flags[i] = holds(Value(LaneAt<T>(left, i)), Value(LaneAt<T>(right, i)));
        }
    };
    if (mode == Comparison::kGt || mode == Comparison::kGe) {
        std::swap(a, b);
    }
    switch (mode) {
        case Comparison::kLt:
        case Comparison::kGt: return test(a, b, [](Value x, Value y) { return x < y; });
        case Comparison::kLe:
        case Comparison::kGe: return test(a, b, [](Value x, Value y) { return x <= y; });
        case Comparison::kEq: return test(a, b, [](Value x, Value y) { return x == y; });
        // Unlike IEEE 754, NE is false beside a NaN. That changed with 3510.
        case Comparison::kNe:
            return Is2201() ? test(a, b, [](Value x, Value y) { return (x < y) | (x > y); })
                            : test(a, b, [](Value x, Value y) { return x != y; });
    }
}

// Up or down by a hash of the value, so that equal inputs still give equal results. Zero, infinity and NaN
// stay, and no value becomes one of them.
template <typename Bits>
void MoveByOneUlp(uint8_t* lanes, int64_t count, Bits infinity)
{
    for (int64_t i = 0; i < count; ++i) {
        const Bits bits = LaneAt<Bits>(lanes, i), magnitude = Bits(bits << 1) >> 1;
        const bool up = magnitude == 1 || (magnitude != infinity - 1 && (bits * 0x9E3779B1u >> 31) != 0);
        SetLane<Bits>(lanes, i, magnitude == 0 || magnitude >= infinity ? bits : up ? bits + 1 : bits - 1);
    }
}

template <typename Bits>
void FlushSubnormals(uint8_t* out, const uint8_t* in, int64_t count, Bits infinity)
{
    constexpr Bits kSign = Bits(1) << (8 * sizeof(Bits) - 1);
    for (int64_t i = 0; i < count; ++i) {
        const Bits bits = LaneAt<Bits>(in, i);
        SetLane<Bits>(out, i, (bits & infinity) == 0 ? bits & kSign : bits);
    }
}

// The vendor's page says that the exact algorithm gives 0 above this value.
void LoseLargestRoots(uint8_t* roots, const uint8_t* squares, int64_t count)
{
    for (int64_t i = 0; i < count; ++i) {
        const float square = LaneAt<float>(squares, i);
        const bool lost = square > 85070596800837026223494223584045301760.0 && std::isfinite(square);
        SetLane(roots, i, lost ? 0.0f : LaneAt<float>(roots, i));
    }
}

// The vendor's routines scale up the operands below the largest subnormal, so that one is still flushed.
void MissLargestSubnormal(VectorOp op, uint8_t* out, const LaneInputs& in, int64_t count)
{
    constexpr float kMissed = 0x0.fffffep-126f;
    for (int64_t i = 0; i < count; ++i) {
        const float a = LaneAt<float>(in.a, i);
        if (op == VectorOp::kLn && a == kMissed) {
            SetLane(out, i, -INFINITY);
        } else if (op == VectorOp::kDiv) {
            const float b = LaneAt<float>(in.b, i);
            if ((a == 0 && std::abs(b) == kMissed) || (b == 0 && std::abs(a) == kMissed)) {
                SetLane(out, i, NAN);
            }
        }
    }
}

}  // namespace

void ComputeLanes(VectorOp op, DType type, uint8_t* out, const LaneInputs& in, int64_t count)
{
    const int64_t bytes = count * SizeOf(type);
    switch (op) {
        case VectorOp::kCopy: return void(std::memcpy(out, in.a, bytes));
        case VectorOp::kNot: return Map<uint8_t>(out, in.a, bytes, [](uint8_t a) { return ~a; });
        case VectorOp::kAnd:
            return Zip<uint8_t>(out, in.a, in.b, bytes, [](uint8_t a, uint8_t b) { return a & b; });
        case VectorOp::kOr:
            return Zip<uint8_t>(out, in.a, in.b, bytes, [](uint8_t a, uint8_t b) { return a | b; });
        case VectorOp::kXor:
            return Zip<uint8_t>(out, in.a, in.b, bytes, [](uint8_t a, uint8_t b) { return a ^ b; });
        default: break;
    }
    WithType(type, [&](auto zero) {
        using T = decltype(zero);
        if constexpr (std::is_integral_v<T>) {
            ComputeIntegers<T>(op, out, in, count);
        } else if constexpr (sizeof(T) == 2) {
            ComputeThroughFloat(op, type, out, in, count);
        } else if constexpr (sizeof(T) == 4) {
            ComputeFloats(op, out, in, count);
        }
    });
}

void ComputeInexact(VectorOp op, DType type, uint8_t* out, LaneInputs in, int64_t count,
                    const std::array<uint8_t*, 2>& spares)
{
    const auto flush = [&](uint8_t* to, const uint8_t* from) {
        type == DType::kHalf ? FlushSubnormals<uint16_t>(to, from, count, 0x7C00)
                             : FlushSubnormals<uint32_t>(to, from, count, 0x7F800000);
        return to;
    };
    const bool flushes = !Is2201() && !in.precision.keeps_subnormals;
    if (flushes) {
        in.a = flush(spares[0], in.a);
        in.b = in.b != nullptr ? flush(spares[1], in.b) : nullptr;
    }
    ComputeLanes(op, type, out, in, count);
    if (op == VectorOp::kSqrt && in.precision.exact) {
        LoseLargestRoots(out, in.a, count);
    }
    if (!Is2201() && in.precision.keeps_subnormals && type != DType::kHalf) {
        MissLargestSubnormal(op, out, in, count);
    }
    if (Perturbs() && !in.precision.exact) {
        type == DType::kHalf ? MoveByOneUlp<uint16_t>(out, count, 0x7C00)
                             : MoveByOneUlp<uint32_t>(out, count, 0x7F800000);
    }
    if (flushes) {
        flush(out, out);
    }
}

void TrackLogic(VectorOp op, DType type, uint8_t* out, const LaneInputs& in, const LaneInputs& poison,
                int64_t count)
{
    const int64_t bytes = count * SizeOf(type);
    if (op == VectorOp::kCopy || op == VectorOp::kNot) {
        return void(std::memcpy(out, poison.a, bytes));
    }
    if (op == VectorOp::kShiftLeft || op == VectorOp::kShiftRight) {
        return ComputeLanes(op, type, out, {poison.a, in.b}, count);
    }
    const uint8_t flip = op == VectorOp::kOr ? 0xFF : 0;  // a defined 0 decides And, and a defined 1 Or
    const uint8_t always = op == VectorOp::kXor ? 0xFF : 0;
    for (int64_t i = 0; i < bytes; ++i) {
        const uint8_t in_a = poison.a != nullptr ? poison.a[i] : 0,
                      in_b = poison.b != nullptr ? poison.b[i] : 0;
        out[i] = (in_a & in_b) | (in_a & ((in.b[i] ^ flip) | always)) | (in_b & ((in.a[i] ^ flip) | always));
    }
}

void CompareValues(Comparison mode, DType type, uint8_t* flags, const uint8_t* a, const uint8_t* b,
                   int64_t count)
{
    WithType(type, [&](auto zero) { CompareAs<decltype(zero)>(mode, flags, a, b, count); });
}

void SaturateLanes(DType type, uint8_t* lanes, int64_t count)
{
    if (type != DType::kHalf && type != DType::kBfloat16) {
        return;
    }
    const uint16_t infinity = type == DType::kHalf ? 0x7C00 : 0x7F80;
    for (int64_t i = 0; i < count; ++i) {
        const uint16_t bits = LaneAt<uint16_t>(lanes, i), magnitude = bits & 0x7FFF;
        SetLane<uint16_t>(lanes, i, magnitude > infinity ? 0 : bits - (magnitude == infinity));
    }
}

long double LoadLane(DType type, const uint8_t* lanes, int64_t index)
{
    long double value = 0;
    WithType(type, [&](auto zero) { value = LaneAt<decltype(zero)>(lanes, index); });
    return value;
}

void MultiplyAdd(DType type, uint8_t* out, const uint8_t* a, const uint8_t* b, const uint8_t* c,
                 int64_t count)
{
    alignas(8) uint8_t between[sizeof(double)];
    for (int64_t i = 0, at = 0; i < count; ++i, at += SizeOf(type)) {
        if (type == DType::kFloat) {
            SetLane(out, i, std::fma(LaneAt<float>(a, i), LaneAt<float>(b, i), LaneAt<float>(c, i)));
        } else if (type >= DType::kHalf) {
            SetLane(between, 0, double(LoadLane(type, a, i) * LoadLane(type, b, i) + LoadLane(type, c, i)));
            ConvertLanes(type, DType::kDouble, Rounding::kRint, out + at, between, 1);
        } else {
            ComputeLanes(VectorOp::kMul, type, between, {a + at, b + at}, 1);
            ComputeLanes(VectorOp::kAdd, type, out + at, {between, c + at}, 1);
        }
    }
}

}  // namespace opgen_sim
