// A shift for the rows of a tile, about which their variance loses little.
#pragma once

#include "_common/kernel/row_reductions.h"

namespace opgen::rows {

// The mean of the first few lanes. Their squared deviations are among those of all, so it is at most 16
// standard deviations from the mean of 16,384, and that costs a deviation from it 4 bits at worst.
__aicore__ inline void RoughMean(const Floats& dst, const Floats& src, Shape box)
{
    box.cols = Min(box.cols, box.cols > kLongRow ? kRepeatLanes : kBlockLanes);
    if (box.cols > kBlockLanes || box.rows <= kFewRows) {
        WholeReduce<kAdd>(dst, src, box);
    } else {
        ReduceFirstBlocks<kAdd>(dst, src, box);
    }
    VectorBarrier();
    AscendC::Muls(dst, dst, 1.0f / static_cast<float>(static_cast<int32_t>(box.cols)), box.rows);
}

}  // namespace opgen::rows
