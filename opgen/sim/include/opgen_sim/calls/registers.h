// The library's side of MicroAPI: instructions on the registers of a dav-3510 vector unit.
#pragma once

#include "opgen_sim/calls/vector.h"

namespace opgen_sim {

constexpr int kRegisterBytes = 256;

// A register is a variable of the kernel, which only the library looks into. A mask has a byte, 0 or 0xFF,
// for each of its bits, so that the bit for a lane lies where that lane starts.
struct Register {
    struct History {
        uint64_t written_at = 0;  // instructions are numbered from 1
        uint64_t newest_load;     // of those that this value was computed from
        uint64_t loads;           // bit n % 64 for each of them
        uint64_t common_bytes;    // of a mask: all its 8-byte words, and-ed together
        uint32_t lifetime;
        uint16_t origin;  // of the poison
        bool has_poison;
    };

    alignas(16) uint8_t data[kRegisterBytes];
    uint8_t poison[kRegisterBytes];
    History history;
};

// A 64-bit type may come in two parts: a register of low words and one of high words.
struct Layout {
    DType type;
    uint8_t parts;
};

void BeginVectorFunction(Call call);
void EndVectorFunction();
void NoteSoftwareLoop(const char* flaw, Site site);

enum class UbStream : uint8_t { kLoads, kStores };
void OrderUbStreams(UbStream earlier, UbStream later, Call call);

enum class RegisterOp : uint8_t {
    kCopy, kAbs, kNeg, kRelu, kAdd, kSub, kMul, kMax, kMin, kPrelu, kAbsSub, kMulAddDst, kMulDstAdd,
    kNot, kAnd, kOr, kXor, kShiftLeft, kShiftRight,
    kExp, kLn, kLog2, kLog10, kSqrt, kDiv, kExpSub,  // for floats, these are good to 1 ulp
};

struct Operation {
    RegisterOp op;
    Layout layout;
    bool merges = false;  // lanes that the mask leaves out keep their value, and do not become 0
    Precision precision = {};
};

// `b` is null for an operation with one source, and a null `mask` takes every lane.
void ComputeRegister(Operation operation, Register* dst, const Register* a, const Register* b,
                     const Register* mask, Call call);
void ComputeWithScalar(Operation operation, Register* dst, const Register* a, uint64_t scalar_bits,
                       const Register* mask, Call call);
void FillRegister(Operation operation, Register* dst, uint64_t scalar_bits, const Register* mask, Call call);
void FillFromFirstLane(Operation operation, Register* dst, const Register* src, const Register* mask,
                       Call call);
void CountInRegister(Layout layout, bool descends, Register* dst, uint64_t first_bits, Call call);
void SelectRegister(Layout layout, Register* dst, const Register* a, const Register* b, const Register* mask,
                    Call call);

// On 32-bit integers. A null `carry_in` stands for 0 in a sum and for 1 in a difference.
void AddWithCarry(bool subtracts, Register* carry, Register* dst, const Register* a, const Register* b,
                  const Register* carry_in, const Register* mask, Call call);
void MultiplyLong(DType type, Register* low, Register* high, const Register* a, const Register* b,
                  const Register* mask, Call call);

// A null `b` stands for the scalar.
void CompareRegister(Comparison mode, Layout layout, Register* dst, const Register* a, const Register* b,
                     uint64_t scalar_bits, const Register* mask, Call call);

// Turns on every `step`-th of the first `count` lanes.
void MakeMask(Register* dst, int lane_bytes, int64_t count, int step, Call call);
void MaskFromVectorMask(Register* dst, int lane_bytes, Call call);
void MaskFromBits(Register* dst, int lane_bytes, const Register* src, int part, Call call);
void CombineMasks(RegisterOp op, Register* dst, const Register* a, const Register* b, const Register* mask,
                  Call call);
void SelectMask(Register* dst, const Register* a, const Register* b, const Register* mask, Call call);

struct Conversion {
    Layout to;
    Layout from;
    Rounding rounding;
    uint8_t slot;  // where the narrower element lies in the wider one's lane
    bool can_overflow;
    bool asks_to_saturate;
};
void ConvertRegister(Conversion conversion, Register* dst, const Register* src, const Register* mask,
                     Call call);
void RoundRegister(DType type, Rounding mode, Register* dst, const Register* src, const Register* mask,
                   Call call);

enum class RegisterKind : uint8_t { kVector, kMask, kLoadStream, kStoreStream };

void InterleaveRegisters(RegisterKind kind, Layout layout, bool undoes, Register* dst0, Register* dst1,
                         const Register* src0, const Register* src1, Call call);
void PackRegister(RegisterKind kind, Layout from, bool high_half, Register* dst, const Register* src,
                  Call call);
void UnpackRegister(RegisterKind kind, Layout to, bool high_half, Register* dst, const Register* src,
                    Call call);
void PermuteRegister(int lane_bytes, Register* dst, const Register* src, const Register* indices, Call call);
void SqueezeRegister(int lane_bytes, bool keeps_count, Register* dst, const Register* src,
                     const Register* mask, Call call);
void CountMaskBits(int lane_bytes, Register* dst, const Register* mask, Call call);
void ReduceRegister(Reduction kind, ReduceGroup group, DType to, Layout from, Register* dst,
                    const Register* src, const Register* mask, Call call);
void CountValues(bool high_half, bool cumulative, Register* dst, const Register* src, const Register* mask,
                 Call call);

// How a load or store arranges elements of `width` bytes. A packed element is `factor` times as wide in the
// register.
struct Distribution {
    enum Kind : uint8_t {
        kNone, kPlain, kOneElement, kPacked, kInterleaved, kRepeated, kAlternate, kOneBlock, kElementToBlock,
    };

    Kind kind;
    uint8_t width;
    uint8_t factor = 1;
};

// `second` is the other register of an interleaved transfer.
void LoadRegister(Distribution distribution, Register* dst, Register* second, const void* src, Call call);
void StoreRegister(Distribution distribution, void* dst, const Register* src, const Register* second,
                   const Register* mask, Call call);
void StoreWideRegister(Distribution distribution, void* dst, const Register* src, const Register* mask,
                       Call call);
void LoadBlocks(int lane_bytes, Register* dst, const void* src, int64_t stride, const Register* mask,
                Call call);
void StoreBlocks(int lane_bytes, void* dst, const Register* src, int64_t stride, const Register* mask,
                 Call call);

// `bytes` of UB hold the mask's 256 bits: with 16 each stands for two, and with 64 every other one counts.
void LoadMask(Register* dst, const void* src, int bytes, Call call);
void StoreMask(void* dst, const Register* src, int bytes, Call call);

struct Indexing {
    Layout lanes;
    int element_bytes;  // in UB
    Layout indices;
};
void GatherFromUb(Indexing indexing, Register* dst, const void* base, const Register* indices,
                  const Register* mask, Call call);
void GatherBlocksFromUb(Register* dst, const void* base, const Register* offsets, const Register* mask,
                        Call call);
void ScatterToUb(Indexing indexing, void* base, const Register* src, const Register* indices,
                 const Register* mask, Call call);

// What a run of unaligned loads or stores carries from one to the next: the bytes of UB in [begin, end).
struct StreamRegister {
    Register held;
    int64_t begin;
    int64_t end;
};
void PrimeLoads(StreamRegister& stream, const void* src, Call call);
void LoadUnaligned(Layout layout, Register* dst, StreamRegister& stream, const void* src, int64_t step_bytes,
                   Call call);
void StoreUnaligned(Layout layout, void* dst, const Register* src, StreamRegister& stream, int64_t count,
                    Call call);
void StoreMaskUnaligned(int lane_bytes, void* dst, const Register* src, StreamRegister& stream, Call call);
void FinishStores(const void* end, StreamRegister& stream, Call call);

// The AR register counts the bytes that Squeeze has picked and StoreUnAlign has stored.
void StoreSqueezed(Layout layout, void* base, const Register* src, StreamRegister& stream, Call call);
int64_t SqueezedBytes(Call call);
void ClearSqueezedBytes(Call call);

}  // namespace opgen_sim
