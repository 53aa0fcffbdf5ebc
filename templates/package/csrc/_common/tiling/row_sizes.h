// The sizes by which the host and the kernels divide rows.
#pragma once

#include "_common/tiling/sizes.h"

namespace opgen::rows {

constexpr uint32_t kBlockLanes = kBlockBytes / kLaneBytes;
constexpr uint32_t kRepeatLanes = 64;
constexpr uint32_t kMaxRepeats = 255;
constexpr uint32_t kMaxTileRows = kMaxRepeats * kBlockLanes;  // one Brcb fills that many
// Longer rows are padded to whole repeats in UB, and others to whole blocks.
constexpr uint32_t kLongRow = 512;
// The squares of a longer row are added half to half as they are made.
constexpr uint32_t kHalvedRow = 4096;
// A short weight is repeated until it has this many lanes, so that instructions need not step over any.
constexpr uint32_t kWeightLanes = 1024;
// A row of up to this many repeats gets a block of its reduced value for each.
constexpr uint32_t kFewSlabs = 4;

constexpr int kFractionBits = 8;

// The tiling data of a kernel whose tiles are whole rows. Lengths are in elements.
struct RowTiling {
    // The first cores start sooner, and take more. Both are in fractions of a row, or of a group of rows.
    uint32_t blockLength;
    uint16_t taper;
    uint16_t tileRows;  // those that UB holds at once
    uint16_t rowLength;
    uint16_t pitch;          // from one row to the next in UB
    uint16_t tileLength;     // of a buffer for a tile
    uint16_t reducedLength;  // of a buffer for one value a row
    uint16_t bandLength;     // a shared row is repeated to this length
    uint16_t sharedLength;   // of a buffer for that
    uint16_t pickedLength;   // of a buffer for one row a group
    uint16_t slabsLength;    // of the two buffers between rows and their reductions
    uint16_t blocksLength;
    uint8_t inBuffers;
    uint8_t outBuffers;
    bool bypassesL2;  // the inputs would only push the results out of the cache
    // For register loops
    uint8_t pieces;  // of a row, each of which is reduced by itself
    uint8_t pieceRepeats;
    bool byColumns;  // rows have no padding, and a register holds one column of 64
};

// A row of `cols` elements is so many of the tiling's rows, of which the last may be shorter.
struct Cuts {
    int64_t cols;
    int64_t pieces;
};

// Each core stores `count` partial sums of a summed row, each of so many of its rows.
struct Sums {
    uint32_t count;
    uint32_t rows;
};

}  // namespace opgen::rows
