// Choosing the cores, the tile and the buffers of a kernel of whole rows.
#pragma once

#include "_common/tiling/whole_rows.h"

namespace opgen::rows {

// A call that suits a kernel.
struct Matrix {
    int64_t rows;
    int64_t groupRows;  // a tile, and a core's block, is whole groups
    Computing computing;
    bool hasReducedValues;
    bool mayCutRows;
};

// In rows, or in groups of rows.
inline int64_t LongestBlock(const RowTiling& tiling)
{
    return DivideUp(tiling.blockLength - tiling.taper, 1 << kFractionBits);
}

// Without groups or sums. None if a group does not fit UB, or if the general kernel had better cut its rows.
std::optional<Blocks> TileMatrix(const Problem& problem, const Matrix& matrix, const Instance& instance,
                                 const Work& work, const TilingOptions& options);

}  // namespace opgen::rows
