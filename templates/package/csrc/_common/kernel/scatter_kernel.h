// Combining values with the rows of a table that indices pick. Each element of the table belongs to one core,
// which takes its values in the order of the indices, so the result is the same at every run.
#pragma once

#include "_common/kernel/convert.h"
#include "_common/kernel/index_chunks.h"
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
    __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR table, GM_ADDR indices, GM_ADDR values,
                                const ScatterTiling& tiling)
    {
        table_ = table;
        values_ = values;
        tiling_ = tiling;
        indices_.Init(pipe, indices, tiling.indices);
        pipe.InitBuffer(inQueue_, 2, kScatterLineBytes);
        pipe.InitBuffer(outQueue_, 1, kScatterLineBytes);
        pipe.InitBuffer(windowBuffer_, kScatterWindowBytes + kScatterLineBytes);
        pipe.InitBuffer(maskBuffer_, kChunkEntries / 8);
        window_ = windowBuffer_.Get<T>();
        valueLanes_ = window_[kScatterWindowBytes / sizeof(T)];
        positions_ = NewChunk(pipe, hitsBuffer_, 2);
        hits_ = positions_[kChunkEntries];
        const int64_t entries = tiling.indices.batch * tiling.indices.entries;
        CountFrom(positions_, 0, static_cast<uint32_t>(Min<int64_t>(entries, kChunkEntries)));
    }

    __aicore__ inline void Process(const ScatterUnit& unit)
    {
        const int64_t rows = unit.leads * tiling_.indices.range.rows;
        const int64_t entries = unit.leads * tiling_.indices.entries;
        const int64_t share = AlignUp(CeilDiv(rows, tiling_.parts), WindowRows());
        const int64_t begin = unit.part * share;
        end_ = Min(begin + share, rows);
        for (first_ = begin; first_ < end_;) {
            int64_t next = end_;
            for (int64_t at = 0; at < entries; at += kChunkEntries) {
                const auto count = static_cast<uint32_t>(Min<int64_t>(kChunkEntries, entries - at));
                const Ints picked = indices_.Load(unit.lead, at, count, /*checks=*/first_ == begin);
                if (first_ + WindowRows() < next) {
                    next = Min(next, NextWindow(picked, count));
                }
                Combine(unit, at, count, FindHits(picked, count));
            }
            StoreLines(unit);
            first_ = next;
        }
    }

private:
    static constexpr Form kForm = AscendC::IsSameType<T, float>::value ? Form::kFloat : Form::kInt32;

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

    // The positions of the entries that lie in the window.
    __aicore__ inline uint32_t FindHits(const Ints& picked, uint32_t count)
    {
        picked_ = picked;
        return KeepWhereZero(hits_, positions_, WindowsAfter(first_, picked, count),
                             maskBuffer_.Get<uint8_t>(), count);
    }

    __aicore__ inline void Combine(const ScatterUnit& unit, int64_t firstEntry, uint32_t count, uint32_t hits)
    {
        if (hits == 0) {
            return;
        }
        const bool isElements = tiling_.width == 1;
        if (isElements) {
            Load(valueLanes_, ValuesOf(unit, firstEntry), tiling_.values, count);
        }
        Wait<AscendC::HardEvent::V_S>();
        for (uint32_t hit = 0; hit < hits; ++hit) {
            const int32_t at = hits_.GetValue(hit);
            const auto row = static_cast<uint32_t>(picked_.GetValue(at) - first_);
            Touch(unit, row >> tiling_.lineShift);
            if (isElements) {
                CombineElement(tiling_.mode, window_, row, valueLanes_.GetValue(at));
            } else {
                Load(valueLanes_, ValuesOf(unit, firstEntry + at), tiling_.values, unit.cols);
                CombineRow(tiling_.mode, Line(row), valueLanes_, unit.cols);
            }
        }
        Wait<AscendC::HardEvent::S_V>();
    }

    __aicore__ inline GM_ADDR ValuesOf(const ScatterUnit& unit, int64_t entry) const
    {
        const int64_t offset =
            unit.lead * tiling_.valuesLeadStride + entry * tiling_.valuesStride + unit.firstCol;
        return values_ + offset * BytesOf(tiling_.values);
    }

    // A line, in the window and in GM

    __aicore__ inline AscendC::LocalTensor<T> Line(uint32_t line) const
    {
        return window_[line * (tiling_.width == 1 ? 1 << tiling_.lineShift : tiling_.slabWidth)];
    }

    __aicore__ inline GM_ADDR LineInGm(const ScatterUnit& unit, uint32_t line) const
    {
        const int64_t row = first_ + (line << tiling_.lineShift);
        const int64_t offset =
            unit.lead * tiling_.tableLeadStride + row * tiling_.tableRowStride + unit.firstCol;
        return table_ + offset * BytesOf(tiling_.table);
    }

    __aicore__ inline uint32_t LineLength(const ScatterUnit& unit, uint32_t line) const
    {
        const int64_t rows =
            Min<int64_t>(1 << tiling_.lineShift, end_ - first_ - (line << tiling_.lineShift));
        return static_cast<uint32_t>(rows) * unit.cols;
    }

    __aicore__ inline void Touch(const ScatterUnit& unit, uint32_t line)
    {
        const bool isReplaced = tiling_.width > 1 && tiling_.mode == StoreMode::kSet;
        if ((touched_ >> line & 1) == 0 && !isReplaced) {
            Load(Line(line), LineInGm(unit, line), tiling_.table, LineLength(unit, line));
            if (tiling_.width == 1) {
                Wait<AscendC::HardEvent::V_S>();
            }
        }
        touched_ |= uint64_t{1} << line;
    }

    __aicore__ inline void Load(const AscendC::LocalTensor<T>& lanes, GM_ADDR address, Dtype stored,
                                uint32_t count)
    {
        Bytes raw = inQueue_.AllocTensor<uint8_t>();
        CopyGm<Direction::kIn>(raw, address, {1, count * BytesOf(stored)});
        inQueue_.EnQue(raw);
        raw = inQueue_.DeQue<uint8_t>();
        VectorBarrier();
        if constexpr (sizeof(T) == sizeof(int64_t)) {
            opgen::Copy(As<int32_t>(lanes), As<int32_t>(raw), 2 * count);
        } else {
            ToLanes<kForm>(As<uint8_t>(lanes), As<uint8_t>(lanes), raw, stored, Halves(), count);
        }
        VectorBarrier();
        inQueue_.FreeTensor(raw);
    }

    __aicore__ inline void StoreLines(const ScatterUnit& unit)
    {
        for (uint32_t line = 0; touched_ != 0; ++line, touched_ >>= 1) {
            if ((touched_ & 1) == 0) {
                continue;
            }
            const uint32_t count = LineLength(unit, line);
            Bytes raw = outQueue_.AllocTensor<uint8_t>();
            VectorBarrier();
            if constexpr (sizeof(T) == sizeof(int64_t)) {
                opgen::Copy(As<int32_t>(raw), As<int32_t>(Line(line)), 2 * count);
            } else {
                FromLanes<kForm>(raw, As<uint8_t>(Line(line)), tiling_.table, Halves(), count);
            }
            outQueue_.EnQue(raw);
            raw = outQueue_.DeQue<uint8_t>();
            CopyGm<Direction::kOut>(raw, LineInGm(unit, line), {1, count * BytesOf(tiling_.table)});
            outQueue_.FreeTensor(raw);
        }
    }

    __aicore__ inline Bytes Halves() const { return As<uint8_t>(indices_.Scratch(0)); }

    AscendC::TQue<AscendC::TPosition::VECIN, 1> inQueue_;
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> outQueue_;
    AscendC::TBuf<> windowBuffer_;
    AscendC::TBuf<> hitsBuffer_;
    AscendC::TBuf<> maskBuffer_;
    AscendC::LocalTensor<T> window_;
    AscendC::LocalTensor<T> valueLanes_;
    IndexChunks indices_;
    Ints picked_;
    Ints positions_;
    Ints hits_;
    GM_ADDR table_;
    GM_ADDR values_;
    ScatterTiling tiling_;
    int64_t first_;         // the window's first row
    int64_t end_;           // of this unit's rows
    uint64_t touched_ = 0;  // a bit for each line of the window
};

// Rows of float32 need no window, since a copy can add. The cores take the rows in turn.
class ScatterAddKernel {
public:
    __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR table, GM_ADDR indices, GM_ADDR values,
                                const ScatterTiling& tiling)
    {
        constexpr int kBuffers = 4;
        pipe.InitBuffer(queue_, kBuffers, tiling.slabWidth * sizeof(float));
        tableGm_.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(table));
        valuesGm_.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(values));
        indices_ = indices;
        tiling_ = tiling;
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
    ScatterTiling tiling_;
};

template <typename Kernel>
__aicore__ inline void ScatterWith(GM_ADDR table, GM_ADDR indices, GM_ADDR values,
                                   const ScatterTiling& tiling)
{
    AscendC::TPipe pipe;
    Kernel op;
    op.Init(pipe, table, indices, values, tiling);
    for (int64_t number = AscendC::GetBlockIdx();; number += tiling.indices.cores) {
        const ScatterUnit unit(tiling, number);
        if (unit.leads <= 0) {
            return;
        }
        op.Process(unit);
    }
}

__aicore__ inline void RunScatter(GM_ADDR table, GM_ADDR indices, GM_ADDR values, const ScatterTiling& tiling)
{
    if (tiling.addsInGm) {
        ScatterWith<ScatterAddKernel>(table, indices, values, tiling);
    } else if (tiling.table == Dtype::kInt64) {
        ScatterWith<ScatterKernel<int64_t>>(table, indices, values, tiling);
    } else if (tiling.table < Dtype::kInt64) {
        ScatterWith<ScatterKernel<int32_t>>(table, indices, values, tiling);
    } else {
        const KeepInfinities keepInfinities;
        ScatterWith<ScatterKernel<float>>(table, indices, values, tiling);
    }
}

}  // namespace opgen
