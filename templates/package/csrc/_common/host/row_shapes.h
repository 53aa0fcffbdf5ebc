// The shapes that a row kernel's tensors take in UB.
#pragma once

#include "_common/tiling/indexed_store.h"
#include "_common/tiling/row_tiler.h"

namespace opgen::rows {

// In lanes. Each row of each tensor starts a block, in its own dtype.
inline int32_t PitchStep(const Problem& problem, bool afterSort = false)
{
    constexpr int32_t kSortedAtOnce = 32;
    int32_t step = problem.Sorts() && !afterSort ? kSortedAtOnce : int32_t{kBlockLanes};
    for (int at = 0; at < problem.inputs + problem.outputs; ++at) {
        const Tensor& tensor = problem.tensors[at];
        if (tensor.source == Source::kMemory && !tensor.isReduced && tensor.followsSort == afterSort) {
            step = std::max<int32_t>(step, kBlockBytes / tensor.elementBytes);
        }
    }
    // A scan across takes rows of 1, 2 or 4 blocks, or of whole slabs.
    const int64_t cols = afterSort ? problem.ranks.count : problem.space.cols;
    while (problem.space.scans && !problem.space.reducesDown &&
           step < std::min<int64_t>(cols, kRepeatLanes)) {
        step *= 2;
    }
    return step;
}

// The lanes from one row of a tile to the next.
inline int64_t Pitch(int64_t cols, const Split& split)
{
    return RoundUp(cols > 0 ? cols : 1, cols > kLongRow ? kRepeatLanes : split.pitchStep);
}

// Whether a tile holds only some of a line's rows.
inline bool CutsLines(const Space& space, const Split& split) { return split.tileRows < space.lineRows; }

inline int64_t RowTiles(const Space& space, const Split& split)
{
    return CutsLines(space, split) ? space.rows / space.lineRows * DivideUp(space.lineRows, split.tileRows)
                                   : DivideUp(space.rows, split.tileRows);
}

inline int64_t ColTiles(const Space& space, const Split& split)
{
    return DivideUp(std::max<int64_t>(space.cols, 1), split.tileCols);
}

inline int64_t AllTiles(const Space& space, const Split& split)
{
    return RowTiles(space, split) * ColTiles(space, split) * space.outer;
}

// Of tiles that go into the same reduced values.
inline int64_t TileGroups(const Space& space, const Split& split)
{
    if (!split.inPasses) {
        return AllTiles(space, split);
    }
    const int64_t inner = space.reducesDown    ? ColTiles(space, split)
                          : space.lineRows > 1 ? space.rows / space.lineRows
                                               : RowTiles(space, split);
    return inner * (space.reducesOuter ? 1 : space.outer);
}

// The reduced values of a tile.
inline int64_t TileLines(const Space& space, const Split& split)
{
    return space.reducesDown ? split.tileCols : DivideUp(split.tileRows, space.lineRows);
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

// Of a kernel that sorts, in lanes.
struct SortSizes {
    int64_t keptPitch;
    int64_t sortedLength;  // of a buffer for what a tile keeps
    int64_t batchLength;   // of the rows that are sorted together
};

inline SortSizes SortSizesFor(const Problem& problem, const Split& split)
{
    // A longer batch would save few barriers, and take the room of rows.
    constexpr int64_t kBatchLanes = 2048;
    Split kept{};
    kept.pitchStep = PitchStep(problem, /*afterSort=*/true);
    const int64_t keptPitch = Pitch(problem.ranks.count, kept);
    const int64_t pitch = Pitch(split.tileCols, split);
    const int64_t batchRows = std::clamp<int64_t>(kBatchLanes / pitch, 1, split.tileRows);
    return {keptPitch, RoundUp(split.tileRows * keptPitch, kBankRowLanes),
            RoundUp(batchRows * pitch, kBankRowLanes)};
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
