// Tiling a copy that pads, flips or rolls.
#pragma once

#include <algorithm>
#include <vector>

#include "_common/tiling/remap_layout.h"

namespace opgen {

struct IndexRun {
    int64_t length;
    int64_t first;  // or kFilledRun
    int64_t step;

    bool IsFilled() const { return first == kFilledRun; }
    bool IsInOrder() const { return IsFilled() || step == 1; }
    int64_t Last() const { return first + (length - 1) * step; }
};

struct RemappedDim {
    std::vector<IndexRun> runs;  // none is empty
    int64_t sourceStride;        // in bytes
    int64_t targetStride;

    int64_t Length() const;
    int64_t SourceLength() const;  // up to the highest index that is read
    bool IsInOrder() const
    {
        return std::all_of(runs.begin(), runs.end(), [](const IndexRun& run) { return run.IsInOrder(); });
    }
};

// With as few dimensions as will do, innermost first. An element is then 1, 2 or 4 bytes.
struct RemapShape {
    // Each dimension of either side spans those before it, and the first is contiguous.
    RemapShape(const std::vector<RemappedDim>& given, int64_t givenBytes, uint64_t fillBits);

    std::vector<RemappedDim> dims;
    int64_t elementBytes = 1;
    bool swapsHalves = false;  // an element is a pair of those that are flipped
    uint64_t fill;             // eight bytes of filled elements
};

// Of at most kRemapRank dimensions, whose indices are below 2^31.
RemapTiling TileRemap(const RemapShape& shape, int cores);

}  // namespace opgen
