// The library's side of the vendor's high-level functions, and the temporary space that those need.
#pragma once

#include "opgen_sim/calls/vector.h"

// Each function of one tensor that has a temporary, with its size for 32-bit and for 16-bit elements: the
// least is so many repeats of 256 B, and the most that is used so many times the operand.
#define OPGEN_SIM_MATH_FUNCTIONS(X)                                                                          \
    X(Sin, 3, 8) X(Cos, 3, 8) X(Tan, 4, 10) X(Asin, 2, 6) X(Acos, 2, 6) X(Atan, 5, 12)                       \
    X(Sinh, 1, 4) X(Cosh, 2, 6) X(Tanh, 1, 4) X(Asinh, 3, 3) X(Acosh, 1, 2) X(Atanh, 1, 4)                   \
    X(Erf, 3, 8) X(Erfc, 7, 16) X(Log2, 0, 2) X(Sigmoid, 1, 1) X(Sign, 3, 3)                                 \
    X(Floor, 0, 2) X(Ceil, 1, 2) X(Round, 0, 1) X(Trunc, 1, 2) X(Frac, 0, 4)

namespace opgen_sim {

#define OPGEN_SIM_ENUMERATOR(Name, wide, narrow) k##Name,
enum class MathFunction : uint8_t {
    OPGEN_SIM_MATH_FUNCTIONS(OPGEN_SIM_ENUMERATOR) kLog, kLog10, kSilu, kExp, kPower, kFmod, kXor,
};
#undef OPGEN_SIM_ENUMERATOR

struct MathCall {
    MathFunction function;
    DType type;
    bool reuses_source = false;
    int taylor_terms = 0;  // of Exp
};

// The factor above, for any of the functions.
int TemporaryFactor(const MathCall& math, bool has_scalar = false);

// A null `temporary` stands for the UB that the TPipe has not handed out.
void ComputeMath(const MathCall& math, const UbRef& dst, const Operand& a, const Operand* b,
                 const UbRef* temporary, int64_t count, Call call);

void FillProgression(DType type, const UbRef& dst, uint64_t first_bits, uint64_t step_bits, int64_t count,
                     Call call);

// Of one or two dimensions, of which `axis` has the size 1 in `src`.
struct BroadcastShapes {
    int rank;
    int axis;
    const uint32_t* dst;
    const uint32_t* src;
};
void BroadcastMatrix(int element_bytes, const UbRef& dst, const UbRef& src, const BroadcastShapes& shapes,
                     const UbRef* temporary, Call call);

// Goes through the UB that the TPipe has not handed out, unlike FillGm.
void FillGmThroughUb(DType type, const GmRef& dst, int64_t count, uint64_t value_bits, Call call);

}  // namespace opgen_sim
