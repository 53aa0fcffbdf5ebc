// Making and combining masks, Compare and Select.
#pragma once

#include "opgen_sim/ascendc/compare_select.h"
#include "opgen_sim/reg/types.h"

namespace AscendC::Reg {

enum class MaskPattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF = 15 };

template <typename T, MaskPattern pattern = MaskPattern::ALL, const RegTrait& trait = RegTraitNumOne>
MaskReg CreateMask(OPGEN_SIM_SITE)
{
    constexpr int width = sizeof(T) / RegTensor<T, trait>::REG_NUM, lanes = VECTOR_REG_WIDTH / width;
    constexpr int counts[] = {lanes, 1,   2,     3,     4,         8,         16, 32,
                              64,    128, lanes, lanes, lanes / 2, lanes / 4, 0,  0};
    constexpr int count = counts[int(pattern)];
    constexpr int step = pattern == MaskPattern::M3 ? 3 : pattern == MaskPattern::M4 ? 4 : 1;
    static_assert(count <= lanes, "[mode] this MaskPattern has more lanes than a register of this type");
    MaskReg mask;
    opgen_sim::MakeMask(mask.reg, width, count, step, {"CreateMask", site});
    return mask;
}

template <typename T, const RegTrait& trait = RegTraitNumOne>
MaskReg UpdateMask(uint32_t& remaining, OPGEN_SIM_SITE)
{
    constexpr uint32_t width = sizeof(T) / RegTensor<T, trait>::REG_NUM, lanes = VECTOR_REG_WIDTH / width;
    const uint32_t count = remaining < lanes ? remaining : lanes;
    remaining -= count;
    MaskReg mask;
    opgen_sim::MakeMask(mask.reg, width, count, 1, {"UpdateMask", site});
    return mask;
}

template <typename T>
MaskReg MoveMask(OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(MoveMask, T, kMovable);
    MaskReg mask;
    opgen_sim::MaskFromVectorMask(mask.reg, sizeof(T), {"MoveMask", site});
    return mask;
}

template <typename T = DefaultType, int16_t offset, typename U>
void MaskGenWithRegTensor(MaskReg& dst, U& src, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_REGISTER(MaskGenWithRegTensor, T, U, kMovable);
    constexpr int width = sizeof(typename U::ActualT);
    static_assert(offset >= 0 && offset < 8 * width, "[mode] this offset lies outside the register");
    opgen_sim::MaskFromBits(dst.reg, width, src.reg, offset, {"MaskGenWithRegTensor", site});
}

#define OPGEN_SIM_MASK_LOGIC(Name, op)                                                                       \
    inline void Name(MaskReg& dst, MaskReg& src0, MaskReg& src1, MaskReg& mask, OPGEN_SIM_SITE)              \
    {                                                                                                        \
        opgen_sim::CombineMasks(opgen_sim::RegisterOp::op, dst.reg, src0.reg, src1.reg, mask.reg,            \
                                {#Name, site});                                                              \
    }

// Here and in the other headers, a macro that is used twice gives a call its current and its older name.
#define OPGEN_SIM_MASK_CALLS(AndName, OrName, XorName, NotName, MoveName, SelectName)                        \
    OPGEN_SIM_MASK_LOGIC(AndName, kAnd)                                                                      \
    OPGEN_SIM_MASK_LOGIC(OrName, kOr)                                                                        \
    OPGEN_SIM_MASK_LOGIC(XorName, kXor)                                                                      \
    inline void NotName(MaskReg& dst, MaskReg& src, MaskReg& mask, OPGEN_SIM_SITE)                           \
    {                                                                                                        \
        opgen_sim::CombineMasks(opgen_sim::RegisterOp::kNot, dst.reg, src.reg, nullptr, mask.reg,            \
                                {#NotName, site});                                                           \
    }                                                                                                        \
    inline void MoveName(MaskReg& dst, MaskReg& src, MaskReg& mask, OPGEN_SIM_SITE)                          \
    {                                                                                                        \
        opgen_sim::CombineMasks(opgen_sim::RegisterOp::kCopy, dst.reg, src.reg, nullptr, mask.reg,           \
                                {#MoveName, site});                                                          \
    }                                                                                                        \
    inline void MoveName(MaskReg& dst, MaskReg& src, OPGEN_SIM_SITE)                                         \
    {                                                                                                        \
        opgen_sim::CombineMasks(opgen_sim::RegisterOp::kCopy, dst.reg, src.reg, nullptr, nullptr,            \
                                {#MoveName, site});                                                          \
    }                                                                                                        \
    inline void SelectName(MaskReg& dst, MaskReg& src0, MaskReg& src1, MaskReg& mask, OPGEN_SIM_SITE)        \
    {                                                                                                        \
        opgen_sim::SelectMask(dst.reg, src0.reg, src1.reg, mask.reg, {#SelectName, site});                   \
    }

OPGEN_SIM_MASK_CALLS(And, Or, Xor, Not, Move, Select)
OPGEN_SIM_MASK_CALLS(MaskAnd, MaskOr, MaskXor, MaskNot, MaskMov, MaskSel)

template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename U>
void Compare(MaskReg& dst, U& src0, U& src1, MaskReg& mask, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_REGISTER(Compare, T, U, reg::kNumbers);
    opgen_sim::CompareRegister(opgen_sim::Comparison(mode), U::kLayout, dst.reg, src0.reg, src1.reg, 0,
                               mask.reg, {"Compare", site});
}

#define OPGEN_SIM_COMPARE_SCALAR(Name)                                                                       \
    template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename U, typename Scalar>             \
    void Name(MaskReg& dst, U& src, Scalar scalar, MaskReg& mask, OPGEN_SIM_SITE)                            \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, reg::kNumbers);                                               \
        opgen_sim::CompareRegister(opgen_sim::Comparison(mode), U::kLayout, dst.reg, src.reg, nullptr,       \
                                   opgen_sim::BitsOf<typename U::ActualT>(scalar), mask.reg, {#Name, site}); \
    }

OPGEN_SIM_COMPARE_SCALAR(Compares)
OPGEN_SIM_COMPARE_SCALAR(CompareScalar)

template <typename T = DefaultType, typename U>
void Select(U& dst, U& src0, U& src1, MaskReg& mask, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_REGISTER(Select, T, U, reg::kAny);
    opgen_sim::SelectRegister(U::kLayout, dst.reg, src0.reg, src1.reg, mask.reg, {"Select", site});
}

}  // namespace AscendC::Reg

#undef OPGEN_SIM_MASK_LOGIC
#undef OPGEN_SIM_MASK_CALLS
#undef OPGEN_SIM_COMPARE_SCALAR
