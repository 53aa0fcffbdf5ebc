// Sorting rows that lie in UB. _common/tiling/sort_layout.h explains the terms.
#pragma once

#include "_common/kernel/row_broadcasts.h"
#include "_common/kernel/row_reductions.h"
#include "_common/kernel/scalar_reads.h"
#include "_common/kernel/words.h"
#include "_common/tiling/sort_layout.h"

namespace opgen::sorts {

// A record's index has its column in the high half, and its offset in its batch in the low, for Gather.
constexpr uint32_t kColumnShift = 16;

__aicore__ inline void IndicesToColumns(const Ints& indices, uint32_t count)
{
    AscendC::ShiftRight(As<uint32_t>(indices), As<uint32_t>(indices), kColumnShift, count);
}

__aicore__ inline void IndicesToOffsets(const Ints& offsets, const Ints& indices, uint32_t count)
{
    AscendC::ShiftLeft(As<uint32_t>(offsets), As<uint32_t>(indices), kColumnShift, count);
    VectorBarrier();
    AscendC::ShiftRight(As<uint32_t>(offsets), As<uint32_t>(offsets), kColumnShift, count);
}

// Up to four sorted queues of records. Of equal scores, that of the earlier queue comes first.
struct Queues {
    __aicore__ inline void Add(const Floats& first, uint32_t length)
    {
        records[count] = first;
        lengths[count++] = static_cast<uint16_t>(length);
    }

    // If it `stops`, it does so at the end of any queue.
    __aicore__ inline void MergeInto(const Floats& dst, bool stops = false) const
    {
        if (count == 1) {
            opgen::Copy(As<int32_t>(dst), As<int32_t>(records[0]), lengths[0] * kRecordLanes);
            return;
        }
        const AscendC::MrgSortSrcList<float> sources(records[0], records[1], records[Min(2u, count - 1)],
                                                     records[count - 1]);
        const auto validBits = static_cast<uint16_t>((1u << count) - 1);
        AscendC::MrgSort(dst, sources, AscendC::MrgSort4Info(lengths, stops, validBits, 1));
    }

    Floats records[kQueues];
    uint16_t lengths[kQueues] = {};
    uint32_t count = 0;
};

// Sorts a batch of rows stably. Their pitch is a multiple of kGroupLanes, and their padding is spoilt.
class BatchSorter {
public:
    static constexpr uint32_t kPlanes = 5;  // of scratch, each of a batch's length

    __aicore__ inline void Init(const Floats& scratch, uint32_t batchLength, uint32_t pitch)
    {
        batchLength_ = batchLength;
        scratch_ = records_ = scratch;
        spare_ = scratch[kRecordLanes * batchLength];
        indices_ = As<int32_t>(scratch)[2 * kRecordLanes * batchLength];
        CountFrom(indices_, 0, pitch);
        AscendC::Muls(indices_, indices_, static_cast<int32_t>((1u << kColumnShift) + kLaneBytes), pitch);
        rows::Repeat(indices_, pitch, batchLength / pitch * pitch, pitch * kLaneBytes);
    }

    // A bit for each digit that can change the order of these rows, which may be several batches.
    __aicore__ inline uint32_t NeededDigits(const Floats* digits, uint32_t count,
                                            const rows::Shape& box) const
    {
        constexpr uint32_t kWordBits = 32;
        const uint32_t words = box.Count() / kWordBits;
        uint32_t needed = 1;
        for (uint32_t digit = 1; digit < count; ++digit) {
            VectorBarrier();
            rows::FillPadding(digits[digit], box);
            VectorBarrier();
            AscendC::CompareScalar(As<uint8_t>(scratch_), digits[digit], 0.0f, AscendC::CMPMODE::NE,
                                   AlignUp(box.Count(), kCompareLanes));
            VectorBarrier();
            AscendC::Cast(scratch_, As<int32_t>(scratch_), AscendC::RoundMode::CAST_RINT, words);
            VectorBarrier();
            AscendC::Abs(scratch_, scratch_, words);
            VectorBarrier();
            needed |= AnyReaches(scratch_, 1, scratch_, words) ? 1u << digit : 0;
        }
        return needed;
    }

    // The batch begins at lane `at` of the digits. It takes a pass for each, from the least significant on.
    // Afterwards each row of Records() has the pitch of the box, and begins with its `kept` highest.
    __aicore__ inline void Sort(const Floats* digits, uint32_t needed, uint32_t at, const rows::Shape& box,
                                uint32_t kept)
    {
        Ints indices = indices_;
        for (int digit = kMostDigits - 1; digit >= 0; --digit) {
            if ((needed >> digit & 1) == 0) {
                continue;
            }
            Floats scores = digits[digit][at];
            VectorBarrier();
            rows::FillPadding(scores, box, -kInfinity);  // it comes last in its row, so it loses every tie
            if (needed >> digit > 1) {
                indices = As<int32_t>(spare_);
                scores = InOrderSoFar(scores, indices, box.Count());
            }
            VectorBarrier();
            AscendC::Sort32(records_, scores, As<uint32_t>(indices), box.Count() / kGroupLanes);
            for (uint32_t run = kGroupLanes; run < box.pitch; run *= kQueues) {
                MergeRuns(box, run, digit == 0 ? kept : box.pitch);
            }
        }
        VectorBarrier();
    }

    __aicore__ inline Ints Records() const { return As<int32_t>(records_); }

    // The first `pitch` of each row, one row after another. A rank other than 0 then replaces the first.
    __aicore__ inline void TakeIndices(const Ints& dst, uint32_t pitch, uint32_t rank,
                                       const rows::Shape& box) const
    {
        constexpr uint8_t kOddLanes = 2;
        const auto rowBlocks = static_cast<uint16_t>(box.pitch * kRecordBytes / kBlockBytes);
        uint64_t taken = 0;
        AscendC::GatherMask(dst, Records(), kOddLanes, true, kRecordLanes * pitch,
                            AscendC::GatherMaskParams{1, static_cast<uint16_t>(box.rows), rowBlocks, 0},
                            taken);
        if (rank > 0) {
            Wait<AscendC::HardEvent::V_S>();
            for (uint32_t row = 0; row < box.rows; ++row) {
                dst.SetValue(row * pitch, Records().GetValue((row * box.pitch + rank) * kRecordLanes + 1));
            }
            Wait<AscendC::HardEvent::S_V>();
        }
    }

private:
    // Also leaves the indices of that order.
    __aicore__ inline Floats InOrderSoFar(const Floats& scores, const Ints& indices, uint32_t count) const
    {
        const Floats ordered = spare_[batchLength_];
        TakeWords(indices, Records(), 1, count);
        VectorBarrier();
        IndicesToOffsets(Records(), indices, count);
        VectorBarrier();
        AscendC::Gather(ordered, scores, As<uint32_t>(records_), 0, count);
        return ordered;
    }

    // Only the first `kept` records of a run can be among the first of its row.
    __aicore__ inline void MergeRuns(const rows::Shape& box, uint32_t run, uint32_t kept)
    {
        VectorBarrier();
        for (uint32_t row = 0; row < box.Count(); row += box.pitch) {
            for (uint32_t first = 0; first < box.pitch; first += kQueues * run) {
                Queues queues;
                for (uint32_t col = first; col < box.pitch && queues.count < kQueues; col += run) {
                    queues.Add(records_[(row + col) * kRecordLanes], Min(Min(run, kept), box.pitch - col));
                }
                queues.MergeInto(spare_[(row + first) * kRecordLanes]);
            }
        }
        const Floats merged = spare_;
        spare_ = records_;
        records_ = merged;
    }

    Floats scratch_;
    Floats records_;
    Floats spare_;
    Ints indices_;
    uint32_t batchLength_;
};

}  // namespace opgen::sorts
