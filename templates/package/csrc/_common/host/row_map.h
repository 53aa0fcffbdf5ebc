#pragma once

#include "_common/host/ub_map.h"
#include "_common/tiling/row_tiler.h"

namespace opgen::rows {

// The lanes from one row of a tile to the next.
inline int64_t Pitch(int64_t cols, const Split& split)
{
    return RoundUp(cols > 0 ? cols : 1, cols > kLongRow ? kRepeatLanes : split.pitchStep);
}

// Whether a summed output is added up in UB. Otherwise every row of it is stored, for the host to sum.
inline bool AddsUpSums(const LayoutView& layout)
{
    return layout.split.passes == 0 && layout.split.tileCols >= layout.space.cols;
}

// For the tile and the passes in layout.split, works out where everything lies in UB. Returns the bytes that
// this takes.
int64_t MapUb(const LayoutView& layout, const Problem& problem, const Needs& needs);

}  // namespace opgen::rows
