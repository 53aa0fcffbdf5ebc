// The part of the tiling data that every general pointwise kernel has. The host fills it in at each call.
// Kernels take it by value, so all of it is plain data with no initialisers.
#pragma once

#include <cstdint>

#include "_common/tiling/dtype.h"
#include "_common/tiling/sizes.h"

namespace opgen {

// How a tensor's elements lie in 32-bit lanes, whatever dtype they are stored in.
enum class Form : uint8_t {
    kFloat,
    kInt32,
    kInt64,  // two planes: the low words, and the high
    kTruth,  // a bool result, as 0.0 or 1.0
};

constexpr uint32_t kMaxCopyBlocks = 4095;
constexpr int kOwnRoom = -1;

// See banks.h.
constexpr uint32_t kSideBytes = 256;
constexpr uint32_t kBankRowBytes = 2 * kSideBytes;
constexpr uint32_t kStoreyBytes = 64 << 10;

// How the work is cut into tiles and dealt to the cores, each of which takes one run of units.
// With one dimension a unit is `unitElems` elements, and otherwise it is a tile.
struct Split {
    int64_t shape[kMaxRank];
    int64_t unitsPerCore;
    int32_t coresWithOneMore;
    int32_t unitElems;
    int32_t tile[kMaxRank];
    int32_t rank;
};

// Sizes and offsets in bytes.
struct UbMap {
    uint32_t inQueue;  // one buffer, which holds a tile of every input
    uint32_t outQueue;
    uint32_t work;
    uint32_t near;         // the planes on the first side of the banks, which come first in UB
    uint32_t far;          // those on the second, which come last
    uint32_t plane;        // a tile in 32-bit lanes
    uint32_t halves;       // in `work`: where 8-bit types pass through float16
    uint32_t staging;      // in `work`: where planes wait for a Gather
    uint32_t stagedPlane;  // from the first plane there to the second
    uint32_t joinTable;    // in `work`: the offsets that interleave two planes into int64
    Dtype packed[2];       // what the routine gets its first operands in, and its others
    uint8_t buffers;
    bool joinsInt64;
    bool outIsFar;
};

enum class Region : uint8_t { kInQueue, kOutQueue, kWork, kNear, kFar };
constexpr int kRegions = 5;

// Where one of the tensors that the compute function names lies.
struct Place {
    uint32_t offset;
    Region region;
};

enum class Access : uint8_t {
    kSkip,    // a result that this launch does not store
    kFill,    // an input that is one number
    kDense,   // copies bring it in the order of the tile
    kGather,  // copies bring each element once, and Gather spreads them over the tile
};

struct Operand {
    int64_t stride[kMaxRank];  // in elements
    int32_t fill[2];           // by plane
    uint32_t queueOffset;
    uint32_t tableOffset;  // in `work`: Gather's offsets
    uint16_t place[2];     // by plane
    // The dimensions along which it varies within a tile, by rising stride. The first `runDims` of them are
    // one contiguous run.
    uint8_t order[kMaxRank];
    uint8_t dims;
    uint8_t runDims;
    uint8_t tensor;  // among the kernel's GM arguments
    uint8_t elementBytes;
    Dtype stored;
    Form form;
    Access access;
    bool stridesRuns;  // one copy can take all runs along the next dimension
    bool inQueue;      // computed on where it lies in its queue
    bool bypassesL2;
    bool isColumn;  // one value for each long row of the tile, which needs no Gather
    bool resident;  // kept from tile to tile for as long as it stays the same
};

// The counts are the most that any instance of the kernel has.
template <int kInputCount, int kOutputCount, int kPlaceCount>
struct Layout {
    static constexpr int kInputs = kInputCount;
    static constexpr int kOutputs = kOutputCount;

    Split split;
    UbMap ub;
    Operand inputs[kInputCount];
    Operand outputs[kOutputCount];
    Place places[kPlaceCount];  // input planes, then registers, then masks
    int32_t inputCount;
    int32_t outputCount;
};

}  // namespace opgen
