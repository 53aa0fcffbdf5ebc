// More tiling data, for a kernel that looks rows up in a table. Each index serves a group of rows, as a
// token's position does its heads. A tile is whole groups.
#pragma once

#include <cstdint>

namespace opgen::rows {

struct Groups {
    int64_t tableRows;
    uint32_t indexStride;
    uint32_t groupRows;
    uint32_t runRows;  // those that one copy can take: a group's, or a tile's
    bool hasLongIndices;
    bool wraps;  // a negative index counts from the end
};

}  // namespace opgen::rows
