// From a tile's wide values to its narrow ones, by instructions that take many rows at once.
#pragma once

#include "_common/kernel/row_strips.h"

namespace opgen::rows {

template <Operation kFold, typename T>
__aicore__ inline T Identity()
{
    if constexpr (kFold == Operation::kAdd || kFold == Operation::kMul) {
        return kFold == Operation::kMul ? 1 : 0;
    } else if constexpr (AscendC::IsSameType<T, float>::value) {
        return kFold == Operation::kMax ? -kInfinity : kInfinity;
    } else {
        return kFold == Operation::kMax ? INT32_MIN : INT32_MAX;
    }
}

// The first `cols` lanes of each row.
template <Operation kFold, typename T>
__aicore__ inline void CombineRows(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& a,
                                   const AscendC::LocalTensor<T>& b, const Shape& box, uint32_t cols)
{
    for (Strip strip({box.rows, cols, box.pitch}); strip.Next();) {
        const uint32_t at = strip.FirstLane();
        const uint8_t step = strip.Stride();
        Combine<kFold>(dst[at], a[at], b[at], strip.mask, strip.repeats,
                       AscendC::BinaryRepeatParams{1, 1, 1, step, step, step});
    }
}

template <typename T>
__aicore__ inline void FillPadding(const AscendC::LocalTensor<T>& lanes, T value, const Shape& box)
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

// Folds each row's second half onto its first until one block is left, and says how many lanes of it.
template <Operation kFold, typename T>
__aicore__ inline uint32_t HalveRows(AscendC::LocalTensor<T>& lanes, const AscendC::LocalTensor<T>& scratch,
                                     const Shape& box)
{
    uint32_t cols = box.cols;
    while (cols > kBlockLanes) {
        uint32_t left = Pieces(cols, 2 * kBlockLanes) * kBlockLanes;
        // An odd number of slabs puts the two parts on different sides of the banks.
        if (left >= 2 * kLongRow) {
            left = (Pieces(left, kRepeatLanes) | 1) * kRepeatLanes;
        }
        const uint32_t unpaired = (cols - left) / kBlockLanes * kBlockLanes;
        if (cols < 2 * left && lanes.GetPhyAddr() != scratch.GetPhyAddr()) {  // the maximum of x and x is x
            CombineRows<Operation::kMax>(scratch[unpaired], lanes[unpaired], lanes[unpaired], box,
                                         left - unpaired);
        }
        CombineRows<kFold>(scratch, lanes, lanes[left], box, cols - left);
        lanes = scratch;
        cols = left;
    }
    return cols;
}

// Each block becomes a lane. The mask is a count, or has a bit for each lane.
template <Operation kFold, typename LaneMask>
__aicore__ inline void FoldBlocks(const Floats& dst, const Floats& src, int32_t repeats, LaneMask mask,
                                  int32_t dstStride, int32_t blockStride, int32_t srcStride)
{
    if constexpr (kFold == Operation::kAdd) {
        AscendC::BlockReduceSum(dst, src, repeats, mask, dstStride, blockStride, srcStride);
    } else if constexpr (kFold == Operation::kMax) {
        AscendC::BlockReduceMax(dst, src, repeats, mask, dstStride, blockStride, srcStride);
    } else {
        AscendC::BlockReduceMin(dst, src, repeats, mask, dstStride, blockStride, srcStride);
    }
}

// Each row, of at most one slab, becomes a lane. That takes seven cycles a row.
template <Operation kFold>
__aicore__ inline void FoldSlabs(const Floats& dst, const Floats& src, const Shape& box)
{
    const int32_t mask = static_cast<int32_t>(box.cols);
    const int32_t repeats = static_cast<int32_t>(box.rows);
    const int32_t stride = static_cast<int32_t>(box.pitch / kBlockLanes);
    if constexpr (kFold == Operation::kAdd) {
        AscendC::WholeReduceSum(dst, src, mask, repeats, 1, 1, stride);
    } else if constexpr (kFold == Operation::kMax) {
        AscendC::WholeReduceMax(dst, src, mask, repeats, 1, 1, stride,
                                AscendC::ReduceOrder::ORDER_ONLY_VALUE);
    } else {
        AscendC::WholeReduceMin(dst, src, mask, repeats, 1, 1, stride,
                                AscendC::ReduceOrder::ORDER_ONLY_VALUE);
    }
}

// Each slab becomes a block. Returns the shape of those.
template <Operation kFold>
__aicore__ inline Shape FoldEighths(const Floats& dst, const Floats& src, Shape box)
{
    const uint32_t slabs = box.Slabs();
    const bool asOneRow =
        box.pitch == slabs * kRepeatLanes && (box.cols == box.pitch || (box.rows > 1 && slabs > 2));
    if (asOneRow) {
        FillPadding(src, Identity<kFold, float>(), box);
    }
    for (Strip strip(asOneRow ? box.AsOneRow() : box); strip.Next();) {
        FoldBlocks<kFold>(dst[(strip.row * slabs + strip.slab) * kBlockLanes], src[strip.FirstLane()],
                          strip.repeats, static_cast<int32_t>(strip.mask),
                          strip.alongRow ? 1 : static_cast<int32_t>(slabs), 1, strip.Stride());
    }
    return {box.rows, Pieces(asOneRow ? box.pitch : box.cols, kBlockLanes), slabs * kBlockLanes};
}

// In place, if a row has just two. A plain instruction starts sooner than a fold.
template <Operation kFold>
__aicore__ inline Shape JoinTwoSlabs(const Floats& lanes, const Shape& box)
{
    if (box.Slabs() != 2) {
        return box;
    }
    CombineRows<kFold>(lanes, lanes, lanes[kRepeatLanes], box, box.cols - kRepeatLanes);
    return {box.rows, kRepeatLanes, box.pitch};
}

// Each row, of at most one block, becomes a lane. A repeat takes eight rows.
template <Operation kFold>
__aicore__ inline void FoldFirstBlocks(const Floats& dst, const Floats& src, const Shape& box)
{
    const int32_t stride = static_cast<int32_t>(box.pitch / kBlockLanes);
    const uint32_t whole = box.rows / kBlockLanes * kBlockLanes;
    // The 950's library reads four words.
    uint64_t mask[4] = {(uint64_t{0xFF} >> (kBlockLanes - box.cols)) * 0x0101010101010101};
    FoldBlocks<kFold>(dst, src, static_cast<int32_t>(whole / kBlockLanes), mask, 1, stride, 8 * stride);
    if (whole < box.rows) {
        mask[0] >>= kRepeatLanes - (box.rows - whole) * kBlockLanes;
        FoldBlocks<kFold>(dst[whole], src[whole * box.pitch], 1, mask, 1, stride, 8 * stride);
    }
}

// The chip folds blocks at full speed, as a binary tree.
template <Operation kFold>
__aicore__ inline void FoldFloats(const Floats& dst, Floats src, const Scratch& scratch, Shape box)
{
    constexpr uint32_t kFewRows = 12;  // for these, seven cycles a row are less than a further instruction
    for (bool isOdd = false; box.cols > (box.rows > kFewRows ? kBlockLanes : kRepeatLanes); isOdd = !isOdd) {
        const Floats folded = As<float>(isOdd ? scratch.blocks : scratch.slabs);
        box = FoldEighths<kFold>(folded, src, box);
        src = folded;
        box = JoinTwoSlabs<kFold>(src, box);
    }
    if (box.rows <= kFewRows) {
        FoldSlabs<kFold>(dst, src, box);
    } else {
        FoldFirstBlocks<kFold>(dst, src, box);
    }
}

// For what the chip has no reduction for. Each row's first block is packed, and neighbours meet three times.
template <Operation kFold, typename T>
__aicore__ inline void ReduceBlocks(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                                    const AscendC::LocalTensor<T>& scratch,
                                    const AscendC::LocalTensor<T>& blocks, const Shape& box, uint32_t cols)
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
        const AscendC::LocalTensor<T> odd = scratch[PaddedTo(pairs, kBlockLanes)];
        TakeWords(As<int32_t>(scratch), As<uint8_t>(blocks), 0, pairs);
        TakeWords(As<int32_t>(odd), As<uint8_t>(blocks), 1, pairs);
        Combine<kFold>(pairs > box.rows ? blocks : dst, scratch, odd, static_cast<int32_t>(pairs));
    }
}

// The spare plane may be the source itself.
template <Operation kFold, typename T>
__aicore__ inline void FoldAcross(const AscendC::LocalTensor<T>& dst, AscendC::LocalTensor<T> src,
                                  const AscendC::LocalTensor<T>& plane, const Scratch& scratch,
                                  const Shape& box)
{
    if (box.cols == 0) {
        AscendC::Duplicate(dst, Identity<kFold, T>(), box.rows);
    } else if constexpr (AscendC::IsSameType<T, float>::value && kFold != Operation::kMul) {
        FoldFloats<kFold>(dst, src, scratch, box);
    } else {
        const uint32_t cols = HalveRows<kFold>(src, plane, box);
        ReduceBlocks<kFold>(dst, src, plane, As<T>(scratch.blocks), box, cols);
    }
}

template <Operation kFold, typename T>
__aicore__ inline void FoldDown(const AscendC::LocalTensor<T>& dst, AscendC::LocalTensor<T> src,
                                const AscendC::LocalTensor<T>& scratch, const Shape& box)
{
    if (box.rows == 1) {
        opgen::Copy(dst, src, box.cols);
    }
    for (uint32_t rows = box.rows; rows > 1; rows = Pieces(rows, 2u), src = scratch) {
        const uint32_t paired = rows / 2 * box.pitch;
        if (rows % 2 != 0) {
            opgen::Copy(scratch[paired], src[paired], box.pitch);
        }
        Combine<kFold>(rows == 2 ? dst : scratch, src, src[Pieces(rows, 2u) * box.pitch],
                       static_cast<int32_t>(paired));
    }
}

}  // namespace opgen::rows
