#pragma once

#include "_common/host/ub_map.h"
#include "_common/tiling/row_tiler.h"

namespace opgen::rows {

// The lanes from one row of a tile to the next.
inline int64_t Pitch(int64_t cols, const Split& split)
{
    return RoundUp(cols > 0 ? cols : 1, cols > kLongRow ? kRepeatLanes : split.pitchStep);
}

// After how many rows a tensor repeats. It is all the rows for one that never does.
inline int64_t RowPeriod(const Space& space, const Tensor& tensor)
{
    int64_t period = 1;
    int64_t rows = 1;
    for (int dim = 0; dim < space.rowDims; ++dim) {
        rows *= space.shape[dim];
        period = tensor.stride[dim] != 0 ? rows : period;
    }
    return period;
}

// Whether a summed output is added up in UB. Otherwise every row of it is stored, for the host to sum.
inline bool AddsUpSums(const LayoutView& layout)
{
    return layout.split.passes == 0 && layout.split.tileCols >= layout.space.cols;
}

// In bytes. The queues' are those of one buffer.
struct UbUse {
    int64_t in;
    int64_t out;
    int64_t work;
    int64_t fixed;  // what does not grow with a tile's rows

    int64_t Total(int inBuffers, int outBuffers) const
    {
        return in * inBuffers + out * outBuffers + work + fixed;
    }
};

// For the tile and the passes in layout.split, works out where everything lies in UB.
UbUse MapUb(const LayoutView& layout, const Problem& problem, const Needs& needs);

}  // namespace opgen::rows
