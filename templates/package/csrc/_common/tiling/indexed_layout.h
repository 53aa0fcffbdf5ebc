// The tiling data of the kernel that scatters rows, or single elements into long tables.
//
// It sees a table as [leads, rows, width], its indices as [leads, entries], and the values
// as [leads, entries, width]. Strides are in elements.
#pragma once

#include "_common/tiling/dtype.h"
#include "_common/tiling/indexing.h"

namespace opgen {

constexpr uint32_t kChunkEntries = 2048;  // UB holds so many indices at once

struct IndexTiling {
    int64_t leads;
    int64_t entries;
    int64_t leadStride;
    IndexRange range;
    uint32_t batch;  // so many short tables, which follow each other, are taken as one
    uint32_t cores;
};

// A window is some rows of the table in UB. It comes and goes by lines, and unless all of the table is
// written, only those that an index hits.
constexpr uint32_t kScatterWindowBytes = 64 << 10;
constexpr uint32_t kScatterLineBytes = 8 << 10;
constexpr uint32_t kScatterWindowLines = 64;

struct ScatterTiling {
    IndexTiling indices;
    int64_t width;
    int64_t tableLeadStride;
    int64_t tableRowStride;
    int64_t valuesLeadStride;
    int64_t valuesStride;
    Scattered what;
    uint32_t slabWidth;  // the columns that one core takes
    uint32_t parts;      // so many cores take other rows of the same slab
    uint32_t partRows;
    uint8_t windowShift;
    uint8_t lineShift;  // a line is one row's slab, or a run of single elements
    bool addsInGm;      // by atomic copies, with no window
};

// Where all of a table is written, a core lists the entries of each tile of its rows, and then makes the
// tiles one after another.
constexpr uint32_t kMostListedEntries = 8192;
constexpr uint32_t kMostListedTiles = 2048;
constexpr uint32_t kListedTileBytes = 8 << 10;

struct ListedScatterTiling {
    int64_t width;
    int64_t tableRowStride;
    int64_t valuesStride;
    Scattered what;
    IndexRange range;
    uint32_t partRows;
    uint16_t entries;
    uint16_t slabWidth;
    uint16_t slabSharers;  // so many cores take other slabs of the same rows
    uint16_t cores;
    uint8_t tileShift;
    bool bypassesL2;
};

}  // namespace opgen
