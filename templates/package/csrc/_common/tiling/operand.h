// The tiling data that all general kernels have. Their tensors' dtypes and strides are known only at the
// call. Kernels take it by value, so it is plain data with no initialisers.
#pragma once

#include <cstdint>

#include "_common/tiling/dtype.h"
#include "_common/tiling/sizes.h"

namespace opgen {

// How a tensor's elements lie in 32-bit lanes, whatever dtype they are stored in.
enum class Form : uint8_t {
    kFloat,
    kInt32,
    kInt64,  // two buffers: the low words, and the high
    kTruth,  // a bool result, as 0.0 or 1.0
};

enum class Source : uint8_t {
    kNone,    // a result that this launch does not store
    kNumber,  // the same in every lane
    kIota,    // each element is its own offset
    kMemory,
};

// A tensor's dtype, and where it lies in UB. Offsets are in blocks.
struct Operand {
    uint16_t queued;  // in its queue's buffer
    uint16_t lanes;   // among the operands' own buffers
    uint16_t spare;   // there too: for a temporary that cannot take over the lanes
    uint16_t word;    // from its low words to its high
    Dtype stored;
    Source source;
    uint8_t number;      // in FurtherDims
    bool isInQueue : 1;  // computed on where it is copied
    bool isLasting : 1;  // its lanes serve several tiles
    bool hasSpare : 1;
    bool bypassesL2 : 1;
};

// When a kernel gives its buffer of inputs back to the queue.
enum class Release : uint8_t {
    kAfterCasts,
    kAfterUse,      // some are computed on where they lie
    kAfterWeights,  // so are some that usually have a queue of their own, and are read late
    kAfterRow,      // it holds a whole row for all passes
};

// The buffers that all operands pass through, as offsets in blocks.
struct StagingOffsets {
    uint16_t halves;  // 8-bit types, as float16
    uint16_t staged;  // lanes that are not yet in the order of the tile
    uint16_t stagedWord;
    uint16_t join;  // two buffers that are being interleaved, and the table that does it
    uint16_t joinLanes;
    uint16_t slabs;  // between rows and their reductions
    uint16_t blocks;
};

// Lengths are in floats.
struct UbSizes {
    uint16_t tileLength;
    uint16_t reducedLength;
    uint16_t treeLength;     // of a temporary that only a reduction down columns needs
    uint16_t squaresLength;  // of one that only holds squares until they are summed
    uint16_t lowLength;      // of the operands' own buffers, on each side of the banks and on neither
    uint16_t highLength;
    uint16_t stagingLength;
    uint16_t inLength;  // of a buffer of each queue
    uint16_t keptLength;
    uint16_t outLength;
    StagingOffsets staging;
    uint8_t inBuffers;
    uint8_t outBuffers;
    Release release;
    bool keepsInputs : 1;  // some stay in a queue of their own from tile to tile
    bool writesQueue : 1;  // results are computed in their queue
};

// Sizes and strides beyond those in the other tiling data. Most calls have none, and do not pass this.
template <int kStrideCount>
struct FurtherDims {
    int64_t shape[kMaxRank];
    int64_t strides[kStrideCount];
};

struct DimsView {
    const int64_t* shape;
    const int64_t* strides;
};

constexpr uint32_t kMaxCopyBlocks = 4095;
// Results of 8 bits pass through float16 in pieces of this many.
constexpr uint32_t kBytePiece = 4096;

}  // namespace opgen
