// The vendor's high-level library on dav-2201: math functions, Arange, Broadcast and Fill.
#pragma once

#include "opgen_sim/ascendc/repeat.h"
#include "opgen_sim/calls/high_level.h"

namespace AscendC {

#define OPGEN_SIM_RUN(Name, types, a, b, temporary, count)                                                   \
    OPGEN_SIM_REQUIRE_DTYPE(Name, T, types);                                                                 \
    const opgen_sim::Operand sources[] = {a, b};                                                             \
    constexpr auto function = opgen_sim::MathFunction::k##Name;                                              \
    opgen_sim::ComputeMath({function, opgen_sim::kDTypeOf<T>, isReuseSource}, dst.ref, sources[0],           \
                           function >= opgen_sim::MathFunction::kPower ? &sources[1] : nullptr, temporary,   \
                           count, {#Name, site})

// `whole` is the source that gives the count where there is none, and `...` are the sources' parameters.
#define OPGEN_SIM_WITHOUT_TEMPORARY(Name, types, a, b, whole, ...)                      \
    template <typename T, bool isReuseSource = false>                                   \
    void Name(const LocalTensor<T>& dst, __VA_ARGS__, uint32_t count, OPGEN_SIM_SITE)   \
    {                                                                                   \
        OPGEN_SIM_RUN(Name, types, a, b, nullptr, count);                               \
    }                                                                                   \
    template <typename T, bool isReuseSource = false>                                   \
    void Name(const LocalTensor<T>& dst, __VA_ARGS__, OPGEN_SIM_SITE)                   \
    {                                                                                   \
        OPGEN_SIM_RUN(Name, types, a, b, nullptr, whole.GetSize());                     \
    }

#define OPGEN_SIM_ALL_FORMS(Name, types, a, b, whole, ...)                                                   \
    OPGEN_SIM_WITHOUT_TEMPORARY(Name, types, a, b, whole, __VA_ARGS__)                                       \
    template <typename T, bool isReuseSource = false>                                                        \
    void Name(const LocalTensor<T>& dst, __VA_ARGS__, const LocalTensor<uint8_t>& temporary, uint32_t count, \
              OPGEN_SIM_SITE)                                                                                \
    {                                                                                                        \
        OPGEN_SIM_RUN(Name, types, a, b, &temporary.ref, count);                                             \
    }                                                                                                        \
    template <typename T, bool isReuseSource = false>                                                        \
    void Name(const LocalTensor<T>& dst, __VA_ARGS__, const LocalTensor<uint8_t>& temporary, OPGEN_SIM_SITE) \
    {                                                                                                        \
        OPGEN_SIM_RUN(Name, types, a, b, &temporary.ref, whole.GetSize());                                   \
    }

#define OPGEN_SIM_UNARY(Name, wide, narrow) \
    OPGEN_SIM_ALL_FORMS(Name, kFloats, {src.ref}, {}, src, const LocalTensor<T>& src)
#define OPGEN_SIM_BINARY(Name, types)                                                          \
    OPGEN_SIM_ALL_FORMS(Name, types, {src0.ref}, {src1.ref}, src0, const LocalTensor<T>& src0, \
                        const LocalTensor<T>& src1)

OPGEN_SIM_MATH_FUNCTIONS(OPGEN_SIM_UNARY)
OPGEN_SIM_WITHOUT_TEMPORARY(Log, kFloats, {src.ref}, {}, src, const LocalTensor<T>& src)
OPGEN_SIM_WITHOUT_TEMPORARY(Log10, kFloats, {src.ref}, {}, src, const LocalTensor<T>& src)
OPGEN_SIM_WITHOUT_TEMPORARY(Silu, kFloats, {src.ref}, {}, src, const LocalTensor<T>& src)
OPGEN_SIM_BINARY(Fmod, kFloats)
OPGEN_SIM_BINARY(Xor, kInt16s)
OPGEN_SIM_BINARY(Power, kPower)
OPGEN_SIM_ALL_FORMS(Power, kPower, {src.ref}, opgen_sim::Scalar(exponent), src, const LocalTensor<T>& src,
                    const T& exponent)
OPGEN_SIM_ALL_FORMS(Power, kPower, opgen_sim::Scalar(base), {src.ref}, src, const T& base,
                    const LocalTensor<T>& src)

#undef OPGEN_SIM_BINARY
#undef OPGEN_SIM_UNARY
#undef OPGEN_SIM_ALL_FORMS
#undef OPGEN_SIM_WITHOUT_TEMPORARY
#undef OPGEN_SIM_RUN

template <typename T, uint8_t taylorExpandLevel, bool isReuseSource = false>
void Exp(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& temporary,
         uint32_t count, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(Exp, T, kFloats);
    opgen_sim::ComputeMath(
        {opgen_sim::MathFunction::kExp, opgen_sim::kDTypeOf<T>, isReuseSource, taylorExpandLevel}, dst.ref,
        {src.ref}, nullptr, &temporary.ref, count, {"Exp", site});
}

template <typename T, uint8_t taylorExpandLevel, bool isReuseSource = false>
void Exp(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(Exp, T, kFloats);
    opgen_sim::ComputeMath(
        {opgen_sim::MathFunction::kExp, opgen_sim::kDTypeOf<T>, isReuseSource, taylorExpandLevel}, dst.ref,
        {src.ref}, nullptr, nullptr, count, {"Exp", site});
}

#define OPGEN_SIM_ARANGE(Name)                                                                   \
    template <typename T>                                                                        \
    void Name(const LocalTensor<T>& dst, T first, T step, int32_t count, OPGEN_SIM_SITE)         \
    {                                                                                            \
        OPGEN_SIM_REQUIRE_DTYPE(Name, T, kBasic);                                                \
        opgen_sim::FillProgression(opgen_sim::kDTypeOf<T>, dst.ref, opgen_sim::BitsOf(first),    \
                                   opgen_sim::BitsOf(step), count, {#Name, site});               \
    }

#define OPGEN_SIM_BROADCAST(Name, temporary, ...)                                                           \
    template <typename T, int32_t dim, int32_t axis, bool isReuseSource = false>                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape, __VA_ARGS__,  \
              OPGEN_SIM_SITE)                                                                               \
    {                                                                                                       \
        OPGEN_SIM_REQUIRE_DTYPE(Name, T, kBroadcast);                                                       \
        static_assert(dim <= 2 && axis >= 0 && axis < dim, "[mode] " #Name " takes 1 or 2 dimensions");    \
        opgen_sim::BroadcastMatrix(sizeof(T), dst.ref, src.ref, {dim, axis, dstShape, srcShape}, temporary, \
                                   {#Name, site});                                                          \
    }

#define OPGEN_SIM_FILL(Name)                                                                            \
    template <typename T>                                                                               \
    void Name(GlobalTensor<T>& dst, uint64_t count, T value, OPGEN_SIM_SITE)                            \
    {                                                                                                   \
        OPGEN_SIM_REQUIRE_DTYPE(Name, T, kFill);                                                        \
        opgen_sim::FillGmThroughUb(opgen_sim::kDTypeOf<T>, dst.ref, count, opgen_sim::BitsOf(value),    \
                                   {#Name, site});                                                      \
    }

// Each under its new name and its old one.
OPGEN_SIM_ARANGE(Arange)
OPGEN_SIM_ARANGE(ArithProgression)
OPGEN_SIM_BROADCAST(Broadcast, nullptr, const uint32_t* srcShape)
OPGEN_SIM_BROADCAST(Broadcast, &temporary.ref, const uint32_t* srcShape, LocalTensor<uint8_t>& temporary)
OPGEN_SIM_BROADCAST(BroadCast, nullptr, const uint32_t* srcShape)
OPGEN_SIM_BROADCAST(BroadCast, &temporary.ref, const uint32_t* srcShape, LocalTensor<uint8_t>& temporary)
OPGEN_SIM_FILL(Fill)
OPGEN_SIM_FILL(InitGlobalMemory)

#undef OPGEN_SIM_ARANGE
#undef OPGEN_SIM_BROADCAST
#undef OPGEN_SIM_FILL

}  // namespace AscendC
