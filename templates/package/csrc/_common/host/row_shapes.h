// The shapes that a row kernel's tensors take in UB.
#pragma once

#include "_common/tiling/indexed_store.h"
#include "_common/tiling/row_tiler.h"

namespace opgen::rows {

// The lanes from one row of a tile to the next.
inline int64_t Pitch(int64_t cols, const Split& split)
{
    return RoundUp(cols > 0 ? cols : 1, cols > kLongRow ? kRepeatLanes : split.pitchStep);
}

// After how many rows a tensor repeats. It is all the rows for one that never does.
inline int64_t RowPeriod(const Space& space, const Tensor& tensor)
{
    int64_t period = 1;
    int64_t rows = 1;
    for (int dim = 0; dim < space.rowDims; ++dim) {
        rows *= space.shape[dim];
        period = tensor.stride[dim] != 0 ? rows : period;
    }
    return period;
}

// Whether a shared row is repeated. Instructions that step from one short row to the next waste lanes.
inline bool TakesBands(int64_t pitch, int64_t tileRows)
{
    constexpr int kTooFewRows = 8;
    return pitch <= kWeightLanes / 2 && tileRows > kTooFewRows;
}

// The sizes of a kernel's Scratch.
struct ScratchBlocks {
    int64_t slabs;
    int64_t blocks;
};

inline ScratchBlocks ScratchFor(int64_t tileRows, int64_t pitch)
{
    const int64_t slabs = pitch > kBlockLanes ? DivideUp(pitch, kRepeatLanes) : 0;
    // A last, shorter tile may fill a little more than the slabs, and then leaves the blocks unused.
    return {
        slabs <= kFewSlabs ? RoundUp(tileRows, kBlockLanes) * slabs : RoundUp(tileRows * slabs, kBlockLanes),
        RoundUp(tileRows * std::max<int64_t>(DivideUp(slabs, kBlockLanes), 1), kBlockLanes)};
}

// The buffers of a kernel's LastWrites.
struct LastWritesSizes {
    int64_t chunk;
    int bucketBits;

    int64_t Bytes() const
    {
        return kBlockBytes + (kMostOwnIndices + (1 << bucketBits) + 4 * chunk) * kLaneBytes;
    }
};

inline LastWritesSizes LastWritesFor(int64_t indices)
{
    constexpr int64_t kLongestChunk = 2048;
    constexpr int64_t kBucketsPerIndex = 16;
    int bits = 6;
    while ((1 << bits) < kBucketsPerIndex * std::min<int64_t>(indices, kMostOwnIndices)) {
        ++bits;
    }
    return {std::min(RoundUp(indices, kRepeatLanes), kLongestChunk), bits};
}

}  // namespace opgen::rows
