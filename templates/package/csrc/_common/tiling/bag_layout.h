// The tiling data of the kernel that sums bags: a few weighted rows of a table each.
#pragma once

#include "_common/tiling/dtype.h"
#include "_common/tiling/indexing.h"

namespace opgen {

constexpr uint32_t kBagSlabBytes = 16 << 10;

// What a formula makes zero where an index is negative.
enum class BagMask : uint8_t { kNothing, kRow, kProduct };

// Strides are in elements.
struct BagTiling {
    int64_t bags;
    int64_t width;
    int64_t tableRows;
    uint32_t tableStride;
    uint32_t indexStrides[2];  // from bag to bag, and within one
    uint32_t weightStrides[2];
    uint32_t addendStride;
    uint32_t resultStride;
    uint32_t slabWidth;  // the columns that are summed at once
    uint16_t bagSize;
    uint16_t cores;
    Dtype table;
    Dtype weights;
    Dtype addend;
    Dtype result;
    BagMask mask;
    bool hasLongIndices;
    bool wraps;
    bool hasWeights;
    bool hasAddend;
    bool bypassesL2;
};

}  // namespace opgen
