// The indices of the kernel that scatters into windows, a chunk at a time.
#pragma once

#include "_common/kernel/index_lanes.h"
#include "_common/kernel/words.h"
#include "_common/tiling/indexed_layout.h"

namespace opgen {

// One more buffer of a chunk's size.
template <AscendC::TPosition kPosition>
__aicore__ inline Ints NewChunk(AscendC::TPipe& pipe, AscendC::TBuf<kPosition>& buffer, uint32_t chunks = 1)
{
    pipe.InitBuffer(buffer, chunks * kChunkEntries * kLaneBytes);
    return buffer.template Get<int32_t>();
}

class IndexChunks {
public:
    __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR indices, const IndexTiling& tiling)
    {
        indices_ = indices;
        tiling_ = tiling;
        rows_ = NewChunk(pipe, buffer_, 4);
        tableStarts_ = rows_[kChunkEntries];
        raw_ = rows_[2 * kChunkEntries];
        if (tiling.batch > 1) {
            const uint32_t count = tiling.batch * Entries();
            AscendC::Duplicate(tableStarts_, 0, count);
            AddQuotients(tableStarts_, Entries(), tiling.range.rows, As<float>(raw_), count);
        }
    }

    // Free between loads.
    __aicore__ inline Ints Scratch(int which) const { return raw_[which * kChunkEntries]; }

    // Of the batch that starts at this lead, as rows of its tables taken as one.
    __aicore__ inline Ints Load(int64_t lead, int64_t first, uint32_t count, bool checks = true)
    {
        const int64_t start = lead * tiling_.leadStride + first;
        if (start == start_ && count <= count_) {
            return rows_;
        }
        start_ = start;
        count_ = count;
        const bool repeats = tiling_.batch > 1 && tiling_.leadStride == 0;
        const uint32_t distinct = repeats ? Entries() : count;
        FetchIndices(raw_, indices_, start, distinct, tiling_.range);
        IndicesToRows(rows_, raw_, distinct, tiling_.range);
        if (checks) {
            CheckRows(rows_, raw_, distinct, tiling_.range);
        }
        if (repeats) {
            RepeatForLeads(count);
        }
        if (tiling_.batch > 1) {
            VectorBarrier();
            AscendC::Add(rows_, repeats ? Scratch(1) : rows_, tableStarts_, count);
            VectorBarrier();
        }
        return rows_;
    }

private:
    __aicore__ inline int32_t Entries() const { return static_cast<int32_t>(tiling_.entries); }

    // Into the second scratch buffer.
    __aicore__ inline void RepeatForLeads(uint32_t count) const
    {
        const Ints offsets = Scratch(0);
        VectorBarrier();
        AscendC::Duplicate(offsets, 0, count);
        AddQuotients(offsets, 1, kLaneBytes, As<float>(Scratch(1)), count);
        AddQuotients(offsets, Entries(), -Entries() * static_cast<int32_t>(kLaneBytes), As<float>(Scratch(1)),
                     count);
        AscendC::Gather(Scratch(1), rows_, As<uint32_t>(offsets), 0, count);
    }

    AscendC::TBuf<AscendC::TPosition::VECIN> buffer_;
    GM_ADDR indices_;
    IndexTiling tiling_;
    Ints rows_;
    Ints tableStarts_;  // for each entry of a batch, the first row of its own table
    Ints raw_;
    int64_t start_ = -1;  // of those that are loaded
    uint32_t count_ = 0;
};

}  // namespace opgen
