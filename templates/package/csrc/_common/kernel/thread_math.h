// The basic instructions in one SIMT thread, with the same results as in a vector lane.
// Only the device pass may include this.
#pragma once

#include "_common/kernel/bits.h"
#include "_common/tiling/dtype.h"
#include "simt_api/asc_fp16.h"
#include "simt_api/asc_simt.h"

// Formulas count on each step being rounded.
#ifdef __clang__
#pragma clang fp contract(off)
#endif

namespace opgen::simt {

constexpr float kSmallestNormal = 0x1p-126f;
constexpr float kHalfOverflow = 65520.0f;
constexpr uint32_t kSignBit = 0x80000000;

__simt_callee__ inline int32_t Add(int32_t a, int32_t b) { return uint32_t(a) + uint32_t(b); }
__simt_callee__ inline int32_t Sub(int32_t a, int32_t b) { return uint32_t(a) - uint32_t(b); }
__simt_callee__ inline int32_t Mul(int32_t a, int32_t b) { return uint32_t(a) * uint32_t(b); }
__simt_callee__ inline int32_t ShiftLeft(int32_t a, int32_t amount) { return uint32_t(a) << amount; }
__simt_callee__ inline int32_t ShiftRightUnsigned(int32_t a, int32_t amount) { return uint32_t(a) >> amount; }
__simt_callee__ inline int32_t Max(int32_t a, int32_t b) { return a > b ? a : b; }
__simt_callee__ inline int32_t Min(int32_t a, int32_t b) { return a < b ? a : b; }

// fmaxf and fminf would drop a NaN.
__simt_callee__ inline float Max(float a, float b)
{
    return a > b || !(a == a) || (a == b && __float_as_int(b) < 0) ? a : b;
}

__simt_callee__ inline float Min(float a, float b)
{
    return a < b || !(a == a) || (a == b && __float_as_int(a) < 0) ? a : b;
}

// Division, sqrtf and expf flush subnormal operands and results, so these scale them out of that range.
__simt_callee__ inline float Div(float a, float b)
{
    if (fabsf(a) < kSmallestNormal || fabsf(b) < kSmallestNormal) {
        a *= 0x1p24f;
        b *= 0x1p24f;
    }
    const float quotient = a / b;
    return fabsf(quotient) < kSmallestNormal && fabsf(a) < 8.0f ? a * 0x1p30f / b * 0x1p-30f : quotient;
}

__simt_callee__ inline float Sqrt(float x)
{
    return x < kSmallestNormal ? sqrtf(x * 0x1p24f) * 0x1p-12f : sqrtf(x);
}

__simt_callee__ inline float Exp(float x)
{
    const float power = expf(x);
    if (power < kSmallestNormal) {
        const float root = expf(x * 0.5f);
        return root * root;
    }
    return power;
}

__simt_callee__ inline float Log(float x)
{
    return x < kSmallestNormal ? logf(x * 0x1p24f) - 16.635532f : logf(x);
}

// The library's conversions to 16 bits saturate by default, so they never get what would overflow.
__simt_callee__ inline uint16_t Bfloat16Bits(float x)
{
    const uint32_t bits = __float_as_uint(x);
    return x == x ? (bits + 0x7FFF + (bits >> 16 & 1)) >> 16 : bits >> 16 | 0x40;
}

__simt_callee__ inline float FromBfloat16Bits(uint32_t bits) { return __uint_as_float(bits << 16); }
__simt_callee__ inline bool FitsFloat16(float x) { return fabsf(x) < kHalfOverflow; }

__simt_callee__ inline float Narrow(float x, int32_t code)
{
    if (static_cast<Dtype>(code) == Dtype::kFloat16) {
        return FitsFloat16(x) ? __half2float(__float2half_rn(x)) : x * kInfinity;
    }
    return static_cast<Dtype>(code) == Dtype::kBfloat16 ? FromBfloat16Bits(Bfloat16Bits(x)) : x;
}

__simt_callee__ inline int32_t Narrow(int32_t n, int32_t code)
{
    const Dtype dtype = static_cast<Dtype>(code);
    return dtype == Dtype::kUint8   ? static_cast<uint8_t>(n)
           : dtype == Dtype::kInt8  ? static_cast<int8_t>(n)
           : dtype == Dtype::kInt16 ? static_cast<int16_t>(n)
                                    : n;
}

__simt_callee__ inline int64_t Join(int32_t low, int32_t high)
{
    return uint64_t(high) << 32 | uint32_t(low);
}
__simt_callee__ inline int32_t Word(int64_t n, int32_t word)
{
    return static_cast<int32_t>(n >> (32 * word));
}

__simt_callee__ inline int32_t IntegerPower(int32_t baseLow, int32_t baseHigh, int32_t exponentLow,
                                            int32_t exponentHigh, int32_t word)
{
    uint64_t base = Join(baseLow, baseHigh);
    // Only 1 and -1 have whole negative powers, and theirs depend on the last bit alone.
    uint64_t power = exponentHigh >= 0 || base == 1 || base + 1 == 0 ? 1 : 0;
    uint64_t exponent = exponentHigh >= 0 ? Join(exponentLow, exponentHigh) : exponentLow & 1;
    for (; exponent != 0; exponent >>= 1) {
        power *= (exponent & 1) != 0 ? base : 1;
        base *= base;
    }
    return Word(power, word);
}

__simt_callee__ inline int32_t IntegerGcd(int32_t firstLow, int32_t firstHigh, int32_t secondLow,
                                          int32_t secondHigh, int32_t word)
{
    int64_t a = Join(firstLow, firstHigh);
    int64_t b = Join(secondLow, secondHigh);
    while (a != 0) {
        const int64_t rest = b % a;
        b = a;
        a = rest;
    }
    return Word(b, word);
}

}  // namespace opgen::simt
