// The tiling of the kernel that adds rows to the rows of a table.
#pragma once

#include <cstdint>

#include "_common/tiling/dtype.h"

namespace opgen {

struct ScatterTiling {
    int64_t count;
    int64_t tableRows;
    int64_t width;
    int32_t slabWidth;
    int32_t slabCores;  // these share a row
    int32_t rowCores;   // so many groups of them take other rows of the table
    Dtype indexDtype;
};

struct ScatterPlan {
    uint32_t cores;
    ScatterTiling tiling;
};

inline ScatterPlan TileScatterAdd(Dtype indexDtype, int64_t count, int64_t tableRows, int64_t width,
                                  int allCores)
{
    constexpr int64_t kSlabWidth = 1024;
    constexpr int64_t kElemsPerCore = 4096;
    const int64_t shares = count * width / kElemsPerCore;
    const int64_t cores = shares < 1 ? 1 : shares < allCores ? shares : allCores;
    const int64_t slabs = (width + kSlabWidth - 1) / kSlabWidth;
    const int32_t slabCores = static_cast<int32_t>(slabs < cores ? slabs : cores);
    const int32_t rowCores = static_cast<int32_t>(cores / slabCores);
    return {static_cast<uint32_t>(rowCores * slabCores),
            {count, tableRows, width, kSlabWidth, slabCores, rowCores, indexDtype}};
}

}  // namespace opgen
