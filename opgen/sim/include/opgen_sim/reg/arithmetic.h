// Arithmetic, logic and fills on registers.
#pragma once

#include "opgen_sim/reg/types.h"

namespace AscendC::Reg {

#define OPGEN_SIM_OPERATION(op) {opgen_sim::RegisterOp::op, U::kLayout, mode == MaskMergeMode::MERGING}

#define OPGEN_SIM_UNARY(Name, op, set)                                                                       \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>             \
    void Name(U& dst, U& src, MaskReg& mask, OPGEN_SIM_SITE)                                                 \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, set);                                                         \
        OPGEN_SIM_REQUIRE_MERGE_MODE(Name, mode, false);                                                     \
        opgen_sim::ComputeRegister(OPGEN_SIM_OPERATION(op), dst.reg, src.reg, nullptr, mask.reg,             \
                                   {#Name, site});                                                           \
    }

#define OPGEN_SIM_BINARY(Name, op, set, may_merge)                                                           \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>             \
    void Name(U& dst, U& src0, U& src1, MaskReg& mask, OPGEN_SIM_SITE)                                       \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, set);                                                         \
        OPGEN_SIM_REQUIRE_MERGE_MODE(Name, mode, may_merge);                                                 \
        opgen_sim::ComputeRegister(OPGEN_SIM_OPERATION(op), dst.reg, src0.reg, src1.reg, mask.reg,           \
                                   {#Name, site});                                                           \
    }

#define OPGEN_SIM_WITH_SCALAR(Name, op, set, Converted)                                                      \
    template <typename T = DefaultType, typename Scalar, MaskMergeMode mode = MaskMergeMode::ZEROING,        \
              typename U>                                                                                    \
    void Name(U& dst, U& src, Scalar scalar, MaskReg& mask, OPGEN_SIM_SITE)                                  \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, set);                                                         \
        OPGEN_SIM_REQUIRE_MERGE_MODE(Name, mode, false);                                                     \
        opgen_sim::ComputeWithScalar(OPGEN_SIM_OPERATION(op), dst.reg, src.reg,                              \
                                     opgen_sim::BitsOf<Converted>(scalar), mask.reg, {#Name, site});         \
    }

#define OPGEN_SIM_SHIFT(Name)                                                                                \
    OPGEN_SIM_WITH_SCALAR(Name##s, k##Name, kIntegers, int16_t)                                              \
    template <typename T = DefaultType, typename Amount = DefaultType,                                       \
              MaskMergeMode mode = MaskMergeMode::ZEROING, typename U, typename V>                           \
    void Name(U& dst, U& src, V& amounts, MaskReg& mask, OPGEN_SIM_SITE)                                     \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, kIntegers);                                                   \
        OPGEN_SIM_REQUIRE_MERGE_MODE(Name, mode, false);                                                     \
        static_assert(std::is_same_v<typename V::ActualT, std::make_signed_t<typename U::ActualT>> &&        \
                          opgen_sim::dtypes::reg::kMatches<Amount, V> && U::REG_NUM == V::REG_NUM,           \
                      "[dtype] the amounts of " #Name " are signed, and as wide as the values");             \
        opgen_sim::ComputeRegister(OPGEN_SIM_OPERATION(k##Name), dst.reg, src.reg, amounts.reg, mask.reg,    \
                                   {#Name, site});                                                           \
    }

OPGEN_SIM_UNARY(Abs, kAbs, reg::kSigned)
OPGEN_SIM_UNARY(Neg, kNeg, reg::kSigned)
OPGEN_SIM_UNARY(Relu, kRelu, reg::kRelu)
OPGEN_SIM_UNARY(Not, kNot, reg::kNot)

OPGEN_SIM_BINARY(Add, kAdd, reg::kNumbers, true)
OPGEN_SIM_BINARY(Max, kMax, reg::kNumbers, true)
OPGEN_SIM_BINARY(Min, kMin, reg::kNumbers, true)
OPGEN_SIM_BINARY(Sub, kSub, reg::kNumbers, false)
OPGEN_SIM_BINARY(Mul, kMul, reg::kMul, false)
OPGEN_SIM_BINARY(Prelu, kPrelu, kFloats, false)
OPGEN_SIM_BINARY(And, kAnd, reg::kLogic, false)
OPGEN_SIM_BINARY(Or, kOr, reg::kLogic, false)
OPGEN_SIM_BINARY(Xor, kXor, reg::kLogic, false)
OPGEN_SIM_BINARY(MulAddDst, kMulAddDst, reg::kMul, false)
OPGEN_SIM_BINARY(MulDstAdd, kMulDstAdd, reg::kAllFloats, false)
OPGEN_SIM_BINARY(FusedMulDstAdd, kMulDstAdd, reg::kAllFloats, false)
OPGEN_SIM_BINARY(AbsSub, kAbsSub, reg::kAbsSub, false)
OPGEN_SIM_BINARY(FusedAbsSub, kAbsSub, reg::kAbsSub, false)

OPGEN_SIM_WITH_SCALAR(Adds, kAdd, reg::kNumbers, typename U::ActualT)
OPGEN_SIM_WITH_SCALAR(Maxs, kMax, reg::kNumbers, typename U::ActualT)
OPGEN_SIM_WITH_SCALAR(Mins, kMin, reg::kNumbers, typename U::ActualT)
OPGEN_SIM_WITH_SCALAR(Muls, kMul, reg::kDiv, typename U::ActualT)
OPGEN_SIM_WITH_SCALAR(LeakyRelu, kPrelu, kFloats, typename U::ActualT)
OPGEN_SIM_WITH_SCALAR(Axpy, kMulAddDst, reg::kAxpy, typename U::ActualT)

OPGEN_SIM_SHIFT(ShiftLeft)
OPGEN_SIM_SHIFT(ShiftRight)

#define OPGEN_SIM_EXP_SUB(Name)                                                                              \
    template <typename T = DefaultType, typename Source = DefaultType, RegLayout = RegLayout::ZERO,          \
              MaskMergeMode mode = MaskMergeMode::ZEROING, typename U, typename V>                           \
    void Name(U& dst, V& src0, V& src1, MaskReg& mask, OPGEN_SIM_SITE)                                       \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, kOf<float>);                                                  \
        OPGEN_SIM_REQUIRE_MERGE_MODE(Name, mode, false);                                                     \
        static_assert(std::is_same_v<U, V>, "[unsupported] the simulator has " #Name " for float only");     \
        opgen_sim::ComputeRegister(OPGEN_SIM_OPERATION(kExpSub), dst.reg, src0.reg, src1.reg, mask.reg,      \
                                   {#Name, site});                                                           \
    }

OPGEN_SIM_EXP_SUB(ExpSub)
OPGEN_SIM_EXP_SUB(FusedExpSub)

#define OPGEN_SIM_WITH_CARRY(Name, subtracts)                                                                \
    template <typename T = DefaultType, typename U>                                                          \
    void Name(MaskReg& carry, U& dst, U& src0, U& src1, MaskReg& mask, OPGEN_SIM_SITE)                       \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, kInt32s);                                                     \
        opgen_sim::AddWithCarry(subtracts, carry.reg, dst.reg, src0.reg, src1.reg, nullptr, mask.reg,        \
                                {#Name, site});                                                              \
    }                                                                                                        \
    template <typename T = DefaultType, typename U>                                                          \
    void Name##C(MaskReg& carry, U& dst, U& src0, U& src1, MaskReg& carry_in, MaskReg& mask, OPGEN_SIM_SITE) \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name##C, T, U, kInt32s);                                                  \
        opgen_sim::AddWithCarry(subtracts, carry.reg, dst.reg, src0.reg, src1.reg, carry_in.reg, mask.reg,   \
                                {#Name "C", site});                                                          \
    }

OPGEN_SIM_WITH_CARRY(Add, false)
OPGEN_SIM_WITH_CARRY(Sub, true)

template <typename T = DefaultType, typename U>
void Mull(U& low, U& high, U& src0, U& src1, MaskReg& mask, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_REGISTER(Mull, T, U, kInt32s);
    opgen_sim::MultiplyLong(U::kLayout.type, low.reg, high.reg, src0.reg, src1.reg, mask.reg, {"Mull", site});
}

#define OPGEN_SIM_MOVE(Name)                                                                                 \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::MERGING, typename U>             \
    void Name(U& dst, U& src, MaskReg mask, OPGEN_SIM_SITE)                                                  \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, reg::kAny);                                                   \
        static_assert(mode == MaskMergeMode::MERGING, "[mode] " #Name " does not take this MaskMergeMode");  \
        opgen_sim::ComputeRegister(OPGEN_SIM_OPERATION(kCopy), dst.reg, src.reg, nullptr, mask.reg,          \
                                   {#Name, site});                                                           \
    }                                                                                                        \
    template <typename T = DefaultType, typename U>                                                          \
    void Name(U& dst, U& src, OPGEN_SIM_SITE)                                                                \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, reg::kAny);                                                   \
        opgen_sim::ComputeRegister({opgen_sim::RegisterOp::kCopy, U::kLayout}, dst.reg, src.reg, nullptr,    \
                                   nullptr, {#Name, site});                                                  \
    }

OPGEN_SIM_MOVE(Move)
OPGEN_SIM_MOVE(Copy)

template <typename T = DefaultType, typename Scalar, typename U>
void Duplicate(U& dst, Scalar scalar, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_REGISTER(Duplicate, T, U, reg::kAny);
    opgen_sim::FillRegister({opgen_sim::RegisterOp::kCopy, U::kLayout}, dst.reg,
                            opgen_sim::BitsOf<typename U::ActualT>(scalar), nullptr, {"Duplicate", site});
}

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename Scalar, typename U,
          typename = std::enable_if_t<!std::is_same_v<Scalar, U>>>
void Duplicate(U& dst, Scalar scalar, MaskReg& mask, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_REGISTER(Duplicate, T, U, reg::kAny);
    OPGEN_SIM_REQUIRE_MERGE_MODE(Duplicate, mode, true);
    opgen_sim::FillRegister(OPGEN_SIM_OPERATION(kCopy), dst.reg,
                            opgen_sim::BitsOf<typename U::ActualT>(scalar), mask.reg, {"Duplicate", site});
}

template <typename T = DefaultType, HighLowPart lane = HighLowPart::LOWEST,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>
void Duplicate(U& dst, U& src, MaskReg& mask, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_REGISTER(Duplicate, T, U, reg::kAny);
    OPGEN_SIM_REQUIRE_MERGE_MODE(Duplicate, mode, true);
    static_assert(lane == HighLowPart::LOWEST, "[mode] Duplicate spreads only the lowest lane");
    opgen_sim::FillFromFirstLane(OPGEN_SIM_OPERATION(kCopy), dst.reg, src.reg, mask.reg, {"Duplicate", site});
}

enum class IndexOrder { INCREASE_ORDER, DECREASE_ORDER };

template <typename T = DefaultType, IndexOrder order = IndexOrder::INCREASE_ORDER, typename Scalar,
          typename U>
void Arange(U& dst, Scalar least, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_REGISTER(Arange, T, U, reg::kSigned);
    opgen_sim::CountInRegister(U::kLayout, order == IndexOrder::DECREASE_ORDER, dst.reg,
                               opgen_sim::BitsOf<typename U::ActualT>(least), {"Arange", site});
}

}  // namespace AscendC::Reg

#undef OPGEN_SIM_OPERATION
#undef OPGEN_SIM_UNARY
#undef OPGEN_SIM_BINARY
#undef OPGEN_SIM_WITH_SCALAR
#undef OPGEN_SIM_SHIFT
#undef OPGEN_SIM_EXP_SUB
#undef OPGEN_SIM_WITH_CARRY
#undef OPGEN_SIM_MOVE
