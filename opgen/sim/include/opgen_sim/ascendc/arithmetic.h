// Lane-by-lane arithmetic and logic. Each instruction has a form with a count and one with mask and repeats.
#pragma once

#include "opgen_sim/ascendc/repeat.h"

namespace AscendC {

#define OPGEN_SIM_RUN(Name, op, lanes, ...) \
    opgen_sim::Elementwise(opgen_sim::VectorOp::op, opgen_sim::kDTypeOf<T>, lanes, __VA_ARGS__, {#Name, site})

#define OPGEN_SIM_UNARY(Name, op, types)                                                                    \
    template <typename T>                                                                                   \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count, OPGEN_SIM_SITE)          \
    {                                                                                                       \
        OPGEN_SIM_REQUIRE_DTYPE(Name, T, types);                                                            \
        OPGEN_SIM_RUN(Name, op, opgen_sim::Count(count), {dst.ref}, {src.ref}, nullptr);                    \
    }                                                                                                       \
    template <typename T, bool isSetMask = true>                                                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, opgen_sim::Mask mask, int64_t repeats,  \
              const UnaryRepeatParams& params, OPGEN_SIM_SITE)                                              \
    {                                                                                                       \
        OPGEN_SIM_REQUIRE_REPEAT_DTYPE(Name, T, types);                                                     \
        OPGEN_SIM_RUN(Name, op, mask.Repeat(repeats, sizeof(T), isSetMask), OPGEN_SIM_STRIDED(dst),         \
                      OPGEN_SIM_STRIDED(src), nullptr);                                                     \
    }

#define OPGEN_SIM_BINARY(Name, op, count_types, repeat_types)                                               \
    template <typename T>                                                                                   \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,            \
              int32_t count, OPGEN_SIM_SITE)                                                                \
    {                                                                                                       \
        OPGEN_SIM_REQUIRE_DTYPE(Name, T, count_types);                                                      \
        const opgen_sim::Operand second{src1.ref};                                                          \
        OPGEN_SIM_RUN(Name, op, opgen_sim::Count(count), {dst.ref}, {src0.ref}, &second);                   \
    }                                                                                                       \
    template <typename T, bool isSetMask = true>                                                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,            \
              opgen_sim::Mask mask, int64_t repeats, const BinaryRepeatParams& params, OPGEN_SIM_SITE)      \
    {                                                                                                       \
        OPGEN_SIM_REQUIRE_REPEAT_DTYPE(Name, T, repeat_types);                                              \
        const opgen_sim::Operand second = OPGEN_SIM_STRIDED(src1);                                          \
        OPGEN_SIM_RUN(Name, op, mask.Repeat(repeats, sizeof(T), isSetMask), OPGEN_SIM_STRIDED(dst),         \
                      OPGEN_SIM_STRIDED(src0), &second);                                                    \
    }

#define OPGEN_SIM_WITH_SCALAR(Name, op, types)                                                              \
    template <typename T, bool isSetMask = true>                                                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, int32_t count,         \
              OPGEN_SIM_SITE)                                                                               \
    {                                                                                                       \
        OPGEN_SIM_REQUIRE_DTYPE(Name, T, types);                                                            \
        const opgen_sim::Operand second = opgen_sim::Scalar(scalar);                                        \
        OPGEN_SIM_RUN(Name, op, opgen_sim::Count(count, isSetMask), {dst.ref}, {src.ref}, &second);         \
    }                                                                                                       \
    template <typename T, bool isSetMask = true>                                                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, opgen_sim::Mask mask,  \
              int64_t repeats, const UnaryRepeatParams& params, OPGEN_SIM_SITE)                             \
    {                                                                                                       \
        OPGEN_SIM_REQUIRE_REPEAT_DTYPE(Name, T, types);                                                     \
        const opgen_sim::Operand second = opgen_sim::Scalar(scalar);                                        \
        OPGEN_SIM_RUN(Name, op, mask.Repeat(repeats, sizeof(T), isSetMask), OPGEN_SIM_STRIDED(dst),         \
                      OPGEN_SIM_STRIDED(src), &second);                                                     \
    }

OPGEN_SIM_UNARY(Abs, kAbs, kAbs)
OPGEN_SIM_UNARY(Neg, kNeg, kNeg)
OPGEN_SIM_UNARY(Relu, kRelu, kRelu)
OPGEN_SIM_UNARY(Exp, kExp, kFloats)
OPGEN_SIM_UNARY(Ln, kLn, kFloats)
OPGEN_SIM_UNARY(Sqrt, kSqrt, kFloats)
OPGEN_SIM_UNARY(Rsqrt, kRsqrt, kFloats)
OPGEN_SIM_UNARY(Reciprocal, kReciprocal, kFloats)
OPGEN_SIM_UNARY(Not, kNot, kNot)

OPGEN_SIM_BINARY(Add, kAdd, kAdd, kAdd)
OPGEN_SIM_BINARY(Sub, kSub, kAdd, kAdd)
OPGEN_SIM_BINARY(Mul, kMul, kMul, kMul)
OPGEN_SIM_BINARY(Div, kDiv, kDiv, kDiv)
OPGEN_SIM_BINARY(Max, kMax, kAdd, kAdd)
OPGEN_SIM_BINARY(Min, kMin, kAdd, kAdd)
OPGEN_SIM_BINARY(And, kAnd, kAndByCount, kAnd)
OPGEN_SIM_BINARY(Or, kOr, kAndByCount, kAnd)
OPGEN_SIM_BINARY(AddRelu, kAddRelu, kAddRelu, kAddRelu)
OPGEN_SIM_BINARY(SubRelu, kSubRelu, kAddRelu, kAddRelu)
OPGEN_SIM_BINARY(MulAddDst, kMulAddDst, kFloats, kFloats)
OPGEN_SIM_BINARY(FusedMulAdd, kFusedMulAdd, kFloats, kFloats)
OPGEN_SIM_BINARY(MulAddRelu, kMulAddRelu, kFloats, kFloats)
OPGEN_SIM_BINARY(FusedMulAddRelu, kMulAddRelu, kFloats, kFloats)

OPGEN_SIM_WITH_SCALAR(Adds, kAdd, kAdds)
OPGEN_SIM_WITH_SCALAR(Muls, kMul, kMuls)
OPGEN_SIM_WITH_SCALAR(Maxs, kMax, kAdds)
OPGEN_SIM_WITH_SCALAR(Mins, kMin, kAdds)
OPGEN_SIM_WITH_SCALAR(LeakyRelu, kLeakyRelu, kFloats)
OPGEN_SIM_WITH_SCALAR(ShiftLeft, kShiftLeft, kShift)
OPGEN_SIM_WITH_SCALAR(ShiftRight, kShiftRight, kShift)

// dst += src * scalar. Its second template argument is the source's type, unlike that of the others.
#define OPGEN_SIM_AXPY(lanes, to, from)                                                                 \
    OPGEN_SIM_REQUIRE_DTYPE(Axpy, T, kFloats);                                                          \
    if constexpr (std::is_same_v<T, U>) {                                                               \
        const opgen_sim::Operand second = opgen_sim::Scalar(scalar);                                    \
        OPGEN_SIM_RUN(Axpy, kMulAddDst, lanes, to, from, &second);                                      \
    } else {                                                                                            \
        static_assert(std::is_same_v<U, half>, "[dtype] Axpy widens only from half into float");        \
        opgen_sim::AddScaledHalves(lanes, to, from, scalar, {"Axpy", site});                            \
    }

template <typename T, typename U>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const U& scalar, int32_t count,
          OPGEN_SIM_SITE)
{
    OPGEN_SIM_AXPY(opgen_sim::Count(count), {dst.ref}, {src.ref})
}

template <typename T, typename U, bool isSetMask = true>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const U& scalar, opgen_sim::Mask mask,
          int64_t repeats, const UnaryRepeatParams& params, OPGEN_SIM_SITE)
{
    const opgen_sim::Operand target = OPGEN_SIM_STRIDED(dst), source = OPGEN_SIM_STRIDED(src);
    OPGEN_SIM_AXPY(mask.Repeat(repeats, sizeof(T), isSetMask), target, source)
}

template <typename T>
void Duplicate(const LocalTensor<T>& dst, const T& scalar, int32_t count, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(Duplicate, T, kDuplicate);
    OPGEN_SIM_RUN(Duplicate, kCopy, opgen_sim::Count(count), {dst.ref}, opgen_sim::Scalar(scalar), nullptr);
}

template <typename T, bool isSetMask = true>
void Duplicate(const LocalTensor<T>& dst, const T& scalar, opgen_sim::Mask mask, int64_t repeats,
               uint16_t dstBlockStride, uint8_t dstRepeatStride, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_REPEAT_DTYPE(Duplicate, T, kDuplicate);
    OPGEN_SIM_RUN(Duplicate, kCopy, mask.Repeat(repeats, sizeof(T), isSetMask),
                  {dst.ref, dstBlockStride, dstRepeatStride}, opgen_sim::Scalar(scalar), nullptr);
}

#undef OPGEN_SIM_RUN
#undef OPGEN_SIM_AXPY
#undef OPGEN_SIM_UNARY
#undef OPGEN_SIM_BINARY
#undef OPGEN_SIM_WITH_SCALAR

}  // namespace AscendC
