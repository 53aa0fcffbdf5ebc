// Scattering single elements along a dimension that is not the last. A core holds all the rows of some
// columns in UB, and takes their values in order.
#pragma once

#include "_common/kernel/saturation.h"
#include "_common/kernel/scatter_lanes.h"
#include "_common/kernel/scatter_modes.h"
#include "_common/kernel/scatter_registers.h"
#include "_common/kernel/slabs.h"

namespace opgen {

template <typename T>
class SlabScatterKernel {
public:
    __aicore__ inline explicit SlabScatterKernel(const SlabScatterTiling& tiling)
        : tiling_(tiling), shape_(tiling.slabs), what_(tiling.what)
    {
    }

    __aicore__ inline void Init(SharedPipe& pipe, GM_ADDR table, GM_ADDR start, GM_ADDR indices,
                                GM_ADDR values)
    {
        table_ = table;
        start_ = start;
        values_ = values;
        const uint32_t count = shape_.chunkEntries * shape_.slabCols;
        const uint32_t length = AlignUp(count, kCompareLanes) + kCompareLanes;  // a register is loaded whole
        const bool byWords = ScattersRegisters();
        indices_.Init(pipe, indices, shape_, byWords ? kLaneBytes : sizeof(T), byWords ? kWordsInLane<T> : 1);
        pipe.InitBuffer(inQueue_, 2, length * BytesOf(what_.values));
        pipe.InitBuffer(outQueue_, 2, length * BytesOf(what_.table));
        pipe.InitBuffer(slabBuffer_, shape_.range.rows * shape_.slabCols * sizeof(T));
        pipe.InitBuffer(valuesBuffer_, length * sizeof(T));
        pipe.InitBuffer(maskBuffer_, AlignUp(shape_.slabCols, 8 * kBlockBytes) / 8);
        slab_ = slabBuffer_.Get<T>();
        valueLanes_ = valuesBuffer_.Get<T>();
        if (what_.isNumber) {
            FillScatterLanes(valueLanes_, what_.number, count);
        }
    }

    __aicore__ inline void Process()
    {
        for (int64_t number = AscendC::GetBlockIdx(); number < Slab::Count(shape_); number += shape_.cores) {
            const Slab slab(shape_, number);
            LoadSlab(slab);
            for (int64_t first = 0; first < shape_.entries; first += shape_.chunkEntries) {
                const auto entries =
                    static_cast<uint32_t>(Min<int64_t>(shape_.chunkEntries, shape_.entries - first));
                indices_.CopyIn(slab, first, entries);
                if (!what_.isNumber) {
                    Load(valueLanes_, values_, what_.values, tiling_.values, slab,
                         {first, entries, slab.ownCols});
                }
                Combine(entries, slab.ownCols);
            }
            StoreSlab(slab);
        }
        indices_.Finish();
    }

private:
    using Lanes = AscendC::LocalTensor<T>;

    __aicore__ inline uint32_t Rows() const { return static_cast<uint32_t>(shape_.range.rows); }
    __aicore__ inline Bytes Halves() const { return As<uint8_t>(indices_.Scratch()); }

    __aicore__ inline bool ScattersRegisters() const
    {
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
        return what_.mode == StoreMode::kSet || (what_.mode == StoreMode::kAdd && sizeof(T) == kLaneBytes);
#else
        return false;
#endif
    }

    __aicore__ inline void Load(const Lanes& lanes, GM_ADDR tensor, Dtype stored, const SlabStrides& strides,
                                const Slab& slab, const SlabRows& rows)
    {
        Bytes raw = inQueue_.AllocTensor<uint8_t>();
        CopySlabRows<Direction::kIn>(raw, tensor, BytesOf(stored), strides, shape_, slab, rows);
        inQueue_.EnQue(raw);
        raw = inQueue_.DeQue<uint8_t>();
        ToScatterLanes(lanes, raw, stored, Halves(), rows.count * shape_.slabCols);
        inQueue_.FreeTensor(raw);
    }

    __aicore__ inline void LoadSlab(const Slab& slab)
    {
        if (what_.startsAsZeros) {
            FillScatterLanes(slab_, 0, Rows() * shape_.slabCols);
            return;
        }
        for (uint32_t row = 0; row < Rows(); row += shape_.chunkEntries) {
            Load(slab_[row * shape_.slabCols], start_, what_.table, shape_.table, slab,
                 {row, Min<uint32_t>(shape_.chunkEntries, Rows() - row), slab.ownCols});
        }
    }

    __aicore__ inline void StoreSlab(const Slab& slab)
    {
        for (uint32_t row = 0; row < Rows(); row += shape_.chunkEntries) {
            const uint32_t rows = Min<uint32_t>(shape_.chunkEntries, Rows() - row);
            Bytes raw = outQueue_.AllocTensor<uint8_t>();
            FromScatterLanes(raw, slab_[row * shape_.slabCols], what_.table, Halves(),
                             rows * shape_.slabCols);
            outQueue_.EnQue(raw);
            raw = outQueue_.DeQue<uint8_t>();
            CopySlabRows<Direction::kOut>(raw, table_, BytesOf(what_.table), shape_.table, shape_, slab,
                                          {row, rows, slab.ownCols});
            outQueue_.FreeTensor(raw);
        }
    }

    __aicore__ inline void Combine(uint32_t entries, uint32_t cols)
    {
        // In cycles. A row takes three instructions, which each have a start and a cycle for 64 lanes.
        constexpr uint32_t kElementCost = 40;
        const uint32_t rowCost = 100 + cols / 16;
        if (ScattersRegisters()) {
            CombineInRegisters(indices_.Offsets(entries), entries, cols);
        } else if (sizeof(T) == kLaneBytes && Rows() * rowCost < cols * kElementCost) {
            CombineWithEachRow(indices_.Rows(entries), entries, cols);
        } else {
            CombineOneByOne(indices_.Offsets(entries), entries, cols);
        }
    }

    __aicore__ inline void CombineInRegisters([[maybe_unused]] const Ints& offsets,
                                              [[maybe_unused]] uint32_t entries,
                                              [[maybe_unused]] uint32_t cols) const
    {
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
        using Word = typename AscendC::Conditional<sizeof(T) == kLaneBytes, T, int32_t>::type;
        const auto slab = (__ubuf__ Word*)slab_.GetPhyAddr();
        const auto places = (__ubuf__ uint32_t*)offsets.GetPhyAddr();
        const auto values = (__ubuf__ Word*)valueLanes_.GetPhyAddr();
        const auto count = static_cast<uint16_t>(entries);
        const uint32_t pitch = shape_.slabCols * kWordsInLane<T>;
        const uint32_t words = cols * kWordsInLane<T>;
        const auto registers = static_cast<uint16_t>(CeilDiv(words, kCompareLanes));
        if (what_.mode == StoreMode::kAdd) {
            asc_vf_call<ScatterEntries<Word, true>>(slab, places, values, count, registers, pitch, words);
        } else {
            asc_vf_call<ScatterEntries<Word, false>>(slab, places, values, count, registers, pitch, words);
        }
#endif
    }

    // Each row of the slab takes the lanes that name it.
    __aicore__ inline void CombineWithEachRow(const Ints& rows, uint32_t entries, uint32_t cols)
    {
        const Mask isHit = maskBuffer_.Get<uint8_t>();
        const Lanes combined = As<T>(indices_.Scratch());
        for (uint32_t entry = 0; entry < entries; ++entry) {
            const Lanes values = valueLanes_[entry * shape_.slabCols];
            for (uint32_t row = 0; row < Rows(); ++row) {
                const Lanes old = slab_[row * shape_.slabCols];
                VectorBarrier();
                AscendC::CompareScalar(isHit, rows[entry * shape_.slabCols], static_cast<int32_t>(row),
                                       AscendC::CMPMODE::EQ, AlignUp(cols, kCompareLanes));
                if (what_.mode != StoreMode::kSet) {
                    CombineRow(what_.mode, combined, old, values, cols);
                }
                VectorBarrier();
                AscendC::Select(As<float>(old), isHit,
                                As<float>(what_.mode == StoreMode::kSet ? values : combined), As<float>(old),
                                AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE, cols);
            }
        }
    }

    __aicore__ inline void CombineOneByOne(const Ints& offsets, uint32_t entries, uint32_t cols) const
    {
        Wait<AscendC::HardEvent::V_S>();
        for (uint32_t first = 0; first < entries * shape_.slabCols; first += shape_.slabCols) {
            for (uint32_t at = first; at < first + cols; ++at) {
                CombineElement(what_.mode, slab_, offsets.GetValue(at), valueLanes_.GetValue(at));
            }
        }
        Wait<AscendC::HardEvent::S_V>();
    }

    const SlabScatterTiling& tiling_;
    const SlabTiling& shape_;
    const Scattered& what_;
    SharedInputs inQueue_;
    SharedResults outQueue_;
    SharedBuffer slabBuffer_;
    SharedBuffer valuesBuffer_;
    SharedBuffer maskBuffer_;
    SlabIndices indices_;
    Lanes slab_;
    Lanes valueLanes_;
    GM_ADDR table_;
    GM_ADDR start_;
    GM_ADDR values_;
};

template <typename T>
__aicore__ inline void RunSlabScatterOf(GM_ADDR table, GM_ADDR start, GM_ADDR indices, GM_ADDR values,
                                        const SlabScatterTiling& tiling)
{
    SharedPipe pipe;
    const KeepInfinities keepInfinities;
    SlabScatterKernel<T> op(tiling);
    op.Init(pipe, table, start, indices, values);
    op.Process();
}

__aicore__ inline void RunSlabScatter(GM_ADDR table, GM_ADDR start, GM_ADDR indices, GM_ADDR values,
                                      const SlabScatterTiling& tiling)
{
    if (tiling.what.table == Dtype::kInt64) {
        RunSlabScatterOf<int64_t>(table, start, indices, values, tiling);
    } else if (tiling.what.table < Dtype::kInt64) {
        RunSlabScatterOf<int32_t>(table, start, indices, values, tiling);
    } else {
        RunSlabScatterOf<float>(table, start, indices, values, tiling);
    }
}

}  // namespace opgen
