// Looking up many single elements. The table passes through UB in windows, and Gather picks from each.
#pragma once

#include "_common/kernel/index_chunks.h"

namespace opgen {

// It moves bits. Word is half or float, which Select takes, and an int64 is two floats.
template <typename Word>
class GatherKernel {
public:
    __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR table, GM_ADDR indices, GM_ADDR values,
                                const GatherTiling& tiling)
    {
        table_ = table;
        values_ = values;
        tiling_ = tiling;
        indices_.Init(pipe, indices, tiling.indices);
        pipe.InitBuffer(windowQueue_, 2, kGatherWindowBytes);
        pipe.InitBuffer(outQueue_, 2, kChunkEntries * sizeof(Word));
        pipe.InitBuffer(maskBuffer_, kChunkEntries / 8);
        words_ = NewChunk(pipe, wordsBuffer_, 3);
        if (IsLong()) {
            const Floats scratch = As<float>(indices_.Scratch(0));
            AscendC::Duplicate(EntryOffsets(), 0, 2 * kChunkEntries);
            AddQuotients(EntryOffsets(), 2, kLaneBytes, scratch, kChunkEntries);
            AddQuotients(Halves(), 1, 1, scratch, kChunkEntries);
            AddQuotients(Halves(), 2, -2, scratch, kChunkEntries);
        }
    }

    __aicore__ inline void Process()
    {
        const IndexTiling& shape = tiling_.indices;
        const int64_t chunks = CeilDiv(shape.batch * shape.entries, tiling_.chunkEntries);
        const int64_t units = CeilDiv(shape.leads, shape.batch) * chunks;
        for (int64_t unit = AscendC::GetBlockIdx(); unit < units; unit += shape.cores) {
            const int64_t lead = unit / chunks * shape.batch;
            const int64_t first = unit % chunks * tiling_.chunkEntries;
            const int64_t leads = Min<int64_t>(shape.batch, shape.leads - lead);
            const auto count =
                static_cast<uint32_t>(Min<int64_t>(tiling_.chunkEntries, leads * shape.entries - first));
            Compute(lead, leads, indices_.Load(lead, first, count), count);
            CopyOut(lead * shape.entries + first, count);
        }
    }

private:
    __aicore__ inline bool IsLong() const { return tiling_.elementBytes == sizeof(int64_t); }
    // For each word of an int64 result: where its entry lies, and which half of the element it is.
    __aicore__ inline Ints EntryOffsets() const { return words_[kChunkEntries]; }
    __aicore__ inline Ints Halves() const { return words_[2 * kChunkEntries]; }

    __aicore__ inline Ints InWords(const Ints& rows, uint32_t words) const
    {
        if (!IsLong()) {
            return rows;
        }
        VectorBarrier();
        AscendC::Gather(words_, rows, As<uint32_t>(EntryOffsets()), 0, words);
        VectorBarrier();
        AscendC::Add(words_, words_, words_, words);
        VectorBarrier();
        AscendC::Add(words_, words_, Halves(), words);
        return words_;
    }

    __aicore__ inline void Compute(int64_t lead, int64_t leads, const Ints& rows, uint32_t count)
    {
        const uint32_t words = count * tiling_.elementBytes / sizeof(Word);
        const Ints places = InWords(rows, words);
        GM_ADDR table = table_ + lead * tiling_.tableLeadStride * tiling_.elementBytes;
        const int64_t bytes = leads * tiling_.indices.range.rows * tiling_.elementBytes;
        const AscendC::LocalTensor<Word> result = outQueue_.AllocTensor<Word>();
        for (int64_t at = 0; at < bytes; at += kGatherWindowBytes) {
            const auto length = static_cast<uint32_t>(Min<int64_t>(kGatherWindowBytes, bytes - at));
            AscendC::LocalTensor<Word> window = windowQueue_.AllocTensor<Word>();
            CopyGm<Direction::kIn>(As<uint8_t>(window), table + at, {1, length});
            windowQueue_.EnQue(window);
            window = windowQueue_.DeQue<Word>();
            Pick(result, window, static_cast<int32_t>(at / sizeof(Word)), length / sizeof(Word), places,
                 words);
            windowQueue_.FreeTensor(window);
        }
        outQueue_.EnQue(result);
    }

    // The first window fills every lane, and a later one replaces those that lie in it.
    __aicore__ inline void Pick(const AscendC::LocalTensor<Word>& result,
                                const AscendC::LocalTensor<Word>& window, int32_t first, uint32_t length,
                                const Ints& places, uint32_t count)
    {
        const Ints relative = indices_.Scratch(0);
        const Ints offsets = indices_.Scratch(1);
        const Mask isInside = maskBuffer_.Get<uint8_t>();
        VectorBarrier();
        if (first > 0) {
            AscendC::Adds(relative, places, -first, count);
            VectorBarrier();
            AscendC::Maxs(offsets, relative, 0, count);
            VectorBarrier();
        }
        AscendC::Mins(offsets, first > 0 ? offsets : places, static_cast<int32_t>(length - 1), count);
        VectorBarrier();
        if (first > 0) {
            AscendC::Compare(isInside, offsets, relative, AscendC::CMPMODE::EQ,
                             AlignUp(count, kCompareLanes));
            VectorBarrier();
        }
        AscendC::Muls(offsets, offsets, static_cast<int32_t>(sizeof(Word)), count);
        VectorBarrier();
        AscendC::Gather(first > 0 ? As<Word>(relative) : result, window, As<uint32_t>(offsets), 0, count);
        if (first > 0) {
            VectorBarrier();
            AscendC::Select(result, isInside, As<Word>(relative), result,
                            AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
        }
    }

    __aicore__ inline void CopyOut(int64_t first, uint32_t count)
    {
        Bytes result = outQueue_.DeQue<uint8_t>();
        CopyGm<Direction::kOut>(result, values_ + first * tiling_.elementBytes,
                                {1, count * tiling_.elementBytes});
        outQueue_.FreeTensor(result);
    }

    AscendC::TQue<AscendC::TPosition::VECIN, 1> windowQueue_;
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> outQueue_;
    AscendC::TBuf<> wordsBuffer_;
    AscendC::TBuf<> maskBuffer_;
    IndexChunks indices_;
    Ints words_;
    GM_ADDR table_;
    GM_ADDR values_;
    GatherTiling tiling_;
};

__aicore__ inline void RunGather(GM_ADDR table, GM_ADDR indices, GM_ADDR values, const GatherTiling& tiling)
{
    AscendC::TPipe pipe;
    if (tiling.elementBytes == sizeof(half)) {
        GatherKernel<half> op;
        op.Init(pipe, table, indices, values, tiling);
        op.Process();
    } else {
        GatherKernel<float> op;
        op.Init(pipe, table, indices, values, tiling);
        op.Process();
    }
}

}  // namespace opgen
