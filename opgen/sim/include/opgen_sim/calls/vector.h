// The library's side of the vector instructions.
#pragma once

#include "opgen_sim/calls/types.h"

namespace opgen_sim {

// Which lanes an instruction works on.
struct Lanes {
    enum Form : uint8_t { kCount, kFirstLanes, kLaneBits };

    Form form;
    bool sets_mask;   // false: the mask register decides, and the value below is a placeholder
    int64_t count;    // kCount: all the elements. kFirstLanes: those of each repeat.
    uint64_t bits[2];  // kLaneBits
    int64_t repeats;
};

// A tensor with its strides in 32 B blocks, or a scalar that stands in every lane.
struct Operand {
    UbRef tensor;
    int64_t block_stride = 1;
    int64_t repeat_stride = 8;
    bool is_scalar = false;
    uint64_t scalar_bits = 0;
};

void SetCounterMode(bool on, Call call);
void SetMaskRegister(uint64_t high, uint64_t low, Call call);
void SetMaskLength(int64_t length, int element_bytes, bool as_counter, Call call);

enum class VectorOp : uint8_t {
    kCopy, kAbs, kNeg, kRelu, kExp, kLn, kSqrt, kRsqrt, kReciprocal, kLog2, kLog10, kNot,
    kAdd, kSub, kMul, kDiv, kMax, kMin, kAnd, kOr, kXor, kShiftLeft, kShiftRight, kLeakyRelu,
    kAddRelu, kSubRelu,
    kMulAddDst, kFusedMulAdd, kMulAddRelu,  // these three also read dst
};

// For dav-3510, whose inexact instructions otherwise flush subnormals and are good to 1 ulp.
struct Precision {
    bool keeps_subnormals = false;
    bool exact = false;
};

void Elementwise(VectorOp op, DType type, const Lanes& lanes, const Operand& dst, const Operand& a,
                 const Operand* b, Call call, Precision precision = {});

// Axpy from half into float.
void AddScaledHalves(const Lanes& lanes, const Operand& dst, const Operand& src, float scale, Call call);

enum class Rounding : uint8_t { kNone, kRint, kFloor, kCeil, kRound, kTrunc, kOdd, kHybrid };

// `legal_modes` has a bit for each Rounding that this pair of types allows.
void Convert(DType to, DType from, Rounding mode, unsigned legal_modes, const Lanes& lanes,
             const Operand& dst, const Operand& src, Call call);
void SetDequantScale(float scale, Call call);

enum class Comparison : uint8_t { kLt, kGt, kEq, kLe, kGe, kNe };

// A null `dst` stands for the compare register.
void CompareLanes(Comparison mode, DType type, const Lanes& lanes, const UbRef* dst, const Operand& a,
                  const Operand& b, Call call);
void StoreCompareRegister(const UbRef& dst, Call call);
void LoadCompareRegister(const UbRef& src, Call call);

// `mode` is the value of SELMODE. A null `mask` stands for the compare register.
void SelectLanes(int mode, DType type, const Lanes& lanes, const Operand& dst, const UbRef* mask,
                 const Operand& a, const Operand& b, Call call);

void FillIndices(DType type, const Lanes& lanes, const Operand& dst, uint64_t first_bits, Call call);
void GatherElements(int element_bytes, const Lanes& lanes, const Operand& dst, const UbRef& src,
                    const UbRef& offsets, int64_t base, Call call);
void GatherBlocks(const Operand& dst, const UbRef& src, const UbRef& offsets, int64_t repeats, Call call);
void BroadcastToBlocks(int element_bytes, const Operand& dst, const UbRef& src, int64_t repeats, Call call);
void CopyLanes(DType type, const Lanes& lanes, const Operand& dst, const Operand& src, Call call);
void Transpose16x16(const UbRef& dst, const UbRef& src, Call call);

// The 16 blocks of one side of TransDataTo5HD, which all move on by the stride with each repeat.
struct BlockList {
    static constexpr int kBlocks = 16;

    UbRef blocks[kBlocks];
    int64_t repeat_stride;
    bool high_half;  // of each block, for 8-bit elements
};
void TransposeBlocks(int element_bytes, const BlockList& dst, const BlockList& src, int64_t repeats, Call call);

// Packs the lanes that `pattern` picks, and returns how many. A scalar pattern is one of the seven built in.
// A negative `count` means whole repeats.
int64_t CompressLanes(int element_bytes, const UbRef& dst, const Operand& src, const Operand& pattern,
                      int64_t count, int64_t repeats, Call call);

enum class Reduction : uint8_t { kSum, kMax, kMin };
enum class ReduceLayout : uint8_t { kValueIndex, kIndexValue, kValue, kIndex };
enum class ReduceGroup : uint8_t { kPair, kBlock, kRepeat };

// One result for each group of lanes. `dst_stride` counts the results of one repeat as a unit.
void ReduceGroups(Reduction kind, ReduceGroup group, ReduceLayout layout, DType type, const Lanes& lanes,
                  const UbRef& dst, int64_t dst_stride, const Operand& src, Call call);
void ReduceAll(Reduction kind, bool with_index, DType type, const Lanes& lanes, const UbRef& dst,
               const Operand& src, const UbRef& work, Call call);

// The value that the last ReduceSum left in the accumulator register.
uint64_t SumRegisterBits(Call call);

}  // namespace opgen_sim
