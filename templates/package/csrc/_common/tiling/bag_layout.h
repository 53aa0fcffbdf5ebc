// The tiling data of the kernel that sums bags: a few weighted rows of a table each.
#pragma once

#include "_common/tiling/dtype.h"
#include "_common/tiling/indexing.h"

namespace opgen {

constexpr uint32_t kBagTileBytes = 16 << 10;
constexpr uint32_t kMostTileBags = 64;

// What a formula makes zero where an index of the first table is negative.
enum class BagMask : uint8_t { kNothing, kRow, kProduct };

// Strides are in elements.
struct BagStrides {
    uint32_t bag;
    uint32_t entry;
};

struct BagTable {
    int32_t rows;  // none if it is absent
    uint32_t stride;
    BagStrides indices;
    Dtype dtype;
    bool hasLongIndices;
    bool wraps;
    bool bypassesL2;
};

struct BagTiling {
    uint32_t bags;
    uint32_t width;
    BagTable tables[2];  // their rows are added before they are weighted
    BagStrides weightStrides;
    uint32_t addendStrides[2];
    uint32_t resultStride;
    uint16_t slabWidth;  // the columns that are summed at once
    uint16_t cores;
    uint8_t tileBags;
    uint8_t bagSize;
    uint8_t addendCount;
    Dtype addends[2];
    Dtype weights;
    Dtype result;
    BagMask mask;
    bool hasWeights;
};

}  // namespace opgen
