// Looking up many single elements. A slab of the table stays in UB, and Gather picks from it.
#pragma once

#include "_common/kernel/slabs.h"

namespace opgen {

// It moves bits. Word is half or float, which Select takes, and an int64 is two floats.
template <typename Word>
class GatherKernel {
public:
    __aicore__ inline explicit GatherKernel(const GatherTiling& tiling)
        : tiling_(tiling), shape_(tiling.slabs)
    {
    }

    __aicore__ inline void Init(SharedPipe& pipe, GM_ADDR table, GM_ADDR indices, GM_ADDR values)
    {
        table_ = table;
        values_ = values;
        words_ = shape_.elementBytes / sizeof(Word);
        length_ = AlignUp(shape_.chunkEntries * shape_.slabCols * words_, 2 * kCompareLanes);
        indices_.Init(pipe, indices, shape_, /*unit=*/1, words_);
        pipe.InitBuffer(windowQueue_, tiling_.windows, AlignUp(tiling_.windowBytes, kBlockBytes));
        pipe.InitBuffer(outQueue_, 2, length_ * sizeof(Word));
        if (IsStreamed()) {
            pipe.InitBuffer(pickBuffer_, 2 * length_ * kLaneBytes + AlignUp(length_ / 8, kBlockBytes));
        }
    }

    // A core takes a run of the chunks of all slabs.
    __aicore__ inline void Process()
    {
        const int64_t chunks = CeilDiv(shape_.batch * shape_.entries, shape_.chunkEntries);
        const int64_t all = Slab::Count(shape_) * chunks;
        const int64_t core = AscendC::GetBlockIdx();
        const int64_t end = all * (core + 1) / shape_.cores;
        for (int64_t chunk = all * core / shape_.cores; chunk < end;) {
            const Slab slab(shape_, chunk / chunks);
            const int64_t begin = chunk % chunks;
            const int64_t count = Min(chunks - begin, end - chunk);
            ProcessSlab(slab, begin * shape_.chunkEntries,
                        Min((begin + count) * shape_.chunkEntries, slab.leads * shape_.entries));
            chunk += count;
        }
        indices_.Finish();
    }

private:
    using Words = AscendC::LocalTensor<Word>;

    __aicore__ inline uint32_t RowBytes() const { return shape_.slabCols * shape_.elementBytes; }
    __aicore__ inline bool IsStreamed() const { return shape_.range.rows * RowBytes() > tiling_.windowBytes; }

    __aicore__ inline void ProcessSlab(const Slab& slab, int64_t begin, int64_t end)
    {
        const SlabStrides inValues{shape_.entries * shape_.cols, shape_.cols};
        Words window;
        for (int64_t first = begin; first < end; first += shape_.chunkEntries) {
            const auto entries = static_cast<uint32_t>(Min<int64_t>(shape_.chunkEntries, end - first));
            const uint32_t count = entries * shape_.slabCols * words_;
            const bool loadsWindow = first == begin && !IsStreamed();
            indices_.CopyIn(slab, first, entries);
            if (loadsWindow) {
                CopyWindow(slab, 0, slab.leads * shape_.range.rows);
            }
            const Ints offsets = indices_.Offsets(entries);
            if (loadsWindow) {
                window = windowQueue_.DeQue<Word>();
            }
            Words result = outQueue_.AllocTensor<Word>();
            if (IsStreamed()) {
                PickFromWindows(result, slab, offsets, count);
            } else {
                AscendC::Gather(result, window, As<uint32_t>(offsets), 0, count);
            }
            outQueue_.EnQue(result);
            result = outQueue_.DeQue<Word>();
            CopySlabRows<Direction::kOut>(As<uint8_t>(result), values_, shape_.elementBytes, inValues, shape_,
                                          slab, {first, entries, slab.ownCols});
            outQueue_.FreeTensor(result);
        }
        if (!IsStreamed()) {
            windowQueue_.FreeTensor(window);
        }
    }

    __aicore__ inline void CopyWindow(const Slab& slab, uint32_t first, uint32_t rows)
    {
        const Bytes window = windowQueue_.AllocTensor<uint8_t>();
        CopySlabRows<Direction::kIn>(window, table_, shape_.elementBytes, shape_.table, shape_, slab,
                                     {first, rows, shape_.slabCols});
        windowQueue_.EnQue(window);
    }

    // The first window fills every lane, and a later one replaces those that lie in it.
    __aicore__ inline void PickFromWindows(const Words& result, const Slab& slab, const Ints& offsets,
                                           uint32_t count)
    {
        const Ints relative = pickBuffer_.Get<int32_t>();
        const Ints inside = relative[length_];
        const Mask isInside = As<uint8_t>(inside[length_]);
        const uint32_t most = tiling_.windowBytes / RowBytes();
        const auto all = static_cast<uint32_t>(shape_.range.rows);
        for (uint32_t first = 0; first < all; first += most) {
            const uint32_t rows = Min(most, all - first);
            CopyWindow(slab, first, rows);
            VectorBarrier();
            AscendC::Adds(relative, offsets, -static_cast<int32_t>(first * RowBytes()), count);
            VectorBarrier();
            AscendC::Maxs(inside, relative, 0, count);
            VectorBarrier();
            AscendC::Mins(inside, inside, static_cast<int32_t>(rows * RowBytes() - sizeof(Word)), count);
            VectorBarrier();
            AscendC::Compare(isInside, inside, relative, AscendC::CMPMODE::EQ, AlignUp(count, kCompareLanes));
            VectorBarrier();
            Words window = windowQueue_.DeQue<Word>();
            AscendC::Gather(first > 0 ? As<Word>(relative) : result, window, As<uint32_t>(inside), 0, count);
            windowQueue_.FreeTensor(window);
            if (first > 0) {
                VectorBarrier();
                AscendC::Select(result, isInside, As<Word>(relative), result,
                                AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
            }
        }
    }

    const GatherTiling& tiling_;
    const SlabTiling& shape_;
    SharedInputs windowQueue_;
    SharedResults outQueue_;
    SharedBuffer pickBuffer_;
    SlabIndices indices_;
    GM_ADDR table_;
    GM_ADDR values_;
    uint32_t words_;   // in an element
    uint32_t length_;  // of a chunk, in words
};

template <typename Word>
__aicore__ inline void RunGatherOf(GM_ADDR table, GM_ADDR indices, GM_ADDR values, const GatherTiling& tiling)
{
    SharedPipe pipe;
    GatherKernel<Word> op(tiling);
    op.Init(pipe, table, indices, values);
    op.Process();
}

__aicore__ inline void RunGather(GM_ADDR table, GM_ADDR indices, GM_ADDR values, const GatherTiling& tiling)
{
    if (tiling.slabs.elementBytes == sizeof(half)) {
        RunGatherOf<half>(table, indices, values, tiling);
    } else {
        RunGatherOf<float>(table, indices, values, tiling);
    }
}

}  // namespace opgen
