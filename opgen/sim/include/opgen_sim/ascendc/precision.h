// On dav-3510, Div, Exp, Ln and Sqrt take an algorithm as a template argument.
#pragma once

#include "opgen_sim/ascendc/arithmetic.h"

#if __NPU_ARCH__ == 3510
namespace AscendC {

enum class ExpAlgo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class LnAlgo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class DivAlgo {
    INTRINSIC, DIFF_COMPENSATION, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE,
    PRECISION_1ULP_FTZ_FALSE,
};
enum class SqrtAlgo {
    INTRINSIC, FAST_INVERSE, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE, PRECISION_1ULP_FTZ_FALSE,
};

}  // namespace AscendC

namespace opgen_sim {

template <typename Algo>
constexpr Precision PrecisionOf(Algo algo)
{
    return {algo == Algo::PRECISION_1ULP_FTZ_FALSE};
}

constexpr Precision PrecisionOf(AscendC::DivAlgo algo)
{
    using Algo = AscendC::DivAlgo;
    return {algo == Algo::PRECISION_0ULP_FTZ_FALSE || algo == Algo::PRECISION_1ULP_FTZ_FALSE,
            algo == Algo::DIFF_COMPENSATION || algo == Algo::PRECISION_0ULP_FTZ_TRUE ||
                algo == Algo::PRECISION_0ULP_FTZ_FALSE};
}

constexpr Precision PrecisionOf(AscendC::SqrtAlgo algo)
{
    using Algo = AscendC::SqrtAlgo;
    const bool exact = algo == Algo::FAST_INVERSE || algo == Algo::PRECISION_0ULP_FTZ_FALSE;
    return {exact || algo == Algo::PRECISION_1ULP_FTZ_FALSE, exact};
}

}  // namespace opgen_sim

namespace AscendC {

struct ExpConfig {
    ExpAlgo algo = ExpAlgo::INTRINSIC;
};
struct LnConfig {
    LnAlgo algo = LnAlgo::INTRINSIC;
};
struct DivConfig {
    DivAlgo algo = DivAlgo::INTRINSIC;
};
struct SqrtConfig {
    SqrtAlgo algo = SqrtAlgo::INTRINSIC;
};

#define OPGEN_SIM_RUN_CONFIGURED(Name, src0, src1, applies)                                                  \
    OPGEN_SIM_REQUIRE_DTYPE(Name, T, kFloats);                                                               \
    constexpr opgen_sim::Precision asked = opgen_sim::PrecisionOf(config.algo);                              \
    static_assert(!asked.exact || sizeof(T) == 4, "[dtype] the exact algorithms take only float");           \
    opgen_sim::Elementwise(opgen_sim::VectorOp::k##Name, opgen_sim::kDTypeOf<T>, opgen_sim::Count(count),    \
                           {dst.ref}, {src0.ref}, src1, {#Name, site},                                       \
                           {asked.keeps_subnormals && (asked.exact || applies), asked.exact})

template <typename T, const ExpConfig& config>
void Exp(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count, OPGEN_SIM_SITE)
{
    OPGEN_SIM_RUN_CONFIGURED(Exp, src, nullptr, true);
}

template <typename T, const LnConfig& config>
void Ln(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count, OPGEN_SIM_SITE)
{
    OPGEN_SIM_RUN_CONFIGURED(Ln, src, nullptr, true);
}

// The vendor's page promises subnormal roots within 1 ulp for half only.
template <typename T, const SqrtConfig& config>
void Sqrt(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count, OPGEN_SIM_SITE)
{
    OPGEN_SIM_RUN_CONFIGURED(Sqrt, src, nullptr, sizeof(T) == 2);
}

template <typename T, const DivConfig& config>
void Div(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, int32_t count,
         OPGEN_SIM_SITE)
{
    const opgen_sim::Operand second{src1.ref};
    OPGEN_SIM_RUN_CONFIGURED(Div, src0, &second, true);
}

}  // namespace AscendC
#endif
