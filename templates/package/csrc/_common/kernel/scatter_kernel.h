// Combining values with the rows of a table that indices pick. Each element of the table belongs to one core,
// which takes its values in the order of the indices, so the result is the same at every run.
#pragma once

#include "_common/kernel/index_chunks.h"
#include "_common/kernel/scatter_lanes.h"
#include "_common/kernel/scatter_modes.h"
#include "_common/kernel/table_rows.h"

#include "_common/kernel/saturation.h"

namespace opgen {

// What one core does at a time: some rows and columns of a batch of tables.
struct ScatterUnit {
    __aicore__ inline ScatterUnit(const ScatterTiling& tiling, int64_t number)
    {
        const IndexTiling& shape = tiling.indices;
        const int64_t slabs = CeilDiv(tiling.width, tiling.slabWidth);
        part = number % tiling.parts;
        firstCol = number / tiling.parts % slabs * tiling.slabWidth;
        cols = static_cast<uint32_t>(Min<int64_t>(tiling.slabWidth, tiling.width - firstCol));
        lead = number / tiling.parts / slabs * shape.batch;
        leads = Min<int64_t>(shape.batch, shape.leads - lead);
    }

    int64_t part;
    int64_t firstCol;
    int64_t lead;
    int64_t leads;  // none past the last unit
    uint32_t cols;
};

// A window of the table stays in UB while all the indices pass, so a 16-bit float rounds once.
template <typename T>
class ScatterKernel {
public:
    __aicore__ inline explicit ScatterKernel(const ScatterTiling& tiling)
        : tiling_(tiling), what_(tiling.what)
    {
    }

    __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR table, GM_ADDR start, GM_ADDR indices,
                                GM_ADDR values)
    {
        constexpr int kInBuffers = 4;
        table_ = table;
        start_ = start;
        values_ = values;
        indices_.Init(pipe, indices, tiling_.indices);
        pipe.InitBuffer(inQueue_, kInBuffers, kScatterLineBytes);
        pipe.InitBuffer(outQueue_, 2, kScatterLineBytes);
        pipe.InitBuffer(windowBuffer_, kScatterWindowBytes + kChunkEntries * sizeof(T));
        pipe.InitBuffer(maskBuffer_, kChunkEntries / 8);
        window_ = windowBuffer_.Get<T>();
        valueLanes_ = window_[kScatterWindowBytes / sizeof(T)];
        positions_ = NewChunk(pipe, hitsBuffer_, 2);
        hits_ = positions_[kChunkEntries];
        const int64_t entries = tiling_.indices.batch * tiling_.indices.entries;
        CountFrom(positions_, 0, static_cast<uint32_t>(Min<int64_t>(entries, kChunkEntries)));
        if (what_.isNumber) {
            FillScatterLanes(valueLanes_, what_.number, kChunkEntries);
        }
    }

    __aicore__ inline void Process(const ScatterUnit& unit)
    {
        const int64_t entries = unit.leads * tiling_.indices.entries;
        const int64_t begin = unit.part * tiling_.partRows;
        end_ = Min(begin + tiling_.partRows, unit.leads * tiling_.indices.range.rows);
        for (first_ = begin; first_ < end_;) {
            int64_t next = what_.isWhole ? first_ + WindowRows() : end_;
            if (what_.isWhole) {
                LoadWindow(unit);
            }
            for (int64_t at = 0; at < entries; at += kChunkEntries) {
                const auto count = static_cast<uint32_t>(Min<int64_t>(kChunkEntries, entries - at));
                const Ints picked =
                    indices_.Load(unit.lead, at, count, /*checks=*/ChecksIndices(unit, begin));
                if (first_ + WindowRows() < next) {
                    next = Min(next, NextWindow(picked, count));
                }
                Combine(unit, at, count, FindHits(picked, count));
            }
            what_.isWhole ? StoreWindow(unit) : StoreLines(unit);
            first_ = next;
        }
    }

private:
    using Lanes = AscendC::LocalTensor<T>;

    static constexpr uint32_t kLineLanes = kScatterLineBytes / sizeof(T);

    // One core's check is enough, since an index that is out of range hits no row.
    __aicore__ inline bool ChecksIndices(const ScatterUnit& unit, int64_t begin) const
    {
        return first_ == begin && (tiling_.indices.batch > 1 || (unit.part == 0 && unit.firstCol == 0));
    }

    __aicore__ inline uint32_t RowsInWindow() const
    {
        return static_cast<uint32_t>(Min(WindowRows(), end_ - first_));
    }
    __aicore__ inline uint32_t Pitch() const { return tiling_.width == 1 ? 1 : tiling_.slabWidth; }
    __aicore__ inline int64_t WindowRows() const { return int64_t{1} << tiling_.windowShift; }

    // For each entry, how many windows its row lies after this one. Very many if it lies before.
    __aicore__ inline Ints WindowsAfter(int64_t row, const Ints& picked, uint32_t count) const
    {
        const Ints windows = indices_.Scratch(0);
        VectorBarrier();
        AscendC::Adds(windows, picked, static_cast<int32_t>(-row), count);
        VectorBarrier();
        opgen::ShiftRightUnsigned(windows, windows, tiling_.windowShift, count);
        VectorBarrier();
        return windows;
    }

    // The first row of the next window that one of these hits.
    __aicore__ inline int64_t NextWindow(const Ints& picked, uint32_t count) const
    {
        const Ints windows = WindowsAfter(first_ + WindowRows(), picked, count);
        const Floats least = As<float>(indices_.Scratch(1));
        AscendC::Cast(As<float>(windows), windows, AscendC::RoundMode::CAST_FLOOR, count);
        VectorBarrier();
        AscendC::ReduceMin(least, As<float>(windows), least[kCompareLanes], static_cast<int32_t>(count));
        Wait<AscendC::HardEvent::V_S>();
        const auto skipped = static_cast<int64_t>(least.GetValue(0));
        Wait<AscendC::HardEvent::S_V>();
        return first_ + (1 + skipped) * WindowRows();
    }

    // Then an entry's row says all, as in a histogram.
    __aicore__ inline bool Counts() const
    {
        return tiling_.width == 1 && what_.isNumber && what_.isWhole && what_.mode == StoreMode::kAdd;
    }

    // The positions of the entries that lie in the window, or their rows if it only counts.
    __aicore__ inline uint32_t FindHits(const Ints& picked, uint32_t count)
    {
        picked_ = picked;
        return KeepWhereZero(hits_, Counts() ? picked : positions_, WindowsAfter(first_, picked, count),
                             maskBuffer_.Get<uint8_t>(), count);
    }

    __aicore__ inline void Combine(const ScatterUnit& unit, int64_t firstEntry, uint32_t count, uint32_t hits)
    {
        if (hits == 0) {
            return;
        }
        const bool isElements = tiling_.width == 1;
        for (uint32_t at = 0; isElements && !what_.isNumber && at < count; at += kLineLanes) {
            Load(valueLanes_[at], ValuesOf(unit, firstEntry + at), what_.values, Min(kLineLanes, count - at));
        }
        const uint32_t rows = RowsInWindow();
        Wait<AscendC::HardEvent::V_S>();
        if (Counts()) {
            const T number = valueLanes_.GetValue(0);
            for (const auto first = static_cast<uint32_t>(first_); hits > 0;) {
                if (const uint32_t row = hits_.GetValue(--hits) - first; row < rows) {
                    CombineElement(StoreMode::kAdd, window_, row, number);
                }
            }
        }
        for (uint32_t hit = 0; hit < hits; ++hit) {
            const int32_t at = hits_.GetValue(hit);
            const auto row = static_cast<uint32_t>(picked_.GetValue(at) - first_);
            if (row >= rows) {
                continue;
            }
            if (!what_.isWhole) {
                Touch(unit, row >> tiling_.lineShift);
            }
            if (isElements) {
                CombineElement(what_.mode, window_, row, valueLanes_.GetValue(at));
            } else {
                CombineValues(window_[row * tiling_.slabWidth], ValuesOf(unit, firstEntry + at), unit.cols);
            }
        }
        Wait<AscendC::HardEvent::S_V>();
    }

    __aicore__ inline void CombineValues(const Lanes& row, GM_ADDR values, uint32_t cols)
    {
        if (!what_.isNumber && BytesOf(what_.values) == kLaneBytes) {
            Bytes raw = Fetch(values, {1, cols * kLaneBytes});
            VectorBarrier();
            CombineRow(what_.mode, row, row, As<T>(raw), cols);
            inQueue_.FreeTensor(raw);
            return;
        }
        if (!what_.isNumber) {
            Load(valueLanes_, values, what_.values, cols);
        }
        VectorBarrier();
        CombineRow(what_.mode, row, row, valueLanes_, cols);
    }

    __aicore__ inline GM_ADDR ValuesOf(const ScatterUnit& unit, int64_t entry) const
    {
        const int64_t offset =
            unit.lead * tiling_.valuesLeadStride + entry * tiling_.valuesStride + unit.firstCol;
        return values_ + offset * BytesOf(what_.values);
    }

    __aicore__ inline Bytes Fetch(GM_ADDR address, const CopiedPieces& pieces)
    {
        const Bytes raw = inQueue_.AllocTensor<uint8_t>();
        CopyGm<Direction::kIn>(raw, address, pieces);
        inQueue_.EnQue(raw);
        return inQueue_.DeQue<uint8_t>();
    }

    __aicore__ inline void Load(const Lanes& lanes, GM_ADDR address, Dtype stored, uint32_t count)
    {
        Bytes raw = Fetch(address, {1, count * BytesOf(stored)});
        ToScatterLanes(lanes, raw, stored, Halves(), count);
        inQueue_.FreeTensor(raw);
    }

    // Rows of the window, which fill a line at most

    __aicore__ inline int64_t BytesBefore(const ScatterUnit& unit, uint32_t row) const
    {
        const int64_t offset =
            unit.lead * tiling_.tableLeadStride + (first_ + row) * tiling_.tableRowStride + unit.firstCol;
        return offset * BytesOf(what_.table);
    }

    __aicore__ inline CopiedPieces PiecesOf(const ScatterUnit& unit, uint32_t rows) const
    {
        const uint32_t size = BytesOf(what_.table);
        if (rows == 1 || (tiling_.tableRowStride == unit.cols && Pitch() == unit.cols)) {
            return {1, rows * unit.cols * size};
        }
        return {rows, unit.cols * size, static_cast<uint32_t>(tiling_.tableRowStride - unit.cols) * size,
                (Pitch() - unit.cols) * size / kBlockBytes};
    }

    __aicore__ inline void LoadRows(const ScatterUnit& unit, uint32_t first, uint32_t rows)
    {
        Bytes raw = Fetch(start_ + BytesBefore(unit, first), PiecesOf(unit, rows));
        ToScatterLanes(window_[first * Pitch()], raw, what_.table, Halves(), rows * Pitch());
        inQueue_.FreeTensor(raw);
    }

    __aicore__ inline void StoreRows(const ScatterUnit& unit, uint32_t first, uint32_t rows)
    {
        Bytes raw = outQueue_.AllocTensor<uint8_t>();
        FromScatterLanes(raw, window_[first * Pitch()], what_.table, Halves(), rows * Pitch());
        outQueue_.EnQue(raw);
        raw = outQueue_.DeQue<uint8_t>();
        CopyGm<Direction::kOut>(raw, table_ + BytesBefore(unit, first), PiecesOf(unit, rows));
        outQueue_.FreeTensor(raw);
    }

    __aicore__ inline uint32_t RowsInLine(uint32_t first) const
    {
        return Min(1u << tiling_.lineShift, RowsInWindow() - first);
    }

    __aicore__ inline void LoadWindow(const ScatterUnit& unit)
    {
        if (what_.startsAsZeros) {
            FillScatterLanes(window_, 0, RowsInWindow() * Pitch());
            return;
        }
        for (uint32_t first = 0; first < RowsInWindow(); first += 1u << tiling_.lineShift) {
            LoadRows(unit, first, RowsInLine(first));
        }
    }

    __aicore__ inline void StoreWindow(const ScatterUnit& unit)
    {
        for (uint32_t first = 0; first < RowsInWindow(); first += 1u << tiling_.lineShift) {
            StoreRows(unit, first, RowsInLine(first));
        }
    }

    __aicore__ inline void Touch(const ScatterUnit& unit, uint32_t line)
    {
        const bool isReplaced = tiling_.width > 1 && what_.mode == StoreMode::kSet;
        if ((touched_ >> line & 1) == 0 && !isReplaced) {
            const uint32_t first = line << tiling_.lineShift;
            LoadRows(unit, first, RowsInLine(first));
            if (tiling_.width == 1) {
                Wait<AscendC::HardEvent::V_S>();
            }
        }
        touched_ |= uint64_t{1} << line;
    }

    __aicore__ inline void StoreLines(const ScatterUnit& unit)
    {
        for (uint32_t first = 0; touched_ != 0; first += 1u << tiling_.lineShift, touched_ >>= 1) {
            if ((touched_ & 1) != 0) {
                StoreRows(unit, first, RowsInLine(first));
            }
        }
    }

    __aicore__ inline Bytes Halves() const { return As<uint8_t>(indices_.Scratch(0)); }

    const ScatterTiling& tiling_;
    const Scattered& what_;
    AscendC::TQue<AscendC::TPosition::VECIN, 1> inQueue_;
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> outQueue_;
    AscendC::TBuf<> windowBuffer_;
    AscendC::TBuf<> hitsBuffer_;
    AscendC::TBuf<> maskBuffer_;
    Lanes window_;
    Lanes valueLanes_;
    IndexChunks indices_;
    Ints picked_;
    Ints positions_;
    Ints hits_;
    GM_ADDR table_;
    GM_ADDR start_;
    GM_ADDR values_;
    int64_t first_;         // the window's first row
    int64_t end_;           // of this unit's rows
    uint64_t touched_ = 0;  // a bit for each line of the window
};

// Rows of float32 need no window, since a copy can add. The cores take the rows in turn.
class ScatterAddKernel {
public:
    __aicore__ inline explicit ScatterAddKernel(const ScatterTiling& tiling) : tiling_(tiling) {}

    __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR table, GM_ADDR /*start*/, GM_ADDR indices,
                                GM_ADDR values)
    {
        constexpr int kBuffers = 4;
        pipe.InitBuffer(queue_, kBuffers, tiling_.slabWidth * sizeof(float));
        tableGm_.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(table));
        valuesGm_.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(values));
        indices_ = indices;
    }

    __aicore__ inline void Process(const ScatterUnit& unit)
    {
        const IndexTiling& shape = tiling_.indices;
        const int64_t inTable = unit.lead * tiling_.tableLeadStride + unit.firstCol;
        const int64_t inValues = unit.lead * tiling_.valuesLeadStride + unit.firstCol;
        const AscendC::DataCopyExtParams slabParams = CopyParams<float>(unit.cols);
        AscendC::SetAtomicAdd<float>();
        for (int64_t at = 0; at < shape.entries; ++at) {
            const int64_t row =
                rows::TableRow(indices_, shape.range.isLong, unit.lead * shape.leadStride + at,
                               shape.range.rows, shape.range.indexing == Indexing::kWrappedRows);
            if (row % tiling_.parts != unit.part) {
                continue;
            }
            Floats slab = queue_.AllocTensor<float>();
            AscendC::DataCopyPad(slab, valuesGm_[inValues + at * tiling_.valuesStride], slabParams,
                                 NoPadding<float>());
            queue_.EnQue(slab);
            slab = queue_.DeQue<float>();
            AscendC::DataCopyPad(tableGm_[inTable + row * tiling_.tableRowStride], slab, slabParams);
            AscendC::PipeBarrier<PIPE_MTE3>();
            queue_.FreeTensor(slab);
        }
        AscendC::SetAtomicNone();
    }

private:
    AscendC::TQueBind<AscendC::TPosition::VECIN, AscendC::TPosition::VECOUT, 1> queue_;
    AscendC::GlobalTensor<float> tableGm_;
    AscendC::GlobalTensor<float> valuesGm_;
    GM_ADDR indices_;
    const ScatterTiling& tiling_;
};

template <typename Kernel>
__aicore__ inline void ScatterWith(GM_ADDR table, GM_ADDR start, GM_ADDR indices, GM_ADDR values,
                                   const ScatterTiling& tiling)
{
    AscendC::TPipe pipe;
    Kernel op(tiling);
    op.Init(pipe, table, start, indices, values);
    for (int64_t number = AscendC::GetBlockIdx();; number += tiling.indices.cores) {
        const ScatterUnit unit(tiling, number);
        if (unit.leads <= 0) {
            return;
        }
        op.Process(unit);
    }
}

template <typename T>
__aicore__ inline void RunScatterOf(GM_ADDR table, GM_ADDR start, GM_ADDR indices, GM_ADDR values,
                                    const ScatterTiling& tiling)
{
    if (AscendC::IsSameType<T, float>::value && tiling.addsInGm) {
        ScatterWith<ScatterAddKernel>(table, start, indices, values, tiling);
    } else {
        const KeepInfinities keepInfinities;
        ScatterWith<ScatterKernel<T>>(table, start, indices, values, tiling);
    }
}

__aicore__ inline void RunScatter(GM_ADDR table, GM_ADDR start, GM_ADDR indices, GM_ADDR values,
                                  const ScatterTiling& tiling)
{
    if (tiling.what.table == Dtype::kInt64) {
        RunScatterOf<int64_t>(table, start, indices, values, tiling);
    } else if (tiling.what.table < Dtype::kInt64) {
        RunScatterOf<int32_t>(table, start, indices, values, tiling);
    } else {
        RunScatterOf<float>(table, start, indices, values, tiling);
    }
}

}  // namespace opgen
