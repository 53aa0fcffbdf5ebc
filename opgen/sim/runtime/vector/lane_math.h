// The arithmetic of the vector unit, on packed arrays. Nothing here knows about UB or its rules.
//
// The chip's quirks, with what is documented and what is assumed:
//
// - Compare: NE is false beside a NaN on dav-2201. On dav-3510 it is true, as the table for registers says.
// - Reciprocal, Rsqrt: On dav-2201, estimates good to about 8 bits. The table is inferred from the vendor's
//   example values.
// - Exp, Ln, Sqrt, Div: Correctly rounded. On dav-3510 these, Reciprocal and Rsqrt flush subnormals, unless
//   the count or register form is given an `FTZ_FALSE` algorithm. For Sqrt on tensors, the 1-ulp one helps
//   only half. With it the largest float32 subnormal still gives -inf in Ln, and NaN in Div beside a zero, as
//   in the vendor's headers.
// - Sqrt, 0-ulp algorithms: 0 for a finite value above 8.507e37. This is documented for tensors, and assumed
//   for registers.
// - Sums: A binary tree in each repeat. On dav-2201, ReduceSum with a count adds the repeats in order.
// - Axpy, FusedMulAdd and the like: Rounded once on dav-3510. On dav-2201 they round after each operation,
//   which is inferred: the vendor's table shows only that the product overflows.
// - Cast on registers: The trait's SatMode counts only after `SetCtrlSpr<60, 60>(0)`. Until then integers
//   saturate, and 16-bit floats follow CTRL[48]. The mask picks among the source's elements.
// - CTRL[48]: The vendor's pages disagree on its default. Until a kernel sets it, the vector unit overflows
//   to infinity, and SIMT's `__float2half_rn` and the like saturate, each as its own table shows.
// - Truncate, SIMT's `rintf`, `floorf` and the like: Lose the sign of zero. This is documented for Truncate
//   and `__float2float_rn`, and assumed for the others.
// - SIMT's `/` on floats, `sqrtf`, `rsqrtf`, `expf`, `fdividef`: Flush subnormals.
#pragma once

#include <array>
#include <cstring>

#include "opgen_sim/calls/vector.h"
#include "opgen_sim/float16.h"

namespace opgen_sim {

struct LaneInputs {
    const uint8_t* a;
    const uint8_t* b;
    Precision precision = {};
};

// For the instructions that are one operation. `out` may not overlap an input.
void ComputeLanes(VectorOp op, DType type, uint8_t* out, const LaneInputs& in, int64_t count);
void ConvertLanes(DType to, DType from, Rounding mode, uint8_t* out, const uint8_t* in, int64_t count);

// a * b + c, with one rounding.
void MultiplyAdd(DType type, uint8_t* out, const uint8_t* a, const uint8_t* b, const uint8_t* c,
                 int64_t count);

// For what the chip promises to within 1 ulp. 3510 flushes subnormals on the way in, into `spares`, and out.
void ComputeInexact(VectorOp op, DType type, uint8_t* out, LaneInputs in, int64_t count,
                    const std::array<uint8_t*, 2>& spares);

// The poison of a copy, of logic or of a shift by one amount, bit by bit. An input's null poison means none.
void TrackLogic(VectorOp op, DType type, uint8_t* out, const LaneInputs& in, const LaneInputs& poison,
                int64_t count);

// A byte, 0 or 1, for each lane.
void CompareValues(Comparison mode, DType type, uint8_t* flags, const uint8_t* a, const uint8_t* b,
                   int64_t count);

// The saturating mode of the 16-bit floats: infinity becomes the largest finite value, and NaN becomes 0.
void SaturateLanes(DType type, uint8_t* lanes, int64_t count);

// Exact for every type.
long double LoadLane(DType type, const uint8_t* lanes, int64_t index);

// Calls visit(T()) for the C++ type that `type` stands for. bool goes as uint8_t.
template <typename Visitor>
void WithType(DType type, Visitor visit)
{
    switch (type) {
        case DType::kInt8: return visit(int8_t());
        case DType::kInt16: return visit(int16_t());
        case DType::kUint16: return visit(uint16_t());
        case DType::kInt32: return visit(int32_t());
        case DType::kUint32: return visit(uint32_t());
        case DType::kInt64: return visit(int64_t());
        case DType::kUint64: return visit(uint64_t());
        case DType::kHalf: return visit(Half());
        case DType::kBfloat16: return visit(Bfloat16());
        case DType::kFloat: return visit(float());
        case DType::kDouble: return visit(double());
        default: return visit(uint8_t());
    }
}

// Calls visit(U()) for the unsigned type of that size, for work that only moves bits.
template <typename Visitor>
void WithWidth(int bytes, Visitor visit)
{
    bytes == 1   ? visit(uint8_t())
    : bytes == 2 ? visit(uint16_t())
    : bytes == 4 ? visit(uint32_t())
                 : visit(uint64_t());
}

template <typename T>
T LaneAt(const uint8_t* lanes, int64_t index)
{
    T value;
    std::memcpy(&value, lanes + index * sizeof(T), sizeof(T));
    return value;
}

template <typename T>
void SetLane(uint8_t* lanes, int64_t index, T value)
{
    std::memcpy(lanes + index * sizeof(T), &value, sizeof(T));
}

inline bool BitAt(const uint8_t* bits, int64_t index) { return (bits[index / 8] >> index % 8 & 1) != 0; }

inline bool AnyBitSet(const uint8_t* bytes, int count)
{
    uint8_t bits = 0;
    for (int i = 0; i < count; ++i) {
        bits |= bytes[i];
    }
    return bits != 0;
}

// NaN wins from either side, and +0 is above -0.
inline float FloatMax(float a, float b)
{
    const float tie = BitCast<float>(BitCast<uint32_t>(a) & BitCast<uint32_t>(b));
    return a == b ? tie : (a > b) | (a != a) ? a : b;
}

inline float FloatMin(float a, float b)
{
    const float tie = BitCast<float>(BitCast<uint32_t>(a) | BitCast<uint32_t>(b));
    return a == b ? tie : (a < b) | (a != a) ? a : b;
}

}  // namespace opgen_sim
