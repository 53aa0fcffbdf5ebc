// The first launch of the shared sort: short rows whole, and longer ones in runs that fit UB.
#pragma once

#include "_common/kernel/gm_copy.h"
#include "_common/kernel/sorts.h"

namespace opgen::sorts {

struct Tensors {
    GM_ADDR digits[kMostDigits];
    GM_ADDR in;  // the records that the last launch stored
    GM_ADDR out;
    GM_ADDR hasMinorDigits;  // an int32 for each run of the first launch
};

__aicore__ inline int64_t LengthOf(const Runs& runs, int64_t run)
{
    return run + 1 < runs.count ? runs.length : runs.lastLength;
}

__aicore__ inline int64_t RowLength(const Runs& runs)
{
    return int64_t{runs.count - 1} * runs.length + runs.lastLength;
}

class RunKernel {
public:
    __aicore__ inline void Init(AscendC::TPipe& pipe, const Tensors& tensors, const SortTiling& tiling)
    {
        tensors_ = tensors;
        tiling_ = tiling;
        const uint32_t pitch = AlignUp(static_cast<uint32_t>(tiling.in.length), kGroupLanes);
        batchLength_ = AlignUp(tiling.batchRows * pitch, rows::kRepeatLanes);
        const uint32_t plane = batchLength_ * kLaneBytes;
        pipe.InitBuffer(scratchBuffer_, BatchSorter::kPlanes * plane);
        pipe.InitBuffer(inQueue_, tiling.digits < kMostDigits ? 2 : 1, tiling.digits * plane);
        pipe.InitBuffer(outQueue_, 1, kRecordLanes * plane + kBlockBytes);
        sorter_.Init(scratchBuffer_.Get<float>(), batchLength_, pitch);
    }

    __aicore__ inline void Process()
    {
        const int64_t units = CeilDiv(tiling_.rows, tiling_.batchRows) * tiling_.in.count;
        for (int64_t unit = AscendC::GetBlockIdx(); unit < units; unit += tiling_.cores) {
            const int64_t row = unit / tiling_.in.count * tiling_.batchRows;
            const int64_t run = unit % tiling_.in.count;
            const auto cols = static_cast<uint32_t>(LengthOf(tiling_.in, run));
            const rows::Shape box{static_cast<uint32_t>(Min<int64_t>(tiling_.batchRows, tiling_.rows - row)),
                                  cols, AlignUp(cols, kGroupLanes)};
            CopyIn(row * tiling_.cols + run * tiling_.in.length, box);
            if (tiling_.isLast) {
                StorePositions(row, box);
            } else {
                StoreRecords(row, run, box);
            }
        }
    }

private:
    __aicore__ inline void CopyIn(int64_t first, const rows::Shape& box)
    {
        const Bytes planes = inQueue_.AllocTensor<uint8_t>();
        const uint32_t bytes = box.cols * kLaneBytes;
        for (uint32_t digit = 0; digit < tiling_.digits; ++digit) {
            CopyPieces<Direction::kIn>(planes[digit * batchLength_ * kLaneBytes],
                                       tensors_.digits[digit] + first * kLaneBytes, box.rows, bytes, bytes,
                                       box.pitch * kLaneBytes);
        }
        inQueue_.EnQue(planes);
    }

    // Returns whether a minor digit was needed.
    __aicore__ inline bool Sort(const rows::Shape& box, uint32_t kept)
    {
        Floats planes = inQueue_.DeQue<float>();
        Floats digits[kMostDigits];
        for (uint32_t digit = 0; digit < tiling_.digits; ++digit) {
            digits[digit] = planes[digit * batchLength_];
        }
        const uint32_t needed = sorter_.NeededDigits(digits, tiling_.digits, box);
        sorter_.Sort(digits, needed, 0, box, kept);
        inQueue_.FreeTensor(planes);
        return needed > 1;
    }

    __aicore__ inline void StorePositions(int64_t row, const rows::Shape& box)
    {
        const auto rank = static_cast<uint32_t>(tiling_.first);
        const auto count = static_cast<uint32_t>(tiling_.out.length);
        const uint32_t pitch = AlignUp(count, rows::kBlockLanes);
        Sort(box, rank < pitch ? pitch : rank + 1);
        Ints positions = outQueue_.AllocTensor<int32_t>();
        sorter_.TakeIndices(positions, pitch, rank, box);
        VectorBarrier();
        IndicesToColumns(positions, box.rows * pitch);
        outQueue_.EnQue(positions);
        positions = outQueue_.DeQue<int32_t>();
        CopyPieces<Direction::kOut>(As<uint8_t>(positions), tensors_.out + row * count * kLaneBytes, box.rows,
                                    count * kLaneBytes, count * kLaneBytes, pitch * kLaneBytes);
        outQueue_.FreeTensor(positions);
    }

    // In GM, a record's index is its position in the whole row.
    __aicore__ inline void StoreRecords(int64_t row, int64_t run, const rows::Shape& box)
    {
        const auto count = static_cast<uint32_t>(LengthOf(tiling_.out, run));
        const bool hasMinorDigits = Sort(box, count);
        Ints records = outQueue_.AllocTensor<int32_t>();
        const uint32_t flagAt = kRecordLanes * batchLength_;
        AscendC::Duplicate(records[flagAt], hasMinorDigits ? 1 : 0, rows::kBlockLanes);
        opgen::Copy(records, sorter_.Records(), count * kRecordLanes);
        // The 950's library reads four words.
        uint64_t oddLanes[4] = {0xAAAAAAAAAAAAAAAA};
        const auto repeats = static_cast<uint8_t>(CeilDiv(count, kGroupLanes));
        const AscendC::UnaryRepeatParams dense{1, 1, 8, 8};
        VectorBarrier();
        AscendC::ShiftRight(As<uint32_t>(records), As<uint32_t>(records), kColumnShift, oddLanes, repeats,
                            dense);
        VectorBarrier();
        AscendC::Adds(records, records, static_cast<int32_t>(run * tiling_.in.length), oddLanes, repeats,
                      dense);
        outQueue_.EnQue(records);
        records = outQueue_.DeQue<int32_t>();
        const int64_t first = row * RowLength(tiling_.out) + run * tiling_.out.length;
        CopyGm<Direction::kOut>(As<uint8_t>(records), tensors_.out + first * kRecordBytes,
                                {1, count * kRecordBytes});
        CopyGm<Direction::kOut>(As<uint8_t>(records[flagAt]),
                                tensors_.hasMinorDigits + (row * tiling_.in.count + run) * kLaneBytes,
                                {1, kLaneBytes});
        outQueue_.FreeTensor(records);
    }

    AscendC::TBuf<> scratchBuffer_;
    AscendC::TQue<AscendC::TPosition::VECIN, 1> inQueue_;
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> outQueue_;
    BatchSorter sorter_;
    Tensors tensors_;
    SortTiling tiling_;
    uint32_t batchLength_;
};

}  // namespace opgen::sorts
