// The kernel that copies the rows of a table that indices pick into a contiguous tensor.
#pragma once

#include "_common/tiling/indexing.h"
#include "_common/tiling/launch.h"

namespace opgen {

constexpr uint32_t kTakenIndices = 2048;  // UB holds so many at once

struct TakeTiling {
    int64_t entries;
    int64_t rowBytes;
    int64_t strideBytes;  // in the table
    IndexRange range;
    uint16_t slabBytes;  // of a row at a time
    uint16_t tileEntries;
    uint16_t slabSharers;  // so many cores take other slabs of the same entries
    uint16_t cores;
};

const Launch* PrepareTake(uint8_t* table, uint8_t* indices, uint8_t* values, const TakeTiling& tiling);

}  // namespace opgen
