// Conversions between float and the two 16-bit formats, ties to even. No branches, so that loops vectorise.
#pragma once

#include <cstdint>

#if defined(__has_builtin)
#if __has_builtin(__builtin_bit_cast)
#define OPGEN_SIM_HAS_BIT_CAST
#endif
#endif

namespace opgen_sim {

template <typename To, typename From>
constexpr To BitCast(const From& from)
{
#ifdef OPGEN_SIM_HAS_BIT_CAST
    return __builtin_bit_cast(To, from);
#else
    To to{};
    __builtin_memcpy(&to, &from, sizeof(To));
    return to;
#endif
}

constexpr float HalfBitsToFloat(uint16_t bits)
{
    const uint32_t sign = uint32_t(bits & 0x8000) << 16;
    const int32_t magnitude = bits & 0x7FFF;
    const uint32_t shifted = uint32_t(magnitude) << 13;
    const uint32_t subnormal = BitCast<uint32_t>(float(magnitude) * 0x1p-24f);
    const uint32_t normal = shifted + (magnitude >= 0x7C00 ? 224u << 23 : 112u << 23);
    return BitCast<float>(sign | (magnitude < 0x400 ? subnormal : normal));
}

constexpr uint16_t FloatToHalfBits(float value)
{
    const uint32_t bits = BitCast<uint32_t>(value);
    const int32_t magnitude = bits & 0x7FFFFFFF;
    const int32_t finite = magnitude < 0x47800000 ? magnitude : 0x47800000;
    // Adding 0.5 leaves a float whose last place is that of a subnormal half.
    const int32_t subnormal = BitCast<int32_t>(BitCast<float>(finite) + 0.5f) - 0x3F000000;
    const int32_t normal = (finite - (112 << 23) + 0xFFF + ((finite >> 13) & 1)) >> 13;
    const int32_t rounded = magnitude < 0x38800000 ? subnormal : normal;
    return uint16_t(((bits >> 16) & 0x8000) | (magnitude > 0x7F800000 ? 0x7E00 : rounded));
}

constexpr float Bfloat16BitsToFloat(uint16_t bits)
{
    return BitCast<float>(uint32_t(bits) << 16);
}

constexpr uint16_t FloatToBfloat16Bits(float value)
{
    const uint32_t bits = BitCast<uint32_t>(value);
    const bool is_nan = int32_t(bits & 0x7FFFFFFF) > 0x7F800000;
    return uint16_t((is_nan ? bits | 0x400000 : bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

// Reads are inlined, so that those of SIMT code are instrumented whichever copy the linker keeps.
struct Half {
    Half() = default;
    constexpr Half(float value) : bits(FloatToHalfBits(value)) {}
    [[gnu::always_inline]] constexpr operator float() const { return HalfBitsToFloat(bits); }
    uint16_t bits;
};

struct Bfloat16 {
    Bfloat16() = default;
    constexpr Bfloat16(float value) : bits(FloatToBfloat16Bits(value)) {}
    [[gnu::always_inline]] constexpr operator float() const { return Bfloat16BitsToFloat(bits); }
    uint16_t bits;
};

}  // namespace opgen_sim
