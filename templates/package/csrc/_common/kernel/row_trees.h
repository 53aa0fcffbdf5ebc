// The reductions that the chip has no instruction for, as trees: of integers, products, and down columns.
#pragma once

#include "_common/kernel/bits.h"
#include "_common/kernel/row_reductions.h"
#include "_common/kernel/words.h"

namespace opgen::rows {

// Folds each row's second half onto its first until one block is left, and says how many lanes of it.
template <Operation kOperation, typename T>
__aicore__ inline uint32_t HalveRows(AscendC::LocalTensor<T>& lanes, const AscendC::LocalTensor<T>& scratch,
                                     const Shape& box)
{
    uint32_t cols = box.cols;
    while (cols > kBlockLanes) {
        uint32_t left = CeilDiv(cols, 2 * kBlockLanes) * kBlockLanes;
        // An odd number of slabs puts the two parts on different sides of the banks.
        if (left >= 2 * kLongRow) {
            left = (CeilDiv(left, kRepeatLanes) | 1) * kRepeatLanes;
        }
        const uint32_t unpaired = (cols - left) / kBlockLanes * kBlockLanes;
        if (cols < 2 * left && lanes.GetPhyAddr() != scratch.GetPhyAddr()) {  // the maximum of x and x is x
            CombineRows<kMax>(scratch[unpaired], lanes[unpaired], lanes[unpaired], box, left - unpaired);
            VectorBarrier();
        }
        CombineRows<kOperation>(scratch, lanes, lanes[left], box, cols - left);
        VectorBarrier();
        lanes = scratch;
        cols = left;
    }
    return cols;
}

// For what the chip has no reduction for. Each row's first block is packed, and neighbours meet three times.
template <Operation kOperation, typename T>
__aicore__ inline void ReduceBlocks(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                                    const AscendC::LocalTensor<T>& scratch,
                                    const AscendC::LocalTensor<T>& blocks, const Shape& box, uint32_t cols)
{
    const uint32_t stride = box.pitch / kBlockLanes;
    const uint32_t together = stride > UINT8_MAX ? 1 : kMaxRepeats;
    const uint16_t step = static_cast<uint16_t>(together > 1 ? stride : 0);
    AscendC::Duplicate(blocks, Identity<kOperation, T>(), box.rows * kBlockLanes);
    VectorBarrier();
    for (uint32_t row = 0; row < box.rows; row += together) {
        AscendC::Copy(blocks[row * kBlockLanes], src[row * box.pitch], static_cast<uint64_t>(cols),
                      static_cast<uint8_t>(Min(together, box.rows - row)),
                      AscendC::CopyRepeatParams{1, 1, 1, step});
    }
    for (uint32_t pairs = box.rows * kBlockLanes / 2; pairs >= box.rows; pairs /= 2) {
        const AscendC::LocalTensor<T> odd = scratch[AlignUp(pairs, kBlockLanes)];
        VectorBarrier();
        TakeWords(As<int32_t>(scratch), As<int32_t>(blocks), 0, pairs);
        TakeWords(As<int32_t>(odd), As<int32_t>(blocks), 1, pairs);
        VectorBarrier();
        Combine<kOperation>(pairs > box.rows ? blocks : dst, scratch, odd, static_cast<int32_t>(pairs));
    }
}

// The spare plane may be the source itself.
template <Operation kOperation, typename T>
__aicore__ inline void ReduceRows(const AscendC::LocalTensor<T>& dst, AscendC::LocalTensor<T> src,
                                  const AscendC::LocalTensor<T>& plane, const Scratch& scratch,
                                  const Shape& box)
{
    if (box.cols == 0) {
        AscendC::Duplicate(dst, Identity<kOperation, T>(), box.rows);
    } else if constexpr (AscendC::IsSameType<T, float>::value && kOperation != kMul) {
        ReduceFloatRows<kOperation>(dst, src, scratch, box);
    } else {
        const uint32_t cols = HalveRows<kOperation>(src, plane, box);
        ReduceBlocks<kOperation>(dst, src, plane, As<T>(scratch.blocks), box, cols);
    }
}

template <Operation kOperation, typename T>
__aicore__ inline void ReduceColumns(const AscendC::LocalTensor<T>& dst, AscendC::LocalTensor<T> src,
                                     const AscendC::LocalTensor<T>& scratch, const Shape& box)
{
    if (box.rows == 1) {
        opgen::Copy(dst, src, box.cols);
    }
    for (uint32_t rows = box.rows; rows > 1; rows = CeilDiv(rows, 2u), src = scratch) {
        const uint32_t paired = rows / 2 * box.pitch;
        if (rows < box.rows) {
            VectorBarrier();
        }
        if (rows % 2 != 0) {
            opgen::Copy(scratch[paired], src[paired], box.pitch);
        }
        Combine<kOperation>(rows == 2 ? dst : scratch, src, src[CeilDiv(rows, 2u) * box.pitch],
                            static_cast<int32_t>(paired));
    }
}

}  // namespace opgen::rows
