// Filling each row of a tile with its own value.
#pragma once

#include "_common/kernel/row_broadcasts.h"

namespace opgen::rows {

template <typename T>
__aicore__ inline void BroadcastRows(const AscendC::LocalTensor<T>& dst,
                                     const AscendC::LocalTensor<T>& values, const Scratch& scratch,
                                     const Shape& box)
{
    const Ints filled = As<int32_t>(scratch.blocks);
    FillBlocks(filled, As<int32_t>(values), box.rows);
    VectorBarrier();
    for (Strip strip(box.Padded()); strip.Next();) {
        const uint16_t next = strip.alongRow ? 0 : 1;
        AscendC::Copy(As<int32_t>(dst)[strip.FirstLane()], filled[strip.row * kBlockLanes], strip.mask,
                      strip.repeats, AscendC::CopyRepeatParams{1, 0, strip.Stride(), next});
    }
}

}  // namespace opgen::rows
