// A slab of a table, and where in it each index of a chunk points.
#pragma once

#include "_common/kernel/index_lanes.h"
#include "_common/kernel/shared_queues.h"
#include "_common/kernel/words.h"
#include "_common/tiling/slab_layout.h"

namespace opgen {

// All slabs are equally wide, so that no lane holds anything but an index. The last one may thus overlap the
// one before it, which leaves those columns to it.
struct Slab {
    __aicore__ inline Slab(const SlabTiling& tiling, int64_t number)
    {
        const uint32_t slabs = CeilDiv(tiling.cols, tiling.slabCols);
        const uint32_t at = number % slabs;
        const uint32_t last = tiling.cols - tiling.slabCols;
        firstCol = Min(at * tiling.slabCols, last);
        ownCols = at + 2 == slabs ? last - firstCol : tiling.slabCols;
        lead = number / slabs * tiling.batch;
        leads = static_cast<uint32_t>(Min<int64_t>(tiling.batch, tiling.leads - lead));
    }

    __aicore__ static inline int64_t Count(const SlabTiling& tiling)
    {
        return CeilDiv(tiling.leads, tiling.batch) * CeilDiv(tiling.cols, tiling.slabCols);
    }

    __aicore__ inline int64_t Offset(const SlabStrides& strides, int64_t row) const
    {
        return lead * strides.lead + row * strides.row + firstCol;
    }

    int64_t lead;
    uint32_t leads;
    uint32_t firstCol;
    uint32_t ownCols;
};

// Some rows of a tensor's slab, of which so many columns are moved.
struct SlabRows {
    int64_t first;
    uint32_t count;
    uint32_t cols;
};

template <Direction kDirection>
__aicore__ inline void CopySlabRows(const Bytes& ub, GM_ADDR tensor, uint32_t size,
                                    const SlabStrides& strides, const SlabTiling& tiling, const Slab& slab,
                                    const SlabRows& rows)
{
    const uint32_t pitch = tiling.slabCols * size;
    const auto step = static_cast<uint32_t>(strides.row * size);
    // Rows that adjoin are one piece. Others may end within a line that the next slab needs too.
    const bool adjoin = step == pitch;
    const uint32_t most = adjoin ? rows.count : 4095;
    for (uint32_t row = 0; row < rows.count; row += most) {
        CopyPieces<kDirection>(ub[row * pitch], tensor + slab.Offset(strides, rows.first + row) * size,
                               Min(most, rows.count - row), rows.cols * size, step, pitch,
                               kDirection == Direction::kIn && adjoin && tiling.bypassesL2);
    }
}

// A bad index is brought into range, and stops the kernel at its end. So the scalar unit never waits.
class SlabIndices {
public:
    // Offsets count in `unit` bytes. With two `words`, each half of an element has its own.
    __aicore__ inline void Init(SharedPipe& pipe, GM_ADDR indices, const SlabTiling& tiling, uint32_t unit,
                                uint32_t words)
    {
        indices_ = indices;
        tiling_ = &tiling;
        step_ = tiling.elementBytes / unit;
        words_ = words;
        count_ = tiling.chunkEntries * tiling.slabCols;
        repeats_ = tiling.batch > 1 && tiling.indices.lead == 0;
        length_ =
            AlignUp(count_ * words, 2 * kCompareLanes) + kCompareLanes;  // so that neighbours differ in bank
        pipe.InitBuffer(queue_, 2, AlignUp(count_, kCompareLanes) * IndexBytes());
        pipe.InitBuffer(buffer_, (IsSpread() ? 5 : 4) * length_ * kLaneBytes);
        lanes_ = buffer_.Get<int32_t>();
    }

    // Indices that all batches share are loaded once.
    __aicore__ inline void CopyIn(const Slab& slab, int64_t first, uint32_t entries)
    {
        if (repeats_ && isReady_) {
            return;
        }
        const Bytes raw = queue_.AllocTensor<uint8_t>();
        const SlabRows rows{first, repeats_ ? static_cast<uint32_t>(tiling_->entries) : entries,
                            tiling_->slabCols};
        CopySlabRows<Direction::kIn>(raw, indices_, IndexBytes(), tiling_->indices, *tiling_, slab, rows);
        queue_.EnQue(raw);
    }

    // Those that were copied in, as rows of their own table.
    __aicore__ inline Ints Rows(uint32_t entries)
    {
        if (!isReady_) {
            BuildTables();
        }
        const IndexRange& range = tiling_->range;
        const uint32_t count = entries * tiling_->slabCols;
        Ints raw = queue_.DeQue<int32_t>();
        Ints given = raw;
        VectorBarrier();
        if (range.isLong) {  // it saturates, so what is out of range stays so
            AscendC::Cast(given = Lanes(kScratch), As<int64_t>(raw), AscendC::RoundMode::CAST_NONE, count);
            VectorBarrier();
        }
        if (range.indexing == Indexing::kWrappedRows) {
            AscendC::ShiftRight(Lanes(kRows), given, 31, count);
            VectorBarrier();
            AscendC::Muls(Lanes(kRows), Lanes(kRows), range.rows, count);
            VectorBarrier();
            AscendC::Sub(Lanes(kScratch), given, Lanes(kRows), count);
            VectorBarrier();
            given = Lanes(kScratch);
        }
        AscendC::Maxs(Lanes(kRows), given, 0, count);
        VectorBarrier();
        AscendC::Mins(Lanes(kRows), Lanes(kRows), range.rows - 1, count);
        VectorBarrier();
        AscendC::Sub(Lanes(kScratch), given, Lanes(kRows), count);
        queue_.FreeTensor(raw);
        VectorBarrier();
        opgen::Or(Lanes(kExcess), Lanes(kExcess), Lanes(kScratch), count);
        return Lanes(kRows);
    }

    // ... or as offsets into the slab, whose rows lie densely in UB.
    __aicore__ inline Ints Offsets(uint32_t entries)
    {
        const Ints offsets = Lanes(IsSpread() ? kScratch : kRows);
        if (repeats_ && isReady_) {
            return offsets;
        }
        const uint32_t distinct = repeats_ ? static_cast<uint32_t>(tiling_->entries) : entries;
        const uint32_t count = entries * tiling_->slabCols * words_;
        const Ints rows = Rows(distinct);
        AscendC::Muls(rows, rows, static_cast<int32_t>(tiling_->slabCols * step_),
                      distinct * tiling_->slabCols);
        VectorBarrier();
        if (IsSpread()) {
            AscendC::Gather(offsets, rows, As<uint32_t>(Lanes(kSpread)), 0, count);
            VectorBarrier();
        }
        if (HasStarts()) {
            AscendC::Add(offsets, offsets, Lanes(kStarts), count);
            VectorBarrier();
        }
        return offsets;
    }

    // Free after Rows.
    __aicore__ inline Ints Scratch() const { return Lanes(kScratch); }

    __aicore__ inline void Finish() const
    {
        const Floats excess = As<float>(Lanes(kExcess));
        VectorBarrier();
        AscendC::Cast(excess, Lanes(kExcess), AscendC::RoundMode::CAST_RINT, count_);
        VectorBarrier();
        AscendC::Abs(excess, excess, count_);
        VectorBarrier();
        if (AnyReaches(excess, 1.0f, excess, count_)) {
            AscendC::Trap();  // index out of range
        }
    }

private:
    // kStarts has the offset of each lane's first row, and kSpread that of its index.
    enum Buffer { kRows, kScratch, kExcess, kStarts, kSpread };

    __aicore__ inline Ints Lanes(Buffer buffer) const { return lanes_[buffer * length_]; }
    __aicore__ inline uint32_t IndexBytes() const
    {
        return tiling_->range.isLong ? sizeof(int64_t) : sizeof(int32_t);
    }
    __aicore__ inline bool IsSpread() const { return repeats_ || words_ > 1; }
    __aicore__ inline bool HasStarts() const { return tiling_->slabCols * words_ > 1 || tiling_->batch > 1; }

    __aicore__ inline void BuildTables()
    {
        isReady_ = true;
        const Floats scratch = As<float>(Lanes(kScratch));
        const uint32_t count = count_ * words_;
        const auto inRow = static_cast<int32_t>(tiling_->slabCols * words_);
        const auto inLead = tiling_->batch > 1 ? static_cast<int32_t>(tiling_->entries) * inRow : 1;
        const auto wordStep = static_cast<int32_t>(step_ / words_);
        AscendC::Duplicate(Lanes(kExcess), 0, count_);
        if (HasStarts()) {
            CountFrom(Lanes(kStarts), 0, count);
            AddQuotients(Lanes(kStarts), inRow, -inRow, scratch, count);
            AddQuotients(Lanes(kStarts), inLead, tiling_->batch > 1 ? tiling_->range.rows * inRow : 0,
                         scratch, count);
            AscendC::Muls(Lanes(kStarts), Lanes(kStarts), wordStep, count);
        }
        if (IsSpread()) {
            constexpr auto kStep = static_cast<int32_t>(kLaneBytes);
            const auto words = static_cast<int32_t>(words_);
            AscendC::Duplicate(Lanes(kSpread), 0, count);
            AddQuotients(Lanes(kSpread), words, kStep, scratch, count);
            AddQuotients(Lanes(kSpread), inLead, repeats_ ? -inLead / words * kStep : 0, scratch, count);
        }
    }

    SharedInputs queue_;
    SharedBuffer buffer_;
    Ints lanes_;
    GM_ADDR indices_;
    const SlabTiling* tiling_;
    uint32_t step_;  // from element to element
    uint32_t words_;
    uint32_t count_;  // of a whole chunk
    uint32_t length_;
    bool repeats_;
    bool isReady_ = false;
};

}  // namespace opgen
