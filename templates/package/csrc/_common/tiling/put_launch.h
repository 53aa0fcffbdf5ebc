// The kernel that copies rows to the rows of a table that indices pick. Two tables may share the indices.
#pragma once

#include "_common/tiling/indexed_store.h"
#include "_common/tiling/launch.h"

namespace opgen {

constexpr int kPutTables = 2;
constexpr uint32_t kPutTileBytes = 32 << 10;

// In bytes.
struct PutRows {
    uint32_t tableStride;
    uint32_t valuesStride;
    uint32_t length;  // none if the table is absent
};

struct PutTiling {
    uint32_t entries;
    IndexRange range;
    PutRows rows[kPutTables];
    uint32_t coreEntries;
    uint16_t tileEntries;
    uint16_t cores;
};

struct PutAddresses {
    uint8_t* tables[kPutTables];
    uint8_t* values[kPutTables];
    uint8_t* indices;
};

const Launch* PreparePut(const PutAddresses& addresses, const PutTiling& tiling);

}  // namespace opgen
