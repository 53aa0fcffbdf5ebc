// The tiling data of a SIMT kernel. Threads take no structs, so they read it from UB as a table of words.
#pragma once

#include "_common/tiling/operand.h"

namespace opgen::simt {

constexpr int kMaxDims = kMaxRank + 1;  // a stage has its columns besides

// The rank, then the words of each dimension, then those of each operand.
enum DimWord { kSize, kMagic, kShift, kDimWords };
enum OperandWord { kStored, kFillLow, kFillHigh, kStrides, kOperandWords = kStrides + kMaxDims };
constexpr int kFirstDimWord = 1;
constexpr int kFirstOperandWord = kFirstDimWord + kMaxDims * kDimWords;

// In place of a Dtype: an input that is one number or an index, or a result that this launch does not store.
constexpr uint32_t kNoTensor = 0xFF;

// The most zeros in one copy. With the table, that still leaves the data cache its full 128 KiB of UB.
constexpr uint32_t kZeroBytes = 32 * 1024;

// A result that copies fill with zeros, so that threads need only visit its diagonal.
struct Zeros {
    uint64_t bytes;  // 0 if threads visit every element
    uint64_t bytesPerCore;
    uint64_t elementBytes;
};

template <int kOperandCount>
struct Layout {
    static constexpr int kOperands = kOperandCount;

    uint64_t count;
    Zeros zeros;
    uint64_t table[kFirstOperandWord + kOperands * kOperandWords];
};

}  // namespace opgen::simt
