// Scattering rows into a table all of which is written, as a sum over segments does. Once a core has its
// lists, the scalar unit waits for nothing, and loads overlap with stores.
#pragma once

#include "_common/kernel/index_lanes.h"
#include "_common/kernel/saturation.h"
#include "_common/kernel/scatter_lanes.h"
#include "_common/kernel/scatter_modes.h"
#include "_common/kernel/shared_queues.h"
#include "_common/tiling/indexed_layout.h"

namespace opgen {

template <typename T>
class ListedScatterKernel {
public:
    __aicore__ inline explicit ListedScatterKernel(const ListedScatterTiling& tiling)
        : tiling_(tiling), what_(tiling.what), size_(BytesOf(tiling.what.table))
    {
    }

    __aicore__ inline void Init(SharedPipe& pipe, GM_ADDR table, GM_ADDR start, GM_ADDR values)
    {
        constexpr int kInBuffers = 4;
        constexpr uint32_t kTileLanes =
            kListedTileBytes / sizeof(half) + kCompareLanes;  // for banks that differ
        table_ = table;
        start_ = start;
        values_ = values;
        pipe.InitBuffer(inQueue_, kInBuffers, kListedTileBytes);
        pipe.InitBuffer(outQueue_, 2, kListedTileBytes);
        pipe.InitBuffer(
            buffer_,
            (kMostListedTiles + kMostListedEntries + 2 * kTileLanes + 4 * kChunkEntries) * kLaneBytes);
        heads_ = Fetched<int32_t>(buffer_);
        links_ = heads_[kMostListedTiles];
        tile_ = As<T>(links_[kMostListedEntries]);
        row_ = tile_[kTileLanes];
        chunks_ = As<int32_t>(row_[kTileLanes]);
    }

    __aicore__ inline void Process(GM_ADDR indices)
    {
        const uint32_t core = AscendC::GetBlockIdx();
        const uint32_t part = core / tiling_.slabSharers;
        const uint32_t first = part * tiling_.partRows;
        const uint32_t rows = Min<uint32_t>(tiling_.partRows, tiling_.range.rows - first);
        ListEntries(indices, first, rows, /*checks=*/core == 0);
        const uint32_t tileRows = 1u << tiling_.tileShift;
        for (int64_t col = int64_t{core - part * tiling_.slabSharers} * tiling_.slabWidth;
             col < tiling_.width; col += tiling_.slabSharers * tiling_.slabWidth) {
            const auto cols = static_cast<uint32_t>(Min<int64_t>(tiling_.slabWidth, tiling_.width - col));
            for (uint32_t row = 0; row < rows; row += tileRows) {
                MakeTile(first + row, Min(tileRows, rows - row), col, cols,
                         heads_.GetValue(row >> tiling_.tileShift));
            }
        }
    }

private:
    using Lanes = AscendC::LocalTensor<T>;

    // A link has an entry in its low half and its row in the tile in its high half.
    static constexpr int32_t kEnd = -1;
    static constexpr int kRowShift = 16;

    // From the last entry back, so that each list rises.
    __aicore__ inline void ListEntries(GM_ADDR indices, uint32_t first, uint32_t rows, bool checks) const
    {
        const Ints raw = chunks_;
        const Ints scratch = chunks_[2 * kChunkEntries];
        const Ints picked = chunks_[3 * kChunkEntries];
        const Mask isOwn = As<uint8_t>(row_);
        AscendC::Duplicate(heads_, kEnd, ((rows - 1) >> tiling_.tileShift) + 1);
        for (uint32_t end = tiling_.entries; end > 0;) {
            const uint32_t begin = (end - 1) / kChunkEntries * kChunkEntries;
            const uint32_t count = end - begin;
            FetchIndices<kHasSharedTPipe>(raw, indices, begin, count, tiling_.range);
            const uint32_t lanes = AlignUp(count, kCompareLanes);
            AscendC::Duplicate(picked, kEnd, lanes);  // so that lanes past the count are in no core's rows
            IndicesToRows<kHasSharedTPipe>(picked, raw, count, tiling_.range);
            if (checks) {  // an index that is out of range is in no core's rows
                CheckRows(picked, scratch, count, tiling_.range);
            }
            AscendC::Maxs(scratch, picked, static_cast<int32_t>(first), lanes);
            VectorBarrier();
            AscendC::Mins(scratch, scratch, static_cast<int32_t>(first + rows - 1), lanes);
            VectorBarrier();
            AscendC::Compare(isOwn, scratch, picked, AscendC::CMPMODE::EQ, lanes);
            Wait<AscendC::HardEvent::V_S>();
            for (uint32_t word = lanes / kCompareLanes; word-- > 0;) {
                for (uint64_t bits = As<uint64_t>(isOwn).GetValue(word); bits != 0;) {
                    const auto bit = static_cast<uint32_t>(63 - AscendC::ScalarCountLeadingZero(bits));
                    bits ^= uint64_t{1} << bit;
                    const uint32_t at = word * kCompareLanes + bit;
                    const uint32_t row = picked.GetValue(at) - first;
                    const uint32_t tile = row >> tiling_.tileShift;
                    links_.SetValue(begin + at, heads_.GetValue(tile));
                    heads_.SetValue(tile, (row - (tile << tiling_.tileShift)) << kRowShift | (begin + at));
                }
            }
            Wait<AscendC::HardEvent::S_V>();
            end = begin;
        }
    }

    __aicore__ inline void MakeTile(int64_t firstRow, uint32_t rows, int64_t col, uint32_t cols, int32_t link)
    {
        const uint32_t count = (rows - 1) * tiling_.slabWidth + cols;
        const int64_t inTable = (firstRow * tiling_.tableRowStride + col) * size_;
        const uint32_t bytes = cols * size_;
        const auto step = static_cast<uint32_t>(tiling_.tableRowStride * size_);
        const uint32_t pitch = tiling_.slabWidth * size_;
        if (what_.startsAsZeros) {
            FillScatterLanes(tile_, 0, count);
        } else {
            Bytes raw = inQueue_.AllocTensor<uint8_t>();
            CopyPieces<Direction::kIn>(raw, start_ + inTable, rows, bytes, step, pitch);
            inQueue_.EnQue(raw);
            raw = inQueue_.DeQue<uint8_t>();
            ToScatterLanes(tile_, raw, what_.table, As<uint8_t>(row_), count);
            inQueue_.FreeTensor(raw);
        }
        while (link != kEnd) {
            const int32_t entry = link & ((1 << kRowShift) - 1);
            CombineEntry(tile_[(link >> kRowShift) * tiling_.slabWidth],
                         values_ + (entry * tiling_.valuesStride + col) * size_, cols);
            link = links_.GetValue(entry);
        }
        Bytes raw = outQueue_.AllocTensor<uint8_t>();
        FromScatterLanes(raw, tile_, what_.table, As<uint8_t>(row_), count);
        outQueue_.EnQue(raw);
        raw = outQueue_.DeQue<uint8_t>();
        CopyPieces<Direction::kOut>(raw, table_ + inTable, rows, bytes, step, pitch);
        outQueue_.FreeTensor(raw);
    }

    __aicore__ inline void CombineEntry(const Lanes& old, GM_ADDR values, uint32_t cols)
    {
        Bytes raw = inQueue_.AllocTensor<uint8_t>();
        CopyGm<Direction::kIn>(raw, values, {1, cols * size_}, tiling_.bypassesL2);
        inQueue_.EnQue(raw);
        raw = inQueue_.DeQue<uint8_t>();
        if (size_ != sizeof(T)) {
            ToScatterLanes(row_, raw, what_.values, raw, cols);
        }
        VectorBarrier();
        CombineRow(what_.mode, old, old, size_ == sizeof(T) ? As<T>(raw) : row_, cols);
        inQueue_.FreeTensor(raw);
    }

    const ListedScatterTiling& tiling_;
    const Scattered& what_;
    const uint32_t size_;  // of an element of the table and of the values
    SharedInputs inQueue_;
    SharedResults outQueue_;
    SharedBuffer buffer_;
    Ints heads_;  // each tile's first link
    Ints links_;  // the one after each entry
    Ints chunks_;
    Lanes tile_;
    Lanes row_;
    GM_ADDR table_;
    GM_ADDR start_;
    GM_ADDR values_;
};

template <typename T>
__aicore__ inline void RunListedScatterOf(GM_ADDR table, GM_ADDR start, GM_ADDR indices, GM_ADDR values,
                                          const ListedScatterTiling& tiling)
{
    SharedPipe pipe;
    const KeepInfinities keepInfinities;
    ListedScatterKernel<T> op(tiling);
    op.Init(pipe, table, start, values);
    op.Process(indices);
}

__aicore__ inline void RunListedScatter(GM_ADDR table, GM_ADDR start, GM_ADDR indices, GM_ADDR values,
                                        const ListedScatterTiling& tiling)
{
    if (tiling.what.table < Dtype::kInt64) {
        RunListedScatterOf<int32_t>(table, start, indices, values, tiling);
    } else {
        RunListedScatterOf<float>(table, start, indices, values, tiling);
    }
}

}  // namespace opgen
