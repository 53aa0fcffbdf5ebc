// The later launches of the shared sort. Each merges four runs into one, through windows in UB.
//
// Cores share a long merge by its ranks: each finds by a search where its own begin in the four runs.
#pragma once

#include "_common/kernel/sort_runs.h"

namespace opgen::sorts {

class MergeKernel {
public:
    __aicore__ inline void Init(AscendC::TPipe& pipe, const Tensors& tensors, const SortTiling& tiling)
    {
        tensors_ = tensors;
        tiling_ = tiling;
        constexpr uint32_t kBytes = kQueues * kWindow * kRecordBytes;
        pipe.InitBuffer(inQueue_, 1, kBytes);
        pipe.InitBuffer(outQueue_, 2, kBytes);
        pipe.InitBuffer(mergedBuffer_, kBytes);
    }

    __aicore__ inline void Process()
    {
        const int64_t rowLength = RowLength(tiling_.out);
        const int64_t end = FirstOutput(AscendC::GetBlockIdx() + 1);
        for (int64_t at = FirstOutput(AscendC::GetBlockIdx()); at < end;) {
            const int64_t run = at % rowLength / tiling_.out.length;
            const int64_t rank = at % rowLength % tiling_.out.length;
            const int64_t runEnd = Min(end, at - rank + LengthOf(tiling_.out, run));
            Enter(at / rowLength, run);
            Skip(tiling_.first + rank);
            while (at < runEnd) {
                at += MergeWindows(at, runEnd - at);
            }
        }
    }

private:
    static constexpr uint32_t kWindow = 1280;  // records

    struct Record {
        float score;
        int32_t position;
    };

    template <typename T>
    __aicore__ static inline T Read(GM_ADDR address, int64_t at)
    {
        AscendC::GlobalTensor<T> gm;
        gm.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
        return gm.GetValue(at);
    }

    __aicore__ inline int64_t FirstOutput(int64_t core) const
    {
        const Runs& out = tiling_.out;
        if (out.length > kLongestUnsharedMerge) {
            return tiling_.rows * RowLength(out) * core / tiling_.cores;
        }
        const int64_t run = tiling_.rows * out.count * core / tiling_.cores;
        return run / out.count * RowLength(out) + run % out.count * out.length;
    }

    // Begins the merge that gives this run.
    __aicore__ inline void Enter(int64_t row, int64_t run)
    {
        rowStart_ = row * tiling_.cols;
        for (uint32_t queue = 0; queue < kQueues; ++queue) {
            const int64_t own = run * kQueues + queue;
            next_[queue] = row * RowLength(tiling_.in) + own * tiling_.in.length;
            left_[queue] = own < tiling_.in.count ? LengthOf(tiling_.in, own) : 0;
        }
        const int64_t end = Min<int64_t>((run + 1) * tiling_.firstRunsPerMerge, tiling_.firstRuns);
        hasMinorDigits_ = false;
        for (int64_t first = run * tiling_.firstRunsPerMerge; first < end && !hasMinorDigits_; ++first) {
            hasMinorDigits_ = Read<int32_t>(tensors_.hasMinorDigits, row * tiling_.firstRuns + first) != 0;
        }
    }

    __aicore__ inline bool Precedes(const Record& a, const Record& b) const
    {
        float own = a.score;
        float other = b.score;
        for (uint32_t digit = 1; own == other && hasMinorDigits_ && digit < tiling_.digits; ++digit) {
            own = Read<float>(tensors_.digits[digit], rowStart_ + a.position);
            other = Read<float>(tensors_.digits[digit], rowStart_ + b.position);
        }
        return own == other ? a.position < b.position : own > other;
    }

    __aicore__ inline void Advance(uint32_t queue, int64_t count)
    {
        next_[queue] += count;
        left_[queue] -= count;
    }

    // Of the next `step` records of each run, those that end first all rank below 4 * step.
    __aicore__ inline void Skip(int64_t ranks)
    {
        for (int64_t step = int64_t{1} << 30; ranks > 0;) {
            while (step > 1 && kQueues * step > ranks) {
                step /= 2;
            }
            uint32_t best = kQueues;
            Record bestEnd{};
            for (uint32_t queue = 0; queue < kQueues; ++queue) {
                if (left_[queue] == 0) {
                    continue;
                }
                const int64_t lane = (next_[queue] + Min(step, left_[queue]) - 1) * kRecordLanes;
                const Record end{Read<float>(tensors_.in, lane), Read<int32_t>(tensors_.in, lane + 1)};
                if (best == kQueues || Precedes(end, bestEnd)) {
                    best = queue;
                    bestEnd = end;
                }
            }
            const int64_t count = Min(step, left_[best]);
            Advance(best, count);
            ranks -= count;
        }
    }

    // As MrgSort, which knows only the scores.
    __aicore__ inline void MergeByDigits(const Floats& dst, const Queues& queues, uint16_t* taken) const
    {
        Record heads[kQueues] = {};
        Wait<AscendC::HardEvent::V_S>();
        for (uint32_t queue = 0; queue < queues.count; ++queue) {
            heads[queue] = RecordAt(queues.records[queue], 0);
        }
        for (uint32_t lane = 0;; lane += kRecordLanes) {
            uint32_t best = 0;
            for (uint32_t queue = 1; queue < queues.count; ++queue) {
                best = Precedes(heads[queue], heads[best]) ? queue : best;
            }
            dst.SetValue(lane, heads[best].score);
            As<int32_t>(dst).SetValue(lane + 1, heads[best].position);
            if (++taken[best] == queues.lengths[best]) {
                break;
            }
            heads[best] = RecordAt(queues.records[best], taken[best]);
        }
        Wait<AscendC::HardEvent::S_V>();
    }

    __aicore__ static inline Record RecordAt(const Floats& records, uint32_t at)
    {
        return {records.GetValue(at * kRecordLanes), As<int32_t>(records).GetValue(at * kRecordLanes + 1)};
    }

    // A window of each run that has records left.
    __aicore__ inline void CopyIn(uint32_t most)
    {
        const Bytes windows = inQueue_.AllocTensor<uint8_t>();
        for (uint32_t queue = 0; queue < kQueues; ++queue) {
            if (const auto count = static_cast<uint32_t>(Min<int64_t>(left_[queue], most)); count > 0) {
                CopyGm<Direction::kIn>(windows[queue * kWindow * kRecordBytes],
                                       tensors_.in + next_[queue] * kRecordBytes, {1, count * kRecordBytes});
            }
        }
        inQueue_.EnQue(windows);
    }

    // Until a window ends. Returns how many records that gave.
    __aicore__ inline uint32_t Merge(const Floats& dst, uint32_t most)
    {
        Floats windows = inQueue_.DeQue<float>();
        Queues queues;
        uint32_t owners[kQueues] = {};
        for (uint32_t queue = 0; queue < kQueues; ++queue) {
            if (left_[queue] > 0) {
                owners[queues.count] = queue;
                queues.Add(windows[queue * kWindow * kRecordLanes],
                           static_cast<uint32_t>(Min<int64_t>(left_[queue], most)));
            }
        }
        uint16_t taken[kQueues] = {};
        VectorBarrier();
        if (queues.count == 1) {
            queues.MergeInto(dst);
            taken[0] = queues.lengths[0];
        } else if (hasMinorDigits_) {
            MergeByDigits(dst, queues, taken);
        } else {
            queues.MergeInto(dst, /*stops=*/true);
            Wait<AscendC::HardEvent::V_S>();
            AscendC::GetMrgSortResult(taken[0], taken[1], taken[2], taken[3]);
        }
        inQueue_.FreeTensor(windows);
        uint32_t count = 0;
        for (uint32_t queue = 0; queue < queues.count; ++queue) {
            Advance(owners[queue], taken[queue]);
            count += taken[queue];
        }
        return count;
    }

    // Stores some of the `wanted` outputs from `at` on, and returns how many.
    __aicore__ inline int64_t MergeWindows(int64_t at, int64_t wanted)
    {
        const auto most = static_cast<uint32_t>(Min<int64_t>(wanted, kWindow));
        CopyIn(most);
        Floats out = outQueue_.AllocTensor<float>();
        const Floats merged = tiling_.isLast ? mergedBuffer_.Get<float>() : out;
        const auto count = static_cast<uint32_t>(Min<int64_t>(Merge(merged, most), wanted));
        if (tiling_.isLast) {
            VectorBarrier();
            TakeWords(As<int32_t>(out), As<int32_t>(merged), 1, count);
        }
        outQueue_.EnQue(out);
        out = outQueue_.DeQue<float>();
        const uint32_t size = tiling_.isLast ? kLaneBytes : kRecordBytes;
        CopyGm<Direction::kOut>(As<uint8_t>(out), tensors_.out + at * size, {1, count * size});
        outQueue_.FreeTensor(out);
        return count;
    }

    AscendC::TQue<AscendC::TPosition::VECIN, 1> inQueue_;
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> outQueue_;
    AscendC::TBuf<> mergedBuffer_;
    Tensors tensors_;
    SortTiling tiling_;
    int64_t rowStart_;       // in the digits
    int64_t next_[kQueues];  // each run's next record
    int64_t left_[kQueues];
    bool hasMinorDigits_;
};

}  // namespace opgen::sorts
