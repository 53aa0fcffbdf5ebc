// Div, Exp and Ln, on a chip that would flush their subnormal operands and results to zero.
#pragma once

#include "_common/kernel/basics.h"

namespace opgen {

#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
constexpr AscendC::DivConfig kDivConfig{AscendC::DivAlgo::PRECISION_1ULP_FTZ_FALSE};
constexpr AscendC::ExpConfig kExpConfig{AscendC::ExpAlgo::PRECISION_1ULP_FTZ_FALSE};
constexpr AscendC::LnConfig kLnConfig{AscendC::LnAlgo::PRECISION_1ULP_FTZ_FALSE};

__aicore__ inline void Div(const Floats& dst, const Floats& a, const Floats& b, uint32_t count)
{
    AscendC::Div<float, kDivConfig>(dst, a, b, count);
}

__aicore__ inline void Exp(const Floats& dst, const Floats& src, uint32_t count)
{
    AscendC::Exp<float, kExpConfig>(dst, src, count);
}

__aicore__ inline void Ln(const Floats& dst, const Floats& src, uint32_t count)
{
    AscendC::Ln<float, kLnConfig>(dst, src, count);
}
#else
// The host pass reads device functions too, and has no such types.
using AscendC::Div;
using AscendC::Exp;
using AscendC::Ln;
#endif

}  // namespace opgen
