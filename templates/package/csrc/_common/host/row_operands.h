// How each operand of a general row kernel is copied for a given tile, and where it then lies in UB.
#pragma once

#include "_common/tiling/general_rows.h"

namespace opgen::rows {

using RowUse = OperandUse<Layout>;

// Whether a summed output is added up in UB.
inline bool AddsUpSums(const Space& space, const Split& split)
{
    return !split.inPasses && split.tileCols >= space.cols;
}

UbUse PlaceOperands(UbSizes& ub, const Problem& problem, const Kernel& kernel, const Split& split,
                    int stateWords);

}  // namespace opgen::rows
