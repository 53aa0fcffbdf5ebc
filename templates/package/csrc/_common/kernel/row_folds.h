// Between a tile's wide values and its narrow ones, by instructions that take many rows at once.
#pragma once

#include "_common/kernel/convert.h"
#include "_common/kernel/row_walk.h"

namespace opgen::rows {

enum class Fold { kAdd, kMul, kMax, kMin };

template <Fold kFold, typename T>
__aicore__ inline T Identity()
{
    if constexpr (kFold == Fold::kAdd || kFold == Fold::kMul) {
        return kFold == Fold::kMul ? 1 : 0;
    } else if constexpr (AscendC::IsSameType<T, float>::value) {
        return kFold == Fold::kMax ? -kInfinity : kInfinity;
    } else {
        return kFold == Fold::kMax ? INT32_MIN : INT32_MAX;
    }
}

// The extent is a count, or a mask with repeats and strides.
template <Fold kFold, typename T, typename... Extent>
__aicore__ inline void Combine(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& a,
                               const AscendC::LocalTensor<T>& b, Extent... extent)
{
    if constexpr (kFold == Fold::kAdd) {
        AscendC::Add(dst, a, b, extent...);
    } else if constexpr (kFold == Fold::kMul) {
        AscendC::Mul(dst, a, b, extent...);
    } else if constexpr (kFold == Fold::kMax) {
        AscendC::Max(dst, a, b, extent...);
    } else {
        AscendC::Min(dst, a, b, extent...);
    }
}

// The first `cols` lanes of each row: row by row, or 64 lanes of all rows at a time, whichever is fewer.
template <Fold kFold, typename T>
__aicore__ inline void CombineRows(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& a,
                                   const AscendC::LocalTensor<T>& b, const Box& box, uint32_t cols)
{
    const uint32_t stride = box.pitch / kBlockLanes;
    if (stride > UINT8_MAX || box.rows <= Pieces(cols, kRepeatLanes)) {
        for (uint32_t at = 0; at < box.rows * box.pitch; at += box.pitch) {
            Combine<kFold>(dst[at], a[at], b[at], static_cast<int32_t>(cols));
        }
        return;
    }
    const uint8_t step = static_cast<uint8_t>(stride);
    for (uint32_t row = 0; row < box.rows; row += kMaxRepeats) {
        for (uint32_t col = 0; col < cols; col += kRepeatLanes) {
            const uint32_t at = row * box.pitch + col;
            Combine<kFold>(dst[at], a[at], b[at], static_cast<uint64_t>(Smaller(kRepeatLanes, cols - col)),
                           static_cast<uint8_t>(Smaller(kMaxRepeats, box.rows - row)),
                           AscendC::BinaryRepeatParams{1, 1, 1, step, step, step});
        }
    }
}

template <typename T>
__aicore__ inline void FillPadding(const AscendC::LocalTensor<T>& lanes, T value, const Box& box)
{
    if (box.cols == box.pitch) {
        return;
    }
    const uint32_t first = box.cols / kBlockLanes * kBlockLanes;
    // The 950's library reads four words.
    uint64_t mask[4] = {~uint64_t{0} >> (kRepeatLanes - (box.pitch - box.cols)) << (box.cols - first)};
    const uint32_t stride = box.pitch / kBlockLanes;
    const uint32_t together = stride > UINT8_MAX ? 1 : kMaxRepeats;
    for (uint32_t row = 0; row < box.rows; row += together) {
        AscendC::Duplicate(lanes[row * box.pitch + first], value, mask,
                           static_cast<uint8_t>(Smaller(together, box.rows - row)), 1,
                           static_cast<uint8_t>(together > 1 ? stride : 0));
    }
}

// Folds each row's second half onto its first until at most `goal` lanes are left, and says how many.
// Halving keeps a sum's error to the logarithm of its length.
template <Fold kFold, typename T>
__aicore__ inline uint32_t HalveRows(AscendC::LocalTensor<T>& lanes, const AscendC::LocalTensor<T>& scratch,
                                     const Box& box, uint32_t goal)
{
    uint32_t cols = box.cols;
    while (cols > goal) {
        const uint32_t left = Pieces(cols, 2 * goal) * goal;
        const uint32_t unpaired = (cols - left) / kBlockLanes * kBlockLanes;
        if (cols < 2 * left && lanes.GetPhyAddr() != scratch.GetPhyAddr()) {  // the maximum of x and x is x
            CombineRows<Fold::kMax>(scratch[unpaired], lanes[unpaired], lanes[unpaired], box,
                                    left - unpaired);
        }
        CombineRows<kFold>(scratch, lanes, lanes[left], box, cols - left);
        lanes = scratch;
        cols = left;
    }
    return cols;
}

template <Fold kFold>
__aicore__ inline void ReduceRepeats(const Floats& dst, const Floats& src, const Box& box, uint32_t cols)
{
    constexpr uint32_t kRows = kMaxRepeats / kBlockLanes * kBlockLanes;  // so that each dst starts a block
    const int32_t mask = static_cast<int32_t>(cols);
    const int32_t stride = static_cast<int32_t>(box.pitch / kBlockLanes);
    for (uint32_t row = 0; row < box.rows; row += kRows) {
        const int32_t repeats = static_cast<int32_t>(Smaller(kRows, box.rows - row));
        if constexpr (kFold == Fold::kAdd) {
            AscendC::WholeReduceSum(dst[row], src[row * box.pitch], mask, repeats, 1, 1, stride);
        } else if constexpr (kFold == Fold::kMax) {
            AscendC::WholeReduceMax(dst[row], src[row * box.pitch], mask, repeats, 1, 1, stride,
                                    AscendC::ReduceOrder::ORDER_ONLY_VALUE);
        } else {
            AscendC::WholeReduceMin(dst[row], src[row * box.pitch], mask, repeats, 1, 1, stride,
                                    AscendC::ReduceOrder::ORDER_ONLY_VALUE);
        }
    }
}

// For what the chip has no reduction for. Each row's first block is packed, and neighbours meet three times.
template <Fold kFold, typename T>
__aicore__ inline void ReduceBlocks(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                                    const AscendC::LocalTensor<T>& scratch,
                                    const AscendC::LocalTensor<T>& blocks, const Box& box, uint32_t cols)
{
    const uint32_t stride = box.pitch / kBlockLanes;
    const uint32_t together = stride > UINT8_MAX ? 1 : kMaxRepeats;
    const uint16_t step = static_cast<uint16_t>(together > 1 ? stride : 0);
    AscendC::Duplicate(blocks, Identity<kFold, T>(), box.rows * kBlockLanes);
    for (uint32_t row = 0; row < box.rows; row += together) {
        AscendC::Copy(blocks[row * kBlockLanes], src[row * box.pitch], static_cast<uint64_t>(cols),
                      static_cast<uint8_t>(Smaller(together, box.rows - row)),
                      AscendC::CopyRepeatParams{1, 1, 1, step});
    }
    for (uint32_t pairs = box.rows * kBlockLanes / 2; pairs >= box.rows; pairs /= 2) {
        const AscendC::LocalTensor<T> odd = scratch[Pieces(pairs, kBlockLanes) * kBlockLanes];
        TakeWords(As<int32_t>(scratch), As<uint8_t>(blocks), 0, pairs);
        TakeWords(As<int32_t>(odd), As<uint8_t>(blocks), 1, pairs);
        Combine<kFold>(pairs > box.rows ? blocks : dst, scratch, odd, static_cast<int32_t>(pairs));
    }
}

// The scratch may be the source itself.
template <Fold kFold, typename T>
__aicore__ inline void FoldAcross(const AscendC::LocalTensor<T>& dst, AscendC::LocalTensor<T> src,
                                  const AscendC::LocalTensor<T>& scratch, const Bytes& blocks, const Box& box)
{
    if (box.cols == 0) {
        AscendC::Duplicate(dst, Identity<kFold, T>(), box.rows);
    } else if constexpr (AscendC::IsSameType<T, float>::value && kFold != Fold::kMul) {
        const uint32_t cols = HalveRows<kFold>(src, scratch, box, kRepeatLanes);
        ReduceRepeats<kFold>(dst, src, box, cols);
    } else {
        const uint32_t cols = HalveRows<kFold>(src, scratch, box, kBlockLanes);
        ReduceBlocks<kFold>(dst, src, scratch, As<T>(blocks), box, cols);
    }
}

template <Fold kFold, typename T>
__aicore__ inline void FoldDown(const AscendC::LocalTensor<T>& dst, AscendC::LocalTensor<T> src,
                                const AscendC::LocalTensor<T>& scratch, const Box& box)
{
    for (uint32_t rows = box.rows; rows > 1; rows = Pieces(rows, 2u), src = scratch) {
        const uint32_t paired = rows / 2 * box.pitch;
        if (rows % 2 != 0) {
            opgen::Copy(scratch[paired], src[paired], box.pitch);
        }
        Combine<kFold>(scratch, src, src[Pieces(rows, 2u) * box.pitch], static_cast<int32_t>(paired));
    }
    opgen::Copy(dst, src, box.cols);
}

// Repeats the first `unit` lanes until there are `count`, and adds `step` for each repetition.
__aicore__ inline void Repeat(const Ints& lanes, uint32_t unit, uint32_t count, uint32_t step)
{
    for (uint32_t done = unit; done < count; done *= 2, step *= 2) {
        AscendC::Adds(lanes[done], lanes, static_cast<int32_t>(step), Smaller(done, count - done));
    }
}

// Row i gets value i in every lane.
__aicore__ inline void SpreadAcross(const Ints& dst, const Ints& values, const Bytes& blocks, uint32_t rows,
                                    uint32_t pitch)
{
    const Ints filled = As<int32_t>(blocks);
    AscendC::Brcb(filled, values, static_cast<uint8_t>(Pieces(rows, kBlockLanes)),
                  AscendC::BrcbRepeatParams{1, 8});
    const uint32_t slabs = Pieces(pitch, kRepeatLanes);
    const bool byRow = pitch % kRepeatLanes == 0 && rows < slabs;
    const uint16_t stride = static_cast<uint16_t>(pitch / kBlockLanes);
    for (uint32_t row = 0; row < rows; row += byRow ? 1 : kMaxRepeats) {
        for (uint32_t slab = 0; slab < slabs; slab += byRow ? kMaxRepeats : 1) {
            const uint32_t col = slab * kRepeatLanes;
            AscendC::Copy(
                dst[row * pitch + col], filled[row * kBlockLanes],
                static_cast<uint64_t>(Smaller(kRepeatLanes, pitch - col)),
                static_cast<uint8_t>(Smaller(kMaxRepeats, byRow ? slabs - slab : rows - row)),
                byRow ? AscendC::CopyRepeatParams{1, 0, 8, 0} : AscendC::CopyRepeatParams{1, 0, stride, 1});
        }
    }
}

}  // namespace opgen::rows
