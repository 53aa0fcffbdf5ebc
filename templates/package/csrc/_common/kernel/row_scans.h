// Scans of a box of lanes, down its rows or across its columns, from the first or in reverse. `combine` is
// an operation on two boxes that is associative and commutative, and has an Identity().
#pragma once

#include "_common/kernel/row_broadcasts.h"
#include "_common/kernel/row_reductions.h"
#include "_common/kernel/row_transposes.h"

namespace opgen::rows {

// One that the chip has an instruction for.
template <Operation kOperation, typename T>
struct Combination {
    __aicore__ static inline T Identity() { return rows::Identity<kOperation, T>(); }

    __aicore__ inline void operator()(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& a,
                                      const AscendC::LocalTensor<T>& b, const Shape& box) const
    {
        if (box.rows == 1) {
            Combine<kOperation>(dst, a, b, static_cast<int32_t>(box.cols));
            return;
        }
        // A repeat takes eight rows of one block, if its stride reaches.
        const uint32_t repeats =
            box.cols == kBlockLanes && box.pitch <= UINT8_MAX ? box.rows / kBlockLanes : 0;
        if (repeats > 0) {
            const auto step = static_cast<uint8_t>(box.pitch);
            const auto block = static_cast<uint8_t>(step / kBlockLanes);
            Combine<kOperation>(dst, a, b, uint64_t{kRepeatLanes}, static_cast<uint8_t>(repeats),
                                AscendC::BinaryRepeatParams{block, block, block, step, step, step});
        }
        if (const uint32_t done = repeats * kBlockLanes; done < box.rows) {
            const uint32_t at = done * box.pitch;
            CombineRows<kOperation>(dst[at], a[at], b[at], {box.rows - done, box.cols, box.pitch}, box.cols);
        }
    }
};

// From the `first` on, one row in every 2 * span takes in the row that is `span` before it.
template <bool kReversed, typename T, typename Combiner>
__aicore__ inline void CombineSpans(const AscendC::LocalTensor<T>& lanes, const Combiner& combine,
                                    const Shape& box, uint32_t first, uint32_t span)
{
    if (first >= box.rows) {
        return;
    }
    const uint32_t count = CeilDiv(box.rows - first, 2 * span);
    const uint32_t row = kReversed ? (box.rows - 1 - first) % (2 * span) : first;
    const AscendC::LocalTensor<T> own = lanes[row * box.pitch];
    VectorBarrier();
    combine(own, own, lanes[(kReversed ? row + span : row - span) * box.pitch],
            {count, box.pitch, 2 * span * box.pitch});
}

// In place, by Brent and Kung's two trees: each row is written twice on average.
template <bool kReversed, typename T, typename Combiner>
__aicore__ inline void ScanColumns(const AscendC::LocalTensor<T>& lanes, const Combiner& combine,
                                   const Shape& box)
{
    uint32_t span = 1;
    for (; 2 * span <= box.rows; span *= 2) {
        CombineSpans<kReversed>(lanes, combine, box, 2 * span - 1, span);
    }
    for (span /= 2; span > 0; span /= 2) {
        CombineSpans<kReversed>(lanes, combine, box, 3 * span - 1, span);
    }
}

// Scans the lanes of each block, then the blocks of each slab, and then the slabs of each row. Each level
// works on the totals of the one below, and gives it back what lies before each of them.
// The pitch is 1, 2 or 4 blocks, or whole slabs.
template <bool kReversed, typename T, typename Combiner>
class RowScan {
public:
    using Lanes = AscendC::LocalTensor<T>;

    // The scratch has 23 lanes for every 16 of the box, and 640 more.
    __aicore__ inline RowScan(const Combiner& combine, const Lanes& scratch, const Shape& box)
        : combine_(combine), box_(box), blocks_(box.Count() / kBlockLanes), spare_(scratch)
    {
        const uint32_t length = PlaneLength(blocks_);
        const Lanes planes = scratch[kTransposedBlocks * kBlockLanes];
        Place(ofLanes_, planes, length);
        before_ = planes[kBlockLanes * length];
        slabs_ = before_[length];
        rest_ = slabs_[AlignUp(blocks_, kRepeatLanes)];
    }

    __aicore__ inline void Run(const Lanes& dst, const Lanes& src) const
    {
        TransposeBlocks</*kToPlanes=*/true>(src, ofLanes_, spare_, blocks_);
        ScanPlanes(ofLanes_, kBlockLanes, blocks_);
        if (box_.pitch > kBlockLanes) {
            ScanBlocks();
            VectorBarrier();
            for (const Lanes& plane : ofLanes_) {
                combine_(plane, plane, before_, {1, blocks_, blocks_});
            }
        }
        VectorBarrier();
        TransposeBlocks</*kToPlanes=*/false>(dst, ofLanes_, spare_, blocks_);
    }

private:
    // The lane of a block that the scan comes to after so many others.
    __aicore__ static inline uint32_t LaneAt(uint32_t step)
    {
        return kReversed ? kBlockLanes - 1 - step : step;
    }

    // Planes that lie four apart share no bank group, so neighbours go there where they can.
    __aicore__ static inline void Place(Lanes* planes, const Lanes& room, uint32_t length)
    {
        for (uint32_t lane = 0; lane < kBlockLanes; ++lane) {
            planes[lane] = room[(lane / 2 + lane % 2 * 4) * length];
        }
    }

    // Starts anew after every `group` planes.
    __aicore__ inline void ScanPlanes(const Lanes* planes, uint32_t group, uint32_t count) const
    {
        for (uint32_t step = 1; step < kBlockLanes; ++step) {
            if (step % group != 0) {
                const Lanes& plane = planes[LaneAt(step)];
                VectorBarrier();
                combine_(plane, plane, planes[LaneAt(step - 1)], {1, count, count});
            }
        }
    }

    // Fills `before_`, which has a lane for each block.
    __aicore__ inline void ScanBlocks() const
    {
        const uint32_t group = Min(box_.pitch / kBlockLanes, kBlockLanes);
        const uint32_t count = CeilDiv(blocks_, kBlockLanes);
        const Lanes nothing = rest_[kBlockLanes * PlaneLength(count)];
        Lanes planes[kBlockLanes];
        Lanes earlier[kBlockLanes];
        Place(planes, rest_, PlaneLength(count));
        for (uint32_t step = 0; step < kBlockLanes; ++step) {
            earlier[LaneAt(step)] = step % group == 0 ? nothing : planes[LaneAt(step - 1)];
        }
        VectorBarrier();
        AscendC::Duplicate(nothing, Combiner::Identity(), count);
        TransposeBlocks</*kToPlanes=*/true>(ofLanes_[LaneAt(kBlockLanes - 1)], planes, spare_, count);
        ScanPlanes(planes, group, count);
        VectorBarrier();
        TransposeBlocks</*kToPlanes=*/false>(before_, earlier, spare_, count);
        if (box_.pitch > kRepeatLanes) {
            FillBlocks(As<int32_t>(slabs_), As<int32_t>(planes[LaneAt(kBlockLanes - 1)]), count);
            ScanSlabs();
        }
    }

    // Each slab's total fills a block, so that it can be shifted. They are scanned by doubling.
    __aicore__ inline void ScanSlabs() const
    {
        const uint32_t pitch = box_.pitch / kBlockLanes;
        const uint32_t cols = pitch - kBlockLanes;  // nothing follows the last
        Lanes totals = slabs_[kReversed ? kBlockLanes : 0];
        Lanes next = rest_;
        for (uint32_t shift = kBlockLanes; shift < cols; shift *= 2) {
            const Ints finished = As<int32_t>(totals)[kReversed ? cols - shift : 0];
            VectorBarrier();
            combine_(next[kReversed ? 0 : shift], totals, totals[shift], {box_.rows, cols - shift, pitch});
            // The maximum of x and x is x.
            Combination<kMax, int32_t>{}(As<int32_t>(next)[kReversed ? cols - shift : 0], finished, finished,
                                         {box_.rows, shift, pitch});
            const Lanes spent = totals;
            totals = next;
            next = spent;
        }
        const Lanes later = before_[kReversed ? 0 : kBlockLanes];
        VectorBarrier();
        combine_(later, later, totals, {box_.rows, cols, pitch});
    }

    const Combiner combine_;
    const Shape box_;
    const uint32_t blocks_;
    const Lanes spare_;
    Lanes ofLanes_[kBlockLanes];
    Lanes before_;
    Lanes slabs_;
    Lanes rest_;
};

}  // namespace opgen::rows
