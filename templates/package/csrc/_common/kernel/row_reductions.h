// Reducing each row of a tile to one float, by instructions that take many rows at once.
#pragma once

#include "_common/kernel/row_strips.h"

namespace opgen::rows {

template <Operation kOperation, typename T>
__aicore__ inline T Identity()
{
    if constexpr (kOperation == kAdd || kOperation == kMul) {
        return kOperation == kMul ? 1 : 0;
    } else if constexpr (AscendC::IsSameType<T, float>::value) {
        return kOperation == kMax ? -kInfinity : kInfinity;
    } else {
        return kOperation == kMax ? INT32_MIN : INT32_MAX;
    }
}

// The first `cols` lanes of each row.
template <Operation kOperation, typename T>
__aicore__ inline void CombineRows(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& a,
                                   const AscendC::LocalTensor<T>& b, const Shape& box, uint32_t cols)
{
    for (Strip strip({box.rows, cols, box.pitch}); strip.Next();) {
        const uint32_t at = strip.FirstLane();
        const uint8_t step = strip.Stride();
        Combine<kOperation>(dst[at], a[at], b[at], strip.mask, strip.repeats,
                            AscendC::BinaryRepeatParams{1, 1, 1, step, step, step});
    }
}

template <typename T>
__aicore__ inline void FillPadding(const AscendC::LocalTensor<T>& lanes, const Shape& box, T value = 0)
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
                           static_cast<uint8_t>(Min(together, box.rows - row)), 1,
                           static_cast<uint8_t>(together > 1 ? stride : 0));
    }
}

// Each block becomes a lane. The mask is a count, or has a bit for each lane.
template <Operation kOperation, bool kSetsMask = true, typename LaneMask>
__aicore__ inline void BlockReduce(const Floats& dst, const Floats& src, int32_t repeats, LaneMask mask,
                                   int32_t dstStride, int32_t blockStride, int32_t srcStride)
{
    if constexpr (kOperation == kAdd) {
        AscendC::BlockReduceSum<float, kSetsMask>(dst, src, repeats, mask, dstStride, blockStride, srcStride);
    } else if constexpr (kOperation == kMax) {
        AscendC::BlockReduceMax<float, kSetsMask>(dst, src, repeats, mask, dstStride, blockStride, srcStride);
    } else {
        AscendC::BlockReduceMin<float, kSetsMask>(dst, src, repeats, mask, dstStride, blockStride, srcStride);
    }
}

// Each row, of at most one slab, becomes a lane. That takes seven cycles a row.
template <Operation kOperation>
__aicore__ inline void WholeReduce(const Floats& dst, const Floats& src, const Shape& box)
{
    const int32_t mask = static_cast<int32_t>(box.cols);
    const int32_t repeats = static_cast<int32_t>(box.rows);
    const int32_t stride = static_cast<int32_t>(box.pitch / kBlockLanes);
    if constexpr (kOperation == kAdd) {
        AscendC::WholeReduceSum(dst, src, mask, repeats, 1, 1, stride);
    } else if constexpr (kOperation == kMax) {
        AscendC::WholeReduceMax(dst, src, mask, repeats, 1, 1, stride,
                                AscendC::ReduceOrder::ORDER_ONLY_VALUE);
    } else {
        AscendC::WholeReduceMin(dst, src, mask, repeats, 1, 1, stride,
                                AscendC::ReduceOrder::ORDER_ONLY_VALUE);
    }
}

// Each slab becomes a block. Returns the shape of those.
template <Operation kOperation>
__aicore__ inline Shape ReduceToBlocks(const Floats& dst, const Floats& src, Shape box)
{
    const uint32_t slabs = box.Slabs();
    const bool asOneRow =
        box.pitch == slabs * kRepeatLanes && (box.cols == box.pitch || (box.rows > 1 && slabs > 2));
    if (asOneRow && box.cols < box.pitch) {
        FillPadding(src, box, Identity<kOperation, float>());
        VectorBarrier();
    }
    for (Strip strip(asOneRow ? box.AsOneRow() : box); strip.Next();) {
        BlockReduce<kOperation>(dst[(strip.row * slabs + strip.slab) * kBlockLanes], src[strip.FirstLane()],
                                strip.repeats, static_cast<int32_t>(strip.mask),
                                strip.alongRow ? 1 : static_cast<int32_t>(slabs), 1, strip.Stride());
    }
    VectorBarrier();
    return {box.rows, CeilDiv(asOneRow ? box.pitch : box.cols, kBlockLanes), slabs * kBlockLanes};
}

// Each row, of at most one block, becomes a lane. A repeat takes eight rows.
template <Operation kOperation>
__aicore__ inline void ReduceFirstBlocks(const Floats& dst, const Floats& src, const Shape& box)
{
    const int32_t stride = static_cast<int32_t>(box.pitch / kBlockLanes);
    // The 950's library reads four words.
    uint64_t mask[4] = {(uint64_t{0xFF} >> (kBlockLanes - box.cols)) * 0x0101010101010101};
    for (uint32_t row = 0, rows = 0; row < box.rows; row += rows) {
        rows = box.rows - row < kBlockLanes ? box.rows - row : box.rows / kBlockLanes * kBlockLanes;
        mask[0] >>= kRepeatLanes - Min(rows, kBlockLanes) * kBlockLanes;
        const auto repeats = static_cast<int32_t>(CeilDiv(rows, kBlockLanes));
        BlockReduce<kOperation>(dst[row], src[row * box.pitch], repeats, mask, 1, stride, 8 * stride);
    }
}

// Eight lanes become one until a slab is left. With a count for a mask, no instruction meets the padding.
template <Operation kOperation>
__aicore__ inline void ReduceRowByRow(const Floats& dst, Floats src, const Scratch& scratch, Shape box)
{
    constexpr int32_t kMaskIsSet = AscendC::MASK_PLACEHOLDER;
    AscendC::SetMaskCount();
    for (bool isOdd = false; box.cols > kRepeatLanes; isOdd = !isOdd) {
        const Floats partial = isOdd ? scratch.blocks : scratch.slabs;
        const uint32_t cols = CeilDiv(box.cols, kBlockLanes);
        const uint32_t pitch = box.Slabs() * kBlockLanes;
        AscendC::SetVectorMask<float, AscendC::MaskMode::COUNTER>(box.cols);
        for (uint32_t row = 0; row < box.rows; ++row) {
            BlockReduce<kOperation, false>(partial[row * pitch], src[row * box.pitch], 1, kMaskIsSet, 1, 1,
                                           kBlockLanes);
        }
        VectorBarrier();
        src = partial;
        box = {box.rows, cols, pitch};
    }
    AscendC::SetMaskNorm();
    WholeReduce<kOperation>(dst, src, box);
}

// The chip reduces blocks at full speed, as a binary tree. Either way here it is the same tree, so a row's
// result does not depend on its batch.
template <Operation kOperation>
__aicore__ inline void ReduceFloatRows(const Floats& dst, Floats src, const Scratch& scratch, Shape box)
{
    if (box.GoesRowByRow()) {
        ReduceRowByRow<kOperation>(dst, src, scratch, box);
        return;
    }
    for (bool isOdd = false; box.cols > kBlockLanes; isOdd = !isOdd) {
        const Floats partial = isOdd ? scratch.blocks : scratch.slabs;
        box = ReduceToBlocks<kOperation>(partial, src, box);
        src = partial;
    }
    ReduceFirstBlocks<kOperation>(dst, src, box);
}

// A long row's halves meet at once, so if it is the tile's only one, half a tile of `squares` is enough.
__aicore__ inline void SumSquares(const Floats& dst, const Floats& src, const Floats& squares,
                                  const Scratch& scratch, Shape box)
{
    if (box.cols <= kHalvedRow) {
        AscendC::Mul(squares, src, src, box.Count());
    } else {
        const uint32_t left = CeilDiv(box.cols, 2 * kRepeatLanes) * kRepeatLanes;
        for (uint32_t at = 0; at < box.Count(); at += box.pitch) {
            AscendC::Mul(squares[at], src[at], src[at], left);
            VectorBarrier();
            AscendC::MulAddDst(squares[at], src[at + left], src[at + left], box.cols - left);
        }
        box.cols = left;
    }
    VectorBarrier();
    // A plain instruction starts sooner than a reduction.
    if (box.Slabs() == 2 && box.pitch <= kLongRow) {
        const auto stride = static_cast<uint8_t>(box.pitch / kBlockLanes);
        for (uint32_t row = 0; row < box.rows; row += kMaxRepeats) {
            const Floats own = squares[row * box.pitch];
            AscendC::Add(own, own, own[kRepeatLanes], uint64_t{box.cols - kRepeatLanes},
                         static_cast<uint8_t>(Min(kMaxRepeats, box.rows - row)),
                         {1, 1, 1, stride, stride, stride});
        }
        VectorBarrier();
        box.cols = kRepeatLanes;
    }
    ReduceFloatRows<kAdd>(dst, squares, scratch, box);
}

}  // namespace opgen::rows
