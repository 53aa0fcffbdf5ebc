// Cast and Truncate on registers, with what each pair of types asks of a CastTrait.
#pragma once

#include "opgen_sim/ascendc/cast.h"
#include "opgen_sim/reg/types.h"

namespace opgen_sim::casts {

struct RegisterPairs {
    dtypes::Set from;
    dtypes::Set to;
    unsigned roundings;  // 0: the conversion is exact, and the trait's mode is not looked at
    bool can_overflow;
};

constexpr RegisterPairs kRegisterTable[] = {
    {kOf<float>, kOf<half>, kFive | kOdd, true},
    {kOf<float>, kOf<bfloat16_t, int16_t, int32_t, int64_t>, kFive, true},
    {kOf<float>, dtypes::kFloat8s, 1u << unsigned(AscendC::RoundMode::CAST_RINT), true},
    {dtypes::kFloat8s, kOf<float>, 0, false},
    {kOf<half>, kOf<int8_t, uint8_t, int16_t>, kFive, true},
    {kOf<half>, kOf<int32_t, bfloat16_t>, kFive, false},
    {kOf<bfloat16_t>, kOf<int32_t, half>, kFive, true},
    {kOf<half, bfloat16_t, int16_t>, kOf<float>, 0, false},
    {kOf<int8_t, uint8_t>, kOf<half>, 0, false},
    {kOf<int16_t>, kOf<half>, kFive, false},
    {kOf<int32_t, int64_t>, kOf<float>, kFive, false},
    {kOf<int8_t>, kOf<int16_t, int32_t>, 0, false},
    {kOf<uint8_t>, kOf<uint16_t, uint32_t>, 0, false},
    {kOf<int16_t>, kOf<int32_t, uint32_t>, 0, false},
    {kOf<uint16_t>, kOf<uint32_t>, 0, false},
    {kOf<int32_t>, kOf<int64_t>, 0, false},
    {kOf<int16_t, uint16_t>, kOf<uint8_t>, 0, true},
    {kOf<int32_t, uint32_t>, kOf<uint8_t, int16_t, uint16_t>, 0, true},
    {kOf<int64_t>, kOf<int32_t>, 0, true},
};

constexpr RegisterPairs FindRegisterPair(dtypes::Set to, dtypes::Set from)
{
    for (const RegisterPairs& pairs : kRegisterTable) {
        if ((pairs.from & from) != 0 && (pairs.to & to) != 0) {
            return pairs;
        }
    }
    return {};
}

constexpr bool Allows(unsigned roundings, AscendC::RoundMode mode)
{
    return unsigned(mode) < 8 && (roundings >> unsigned(mode) & 1) != 0;
}

}  // namespace opgen_sim::casts

namespace AscendC::Reg {

enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };

struct CastTrait {
    RegLayout layoutMode = RegLayout::UNKNOWN;
    SatMode satMode = SatMode::UNKNOWN;
    MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
    RoundMode roundMode = RoundMode::UNKNOWN;
};
inline constexpr CastTrait castTrait = {};

template <typename T = DefaultType, typename U = DefaultType, const CastTrait& trait = castTrait, typename S,
          typename V>
void Cast(S& dst, V& src, MaskReg& mask, OPGEN_SIM_SITE)
{
    namespace casts = opgen_sim::casts;
    using To = typename S::ActualT;
    using From = typename V::ActualT;
    constexpr casts::RegisterPairs pair = casts::FindRegisterPair(casts::kOf<To>, casts::kOf<From>);
    constexpr int to_width = sizeof(To) / S::REG_NUM, from_width = sizeof(From) / V::REG_NUM;
    constexpr int slots = to_width > from_width ? to_width / from_width : from_width / to_width;
    OPGEN_SIM_REQUIRE_REGISTER(Cast, T, S, reg::kCast);
    OPGEN_SIM_REQUIRE_REGISTER(Cast, U, V, reg::kCast);
    OPGEN_SIM_REQUIRE_MERGE_MODE(Cast, trait.mrgMode, false);
    static_assert(pair.from != 0,
                  "[dtype] Cast has no such pair of types on registers: go through float or half");
    static_assert(pair.roundings == 0 || casts::Allows(pair.roundings, trait.roundMode),
                  "[cast-mode] Cast does not take this RoundMode for this pair of types");
    static_assert(!pair.can_overflow || trait.satMode != SatMode::UNKNOWN,
                  "[cast-mode] this Cast can overflow, so its SatMode is SAT or NO_SAT");
    static_assert(slots == 1 || unsigned(trait.layoutMode) < slots,
                  "[cast-mode] Cast does not take this RegLayout for this pair of types");
    constexpr auto rounding =
        opgen_sim::Rounding(pair.roundings == 0 ? RoundMode::CAST_NONE : trait.roundMode);
    constexpr opgen_sim::Conversion conversion = {S::kLayout, V::kLayout, rounding,
                                                  uint8_t(slots == 1 ? 0 : int(trait.layoutMode)),
                                                  pair.can_overflow, trait.satMode == SatMode::SAT};
    opgen_sim::ConvertRegister(conversion, dst.reg, src.reg, mask.reg, {"Cast", site});
}

template <typename T = DefaultType, RoundMode rounding = RoundMode::CAST_NONE,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>
void Truncate(U& dst, U& src, MaskReg& mask, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_REGISTER(Truncate, T, U, reg::kAllFloats);
    OPGEN_SIM_REQUIRE_MERGE_MODE(Truncate, mode, false);
    static_assert(opgen_sim::casts::Allows(opgen_sim::casts::kFive, rounding),
                  "[cast-mode] Truncate takes RINT, FLOOR, CEIL, ROUND or TRUNC");
    opgen_sim::RoundRegister(U::kLayout.type, opgen_sim::Rounding(rounding), dst.reg, src.reg, mask.reg,
                             {"Truncate", site});
}

}  // namespace AscendC::Reg
