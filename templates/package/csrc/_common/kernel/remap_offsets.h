// The table by which Gather takes a tile of the remapping kernel from the order of its source to the
// target's.
#pragma once

#include "_common/kernel/words.h"
#include "_common/tiling/remap_layout.h"

namespace opgen {

// A source's buffer starts with a block of filled elements. Along each dimension, an offset is a piecewise
// linear function of the index, and so a sum of ramps.
class RemapOffsets {
public:
    __aicore__ inline RemapOffsets(const RemapHeader& header, const Ints& table, const Ints& scratch)
        : header_(header),
          table_(table),
          slabLanes_(header.target.pitch / header.elementBytes),
          lanes_(header.period * slabLanes_),
          scale_(header.elementBytes == 1 ? sizeof(half) : 1),
          rest_(scratch),
          index_(scratch[AlignUp(lanes_, kBlockBytes / kLaneBytes)]),
          term_(scratch[2 * AlignUp(lanes_, kBlockBytes / kLaneBytes)])
    {
    }

    // For a whole tile of one run of the cut dimension.
    __aicore__ inline void Build(const RemapDim* dims, const RemapRun& cut)
    {
        const int32_t pitch = header_.source.pitch * scale_;
        constant_ = kBlockBytes * scale_ + (cut.step < 0 ? (cut.extent - 1) * pitch : 0);
        VectorBarrier();
        AscendC::Duplicate(table_, 0, lanes_);
        CountFrom(rest_, 0, lanes_);
        int32_t inside = header_.target.span / header_.elementBytes;
        for (int dim = header_.cut; dim >= 0; --dim) {
            const bool isCut = dim == header_.cut;
            const RemapRun* runs = isCut ? &cut : dims[dim].runs;
            const int32_t stride = isCut ? pitch : static_cast<int32_t>(dims[dim].sourceStride) * scale_;
            inside /= isCut ? 1 : runs[0].length + runs[1].length + runs[2].length;
            TakeIndex(isCut ? slabLanes_ : inside, inside);
            AddRuns(runs, isCut, stride);
        }
        AscendC::Adds(table_, table_, constant_, lanes_);
        VectorBarrier();
        for (int32_t done = header_.period; done < cut.extent; done *= 2) {
            AscendC::Adds(table_[done * slabLanes_], table_, done * cut.step * pitch,
                          Min(done, cut.extent - done) * slabLanes_);
            VectorBarrier();
        }
        AscendC::Maxs(table_, table_, 0, cut.extent * slabLanes_);
    }

private:
    static constexpr int32_t kOutside = -(1 << 16);  // no offset in a tile makes up for it

    // Divides what is left of each lane's number. Below 2^14, a product and a shift do that exactly.
    __aicore__ inline void TakeIndex(int32_t divisor, int32_t inside) const
    {
        const auto shift = static_cast<int32_t>(14 + 63 - AscendC::ScalarCountLeadingZero(2 * divisor - 1));
        AscendC::Muls(index_, rest_, CeilDiv(1 << shift, divisor), lanes_);
        VectorBarrier();
        AscendC::ShiftRight(index_, index_, shift, lanes_);
        VectorBarrier();
        AscendC::Muls(term_, index_, divisor, lanes_);
        VectorBarrier();
        AscendC::Sub(rest_, rest_, term_, lanes_);
        VectorBarrier();
        if (inside < divisor) {  // the lanes that pad a slab
            AscendC::Mins(rest_, rest_, inside - 1, lanes_);
            VectorBarrier();
        }
    }

    // The slope changes on the way into each run, and again at its first index.
    __aicore__ inline void AddRuns(const RemapRun* runs, bool isCut, int32_t stride)
    {
        int32_t slope = 0;
        int32_t last = 0;
        int32_t start = 0;
        for (int turn = 0; turn < (isCut ? 2 : 2 * kRemapRuns) && runs[turn / 2].length > 0; ++turn) {
            const RemapRun& run = runs[turn / 2];
            const int32_t first = isCut ? 0 : run.first == kFilledRun ? kOutside : run.first * stride;
            if (turn == 0) {
                constant_ += first;
                continue;
            }
            const bool isWithin = (turn & 1) != 0;
            const int32_t next = isWithin ? run.step * stride : first - last;
            AddRamp(isWithin ? start : start - 1, next - slope);
            slope = next;
            if (isWithin) {
                last = isCut ? 0 : first + (run.length - 1) * slope;
                start += run.length;
            }
        }
    }

    __aicore__ inline void AddRamp(int32_t from, int32_t slope)
    {
        if (slope == 0) {
            return;
        }
        constant_ -= from * slope;
        AscendC::Maxs(term_, index_, from, lanes_);
        VectorBarrier();
        AscendC::Muls(term_, term_, slope, lanes_);
        VectorBarrier();
        AscendC::Add(table_, table_, term_, lanes_);
        VectorBarrier();
    }

    const RemapHeader& header_;
    const Ints table_;
    const int32_t slabLanes_;
    const int32_t lanes_;  // that are worked out. The others repeat them.
    const int32_t scale_;  // bytes are gathered as halves
    const Ints rest_;
    const Ints index_;
    const Ints term_;
    int32_t constant_ = 0;
};

}  // namespace opgen
