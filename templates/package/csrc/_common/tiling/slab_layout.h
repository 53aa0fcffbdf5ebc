// The tiling data of the kernels that gather and scatter single elements within a part of the table that UB
// holds.
//
// They see a table as [leads, rows, cols], and its indices and values as [leads, entries, cols]. Each index
// picks a row within its own column. A slab is some of the columns. Strides are in elements.
#pragma once

#include "_common/tiling/dtype.h"
#include "_common/tiling/indexing.h"

namespace opgen {

struct SlabStrides {
    int64_t lead;
    int64_t row;  // or entry
};

struct SlabTiling {
    int64_t leads;
    int64_t entries;
    SlabStrides table;
    SlabStrides indices;
    IndexRange range;
    uint32_t cols;
    uint16_t slabCols;
    uint16_t batch;         // so many short tables, which follow each other, are taken as one
    uint16_t chunkEntries;  // UB holds their indices at once
    uint16_t cores;
    uint8_t elementBytes;  // in UB
    bool bypassesL2;
};

// Its values are contiguous. A table that is longer than a window passes through UB for each chunk.
struct GatherTiling {
    SlabTiling slabs;
    uint32_t windowBytes;
    uint32_t windows;  // buffers
};

struct SlabScatterTiling {
    SlabTiling slabs;
    SlabStrides values;
    Scattered what;
};

}  // namespace opgen
