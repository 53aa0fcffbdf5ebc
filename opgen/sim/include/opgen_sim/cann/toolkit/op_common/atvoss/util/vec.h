// The library's own functions, each in the forms (tensor or scalar operands) that CANN's has.
#pragma once

#include "opgen_sim/calls/types.h"
#include "opgen_sim/cann/dag/node_kinds.h"

// Tiling code names these functions too, and has no device calls.
#ifdef __CCE_AICORE__
#define OPGEN_SIM_ON_DEVICE(...) __VA_ARGS__
#else
#define OPGEN_SIM_ON_DEVICE(...)
#endif

namespace opgen_sim::dag {

// As the site of a call, this makes a fault name the operator's line and not the library's.
constexpr Site kCaller{};

template <typename T>
using Tile = const Ops::Base::LocalTensor<T>&;

// A tile's buffer is whole repeats long, so an instruction that needs them may run past `count`.
template <typename T>
constexpr uint32_t WholeRepeats(uint32_t count)
{
    return (count * sizeof(T) + 255) / 256 * 256 / sizeof(T);
}

template <typename>
constexpr bool kNever = false;

}  // namespace opgen_sim::dag

namespace Ops::Base::Vec {

using opgen_sim::dag::kCaller;
using opgen_sim::dag::Tile;

// The schedulers do the work of these three.
template <typename T>
struct CopyIn : ElemwiseUnaryOP<T, T> {};
template <typename T, int group = 0>
struct CopyInBrc : ElemwiseUnaryOP<T, T> {};
template <typename T>
struct CopyOut : ElemwiseUnaryOP<T, T> {};

#define OPGEN_SIM_UNARY(Name, ...)                                                      \
    template <typename T>                                                               \
    struct Name : ElemwiseUnaryOP<T, T> {                                               \
        Name(Tile<T> dst, Tile<T> src, int count) { OPGEN_SIM_ON_DEVICE(__VA_ARGS__); } \
    }
OPGEN_SIM_UNARY(Abs, AscendC::Abs(dst, src, count, kCaller));
OPGEN_SIM_UNARY(Exp, AscendC::Exp(dst, src, count, kCaller));
OPGEN_SIM_UNARY(Not, AscendC::Not(dst, src, count, kCaller));
OPGEN_SIM_UNARY(Reciprocal, AscendC::Reciprocal(dst, src, count, kCaller));
OPGEN_SIM_UNARY(Relu, AscendC::Relu(dst, src, count, kCaller));
OPGEN_SIM_UNARY(Sqrt, AscendC::Sqrt(dst, src, count, kCaller));
OPGEN_SIM_UNARY(Log, AscendC::Ln(dst, src, count, kCaller));
OPGEN_SIM_UNARY(Copy, AscendC::DataCopy(dst, src, opgen_sim::dag::WholeRepeats<T>(count), kCaller));
#undef OPGEN_SIM_UNARY

#define OPGEN_SIM_BINARY(Name, ...)                                                              \
    template <typename T>                                                                        \
    struct Name : ElemwiseBinaryOP<T, T, T> {                                                    \
        Name(Tile<T> dst, Tile<T> a, Tile<T> b, int count) { OPGEN_SIM_ON_DEVICE(__VA_ARGS__); } \
    }
OPGEN_SIM_BINARY(Add, AscendC::Add(dst, a, b, count, kCaller));
OPGEN_SIM_BINARY(Sub, AscendC::Sub(dst, a, b, count, kCaller));
OPGEN_SIM_BINARY(Mul, AscendC::Mul(dst, a, b, count, kCaller));
OPGEN_SIM_BINARY(Div, AscendC::Div(dst, a, b, count, kCaller));
OPGEN_SIM_BINARY(Max, AscendC::Max(dst, a, b, count, kCaller));
OPGEN_SIM_BINARY(Min, AscendC::Min(dst, a, b, count, kCaller));
OPGEN_SIM_BINARY(And, AscendC::And(dst, a, b, count, kCaller));
OPGEN_SIM_BINARY(Or, AscendC::Or(dst, a, b, count, kCaller));
OPGEN_SIM_BINARY(DivHighPrecision,
                 static constexpr AscendC::DivConfig exact{AscendC::DivAlgo::DIFF_COMPENSATION};
                 AscendC::Div<T, exact>(dst, a, b, count, kCaller));
#undef OPGEN_SIM_BINARY

// A scalar on either side. It is spread over dst, which no operand shares.
#define OPGEN_SIM_WITH_SCALAR(Name, ...)                                     \
    template <typename T>                                                    \
    struct Name##s : ElemwiseBinaryOP<T, T, T> {                             \
        Name##s(Tile<T> dst, Tile<T> a, T b, int count)                      \
        {                                                                    \
            OPGEN_SIM_ON_DEVICE(AscendC::Duplicate(dst, b, count, kCaller);  \
                                AscendC::Name(dst, a, dst, count, kCaller)); \
        }                                                                    \
        Name##s(Tile<T> dst, T a, Tile<T> b, int count)                      \
        {                                                                    \
            OPGEN_SIM_ON_DEVICE(AscendC::Duplicate(dst, a, count, kCaller);  \
                                AscendC::Name(dst, dst, b, count, kCaller)); \
        }                                                                    \
        __VA_ARGS__                                                          \
    }
OPGEN_SIM_WITH_SCALAR(Sub, Subs(T& dst, T a, T b, int) { dst = a - b; });
OPGEN_SIM_WITH_SCALAR(Div, Divs(T& dst, T a, T b, int) { dst = a / b; });
OPGEN_SIM_WITH_SCALAR(And, );
OPGEN_SIM_WITH_SCALAR(Or, );
#undef OPGEN_SIM_WITH_SCALAR

// These have an instruction of their own.
#define OPGEN_SIM_COMMUTING(Name, ...)                                           \
    template <typename T>                                                        \
    struct Name : ElemwiseBinaryOP<T, T, T> {                                    \
        Name(Tile<T> dst, Tile<T> a, T b, int count)                             \
        {                                                                        \
            OPGEN_SIM_ON_DEVICE(AscendC::Name(dst, a, b, count, kCaller));       \
        }                                                                        \
        Name(Tile<T> dst, T a, Tile<T> b, int count) : Name(dst, b, a, count) {} \
        __VA_ARGS__                                                              \
    }
OPGEN_SIM_COMMUTING(Adds, Adds(T& dst, T a, T b, int) { dst = a + b; });
OPGEN_SIM_COMMUTING(Muls, Muls(T& dst, T a, T b, int) { dst = a * b; });
OPGEN_SIM_COMMUTING(Maxs, );
OPGEN_SIM_COMMUTING(Mins, );
#undef OPGEN_SIM_COMMUTING

template <typename T>
struct Duplicate : ElemwiseUnaryOP<T, T> {
    Duplicate(Tile<T> dst, T value, int count)
    {
        OPGEN_SIM_ON_DEVICE(AscendC::Duplicate(dst, value, count, kCaller));
    }
};

template <typename T>
struct LeakyRelu : ElemwiseBinaryOP<T, T, T> {
    LeakyRelu(Tile<T> dst, Tile<T> src, T slope, int count)
    {
        OPGEN_SIM_ON_DEVICE(AscendC::LeakyRelu(dst, src, slope, count, kCaller));
    }
};

// Exact where the operator's own type is float.
template <typename Original, typename T>
struct Sqrt0ULP : ElemwiseUnaryOP<T, T> {
    Sqrt0ULP(Tile<T> dst, Tile<T> src, int count)
    {
        OPGEN_SIM_ON_DEVICE(using Algo = AscendC::SqrtAlgo; static constexpr AscendC::SqrtConfig config{
            std::is_same_v<Original, float> ? Algo::PRECISION_0ULP_FTZ_FALSE : Algo::INTRINSIC};
                            AscendC::Sqrt<T, config>(dst, src, count, kCaller));
    }
};

// A graph drops a Cast between equal types, whatever its mode.
template <typename To, typename From, int mode>
struct Cast : ElemwiseUnaryOP<To, From> {
    Cast(Tile<To> dst, Tile<From> src, uint32_t count)
    {
        OPGEN_SIM_ON_DEVICE(AscendC::Cast(dst, src, AscendC::RoundMode(mode), count, kCaller));
    }
    Cast(To& dst, From value, int) { dst = static_cast<To>(value); }
};

template <typename T, int mode>
struct Truncate : ElemwiseUnaryOP<T, T> {
    Truncate(Tile<T> dst, Tile<T> src, uint32_t count)
    {
        OPGEN_SIM_ON_DEVICE(static_assert(std::is_same_v<T, float>,
                                          "[unsupported] the simulator has Vec::Truncate for float only");
                            AscendC::Cast(dst, src, AscendC::RoundMode(mode), count, kCaller));
    }
};

template <typename Bits, typename T, int mode>
struct Compare : ElemwiseBinaryOP<Bits, T, T> {
    Compare(Tile<Bits> dst, Tile<T> a, Tile<T> b, uint32_t count)
    {
        OPGEN_SIM_ON_DEVICE(AscendC::Compare(dst, a, b, AscendC::CMPMODE(mode),
                                             opgen_sim::dag::WholeRepeats<T>(count), kCaller));
    }
    Compare(Tile<Bits> dst, Tile<T> a, T b, uint32_t count)
    {
        OPGEN_SIM_ON_DEVICE(AscendC::CompareScalar(dst, a, b, AscendC::CMPMODE(mode),
                                                   opgen_sim::dag::WholeRepeats<T>(count), kCaller));
    }
};

// `mode` counts only between two tensors.
template <typename Bits, typename T, int mode>
struct Select : ElemwiseTernaryOP<T, Bits, T, T> {
    Select(Tile<T> dst, Tile<Bits> bits, Tile<T> a, Tile<T> b, uint32_t count)
    {
        OPGEN_SIM_ON_DEVICE(AscendC::Select(dst, bits, a, b, AscendC::SELMODE(mode), count, kCaller));
    }
    Select(Tile<T> dst, Tile<Bits> bits, Tile<T> a, T b, uint32_t count)
    {
        OPGEN_SIM_ON_DEVICE(
            AscendC::Select(dst, bits, a, b, AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE, count, kCaller));
    }
    Select(Tile<T> dst, Tile<Bits> bits, T a, Tile<T> b, uint32_t count)
    {
        OPGEN_SIM_ON_DEVICE(
            AscendC::Duplicate(dst, a, count, kCaller);
            AscendC::Select(dst, bits, dst, b, AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE, count, kCaller));
    }
};

// a + b * factor. As in CANN, the result is left in b as well.
template <typename T>
struct FusedMulAdd : ElemwiseTernaryOP<T, T, T, T> {
    FusedMulAdd(Tile<T> dst, Tile<T> a, Tile<T> b, Tile<T> factor, int count)
    {
        OPGEN_SIM_ON_DEVICE(AscendC::FusedMulAdd(b, factor, a, count, kCaller); Copy<T>(dst, b, count));
    }
};

// a + b * factor. As in CANN, the result is left in a as well.
template <typename T>
struct Axpy : ElemwiseTernaryOP<T, T, T, T> {
    Axpy(Tile<T> dst, Tile<T> a, Tile<T> b, T factor, int count)
    {
        OPGEN_SIM_ON_DEVICE(AscendC::Axpy(a, b, factor, count, kCaller); Copy<T>(dst, a, count));
    }
    Axpy(Tile<T> dst, T factor, Tile<T> a, Tile<T> b, int count) : Axpy(dst, a, b, factor, count) {}
};

#define OPGEN_SIM_MISSING(Name)                                                                     \
    template <typename T, int...>                                                                   \
    struct Name {                                                                                   \
        static_assert(opgen_sim::dag::kNever<T>, "[unsupported] the simulator has no Vec::" #Name); \
    }
OPGEN_SIM_MISSING(Sin);
OPGEN_SIM_MISSING(Cos);
OPGEN_SIM_MISSING(AtanPolyApprox);
OPGEN_SIM_MISSING(Erf);
OPGEN_SIM_MISSING(Erfc);
OPGEN_SIM_MISSING(Power);
OPGEN_SIM_MISSING(Fmod);
OPGEN_SIM_MISSING(FmodHighPrecision);
OPGEN_SIM_MISSING(Brc);
OPGEN_SIM_MISSING(ReduceOp);
#undef OPGEN_SIM_MISSING

}  // namespace Ops::Base::Vec

#undef OPGEN_SIM_ON_DEVICE
