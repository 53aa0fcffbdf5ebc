// Div, Sqrt, Exp and the logarithms. Their mode is a MaskMergeMode, or the address of a struct with an
// algorithm.
#pragma once

#include "opgen_sim/reg/types.h"

namespace AscendC {

enum class LogAlgo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class Log2Algo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class Log10Algo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };

}  // namespace AscendC

namespace opgen_sim {

template <typename Settings>
constexpr Settings SettingsOf(AscendC::Reg::MaskMergeMode mode)
{
    return {mode};
}

template <typename Settings>
constexpr Settings SettingsOf(const Settings* settings)
{
    return *settings;
}

}  // namespace opgen_sim

namespace AscendC::Reg {

struct DivSpecificMode {
    MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
    bool precisionMode = false;
    DivAlgo algo = DivAlgo::INTRINSIC;
};

template <typename T = DefaultType, auto mode = MaskMergeMode::ZEROING, typename U>
void Div(U& dst, U& src0, U& src1, MaskReg& mask, OPGEN_SIM_SITE)
{
    constexpr DivSpecificMode settings = opgen_sim::SettingsOf<DivSpecificMode>(mode);
    constexpr opgen_sim::Precision by_algorithm = opgen_sim::PrecisionOf(settings.algo);
    constexpr opgen_sim::Precision precision = {by_algorithm.keeps_subnormals,
                                                by_algorithm.exact || settings.precisionMode};
    OPGEN_SIM_REQUIRE_REGISTER(Div, T, U, reg::kDiv);
    OPGEN_SIM_REQUIRE_MERGE_MODE(Div, settings.mrgMode, false);
    static_assert(!precision.exact || std::is_same_v<typename U::ActualT, float>,
                  "[dtype] the exact algorithms take only float");
    static_assert(settings.precisionMode || settings.algo <= DivAlgo::PRECISION_1ULP_FTZ_TRUE ||
                      SupportType<T, half, float>(),
                  "[dtype] this algorithm of Div takes a float type, named as in Div<float, &mode>");
    opgen_sim::ComputeRegister({opgen_sim::RegisterOp::kDiv, U::kLayout, false, precision}, dst.reg, src0.reg,
                               src1.reg, mask.reg, {"Div", site});
}

struct SqrtSpecificMode {
    MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
    bool precisionMode = false;
    SqrtAlgo algo = SqrtAlgo::INTRINSIC;
};

template <typename T = DefaultType, auto mode = MaskMergeMode::ZEROING, typename U>
void Sqrt(U& dst, U& src, MaskReg& mask, OPGEN_SIM_SITE)
{
    constexpr SqrtSpecificMode settings = opgen_sim::SettingsOf<SqrtSpecificMode>(mode);
    constexpr opgen_sim::Precision by_algorithm = opgen_sim::PrecisionOf(settings.algo);
    constexpr opgen_sim::Precision precision = {by_algorithm.keeps_subnormals,
                                                by_algorithm.exact || settings.precisionMode};
    OPGEN_SIM_REQUIRE_REGISTER(Sqrt, T, U, kFloats);
    OPGEN_SIM_REQUIRE_MERGE_MODE(Sqrt, settings.mrgMode, false);
    static_assert(!precision.exact || std::is_same_v<T, float>,
                  "[dtype] the exact algorithm of Sqrt takes only float, named as in Sqrt<float, &mode>");
    opgen_sim::ComputeRegister({opgen_sim::RegisterOp::kSqrt, U::kLayout, false, precision}, dst.reg, src.reg,
                               nullptr, mask.reg, {"Sqrt", site});
}

#define OPGEN_SIM_INEXACT(Name, op)                                                                          \
    struct Name##SpecificMode {                                                                              \
        MaskMergeMode mrgMode = MaskMergeMode::ZEROING;                                                      \
        Name##Algo algo = Name##Algo::INTRINSIC;                                                             \
    };                                                                                                       \
    template <typename T = DefaultType, auto mode = MaskMergeMode::ZEROING, typename U>                      \
    void Name(U& dst, U& src, MaskReg& mask, OPGEN_SIM_SITE)                                                 \
    {                                                                                                        \
        constexpr Name##SpecificMode settings = opgen_sim::SettingsOf<Name##SpecificMode>(mode);             \
        constexpr opgen_sim::Precision precision = opgen_sim::PrecisionOf(settings.algo);                    \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, kFloats);                                                     \
        OPGEN_SIM_REQUIRE_MERGE_MODE(Name, settings.mrgMode, false);                                         \
        opgen_sim::ComputeRegister({opgen_sim::RegisterOp::op, U::kLayout, false, precision}, dst.reg,       \
                                   src.reg, nullptr, mask.reg, {#Name, site});                               \
    }

OPGEN_SIM_INEXACT(Exp, kExp)
OPGEN_SIM_INEXACT(Ln, kLn)
OPGEN_SIM_INEXACT(Log, kLn)
OPGEN_SIM_INEXACT(Log2, kLog2)
OPGEN_SIM_INEXACT(Log10, kLog10)

}  // namespace AscendC::Reg

#undef OPGEN_SIM_INEXACT
