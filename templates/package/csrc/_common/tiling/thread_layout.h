// The tiling data of a SIMT kernel. Threads take no structs, so they read it from UB as a table of words.
#pragma once

#include "_common/tiling/layout.h"

namespace opgen::simt {

// The rank, then the words of each dimension, then those of each operand.
enum DimWord { kSize, kMagic, kShift, kDimWords };
enum OperandWord { kStored, kFillLow, kFillHigh, kStrides, kOperandWords = kStrides + kMaxRank };
constexpr int kFirstDimWord = 1;
constexpr int kFirstOperandWord = kFirstDimWord + kMaxRank * kDimWords;

// In place of a Dtype: an input that is one number, or a result that this launch does not store.
constexpr uint32_t kNoTensor = 0xFF;

template <int kOperands>
struct Layout {
    static constexpr int kWords = kFirstOperandWord + kOperands * kOperandWords;
    // This is all the UB that the kernel asks for, so the data cache gets its full 128 KiB.
    static constexpr uint32_t kUbBytes =
        (kWords * sizeof(uint64_t) + kBlockBytes - 1) / kBlockBytes * kBlockBytes;

    uint64_t count;
    uint64_t table[kWords];
};

}  // namespace opgen::simt
