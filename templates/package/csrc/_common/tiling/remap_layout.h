// The tiling data of the kernel that pads, flips and rolls. Along each dimension the target is up to three
// runs, each of which steps evenly through the source or is filled. Strides, spans and pitches are in bytes.
#pragma once

#include <cstdint>

namespace opgen {

constexpr int kRemapRuns = 3;
constexpr int kRemapRank = 6;
constexpr int kShortRemapRank = 3;  // most calls need no more, and then pass fewer arguments
constexpr int32_t kFilledRun = -1;

struct RemapRun {
    int32_t length;
    int32_t first;  // its index in the source, or kFilledRun
    uint32_t tiles;
    uint16_t extent;  // of a tile
    int16_t step;     // -1, 0 or 1
};

struct RemapDim {
    int64_t sourceStride;
    int64_t targetStride;
    RemapRun runs[kRemapRuns];
};

// One side of a tile that is gathered: an index of the cut dimension, and the way to the next in UB.
struct RemapSlab {
    uint16_t span;
    uint16_t pitch;
};

struct RemapHeader {
    int32_t fill[2];      // eight bytes of filled elements
    uint32_t outerTiles;  // along the dimensions outside the cut one
    uint32_t scratchBytes;
    uint16_t sourceBytes;  // of a buffer
    uint16_t targetBytes;
    RemapSlab source;
    RemapSlab target;
    uint16_t cores;
    uint8_t rank;
    uint8_t cut;           // a tile has all of the dimensions before this one
    uint8_t period;        // so many slabs of the target fill whole blocks of offsets
    uint8_t elementBytes;  // 1, 2 or 4
    bool gathers;          // otherwise a tile is some rows of a run, which only copies move
    bool swapsHalves;      // an element is a pair of those that are flipped
    bool fills;
    bool bypassesL2;
};

template <int kRank>
struct RemapTilingOf {
    RemapHeader header;
    RemapDim dims[kRank];  // innermost first
};

using RemapTiling = RemapTilingOf<kRemapRank>;

}  // namespace opgen
