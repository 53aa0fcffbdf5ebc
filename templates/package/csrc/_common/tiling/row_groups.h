// More tiling data, for a kernel whose rows come in groups, as a token's heads do. A group may share a row
// of a table. A tile is whole groups.
#pragma once

#include <cstdint>

namespace opgen::rows {

struct Groups {
    int64_t tableRows;
    uint32_t indexStride;
    uint16_t groupRows;
    // Those that one copy can take: a group's, or a tile's. With 0, it takes the same row of every group.
    uint16_t inRunRows;
    uint16_t outRunRows;
    bool hasLongIndices;
    bool wraps;  // a negative index counts from the end
};

}  // namespace opgen::rows
