// The inputs of a general row kernel.
#pragma once

#include "_common/kernel/row_fills.h"
#include "_common/kernel/row_runs.h"

namespace opgen::rows {

template <Form kForm, typename Picker = NoLookup>
class Input : public InputLanes<kForm> {
public:
    __aicore__ inline void Init(GM_ADDR address, const Layout& layout, const Bytes& own, const UbSizes& ub)
    {
        layout_ = layout;
        this->Bind(address, layout.operand, own, ub);
        this->FillIfNumber(layout.bits);
    }

    // Into the buffer of inputs, or into that of the kept ones, if it belongs there.
    template <bool kKept = false>
    __aicore__ inline void CopyIn(const Bytes& queue, const Tile& tile) const
    {
        if (layout_.isKept == kKept && (layout_.passes >> Min(tile.pass, kLastPassBit) & 1) != 0) {
            CopyRuns<Direction::kIn>(queue, this->address_, layout_, tile, picker_);
        }
    }

    // Afterwards it is in 32-bit lanes, in the order of the tile.
    __aicore__ inline void Load(const Bytes& inputs, const Bytes& kept, const Staging& staging,
                                const Tile& tile)
    {
        const Operand& operand = layout_.operand;
        if (operand.source != Source::kMemory || (operand.isLasting && !tile.startsPeriod)) {
            return;
        }
        const bool isPiece = tile.tiling->holdsRows && !layout_.isReduced;
        const uint32_t skipped = isPiece ? static_cast<uint32_t>(tile.firstCol) * layout_.colStride : 0;
        const Bytes raw =
            AtBlock(layout_.isKept ? kept : inputs, operand.queued)[skipped * BytesOf(operand.stored)];
        if (operand.isInQueue) {
            this->lanes_ = raw;
        } else if (!layout_.isReduced && layout_.repeats == Repetition::kNone && !ArrivesDense(tile)) {
            Rearrange(raw, staging, tile);
        } else {
            this->Convert(raw, staging, Distinct(tile));
            Complete(tile);
        }
    }

    // As an instruction on two tiles, of which this may hold each of its rows only once.
    template <Operation kOperation, bool kTileFirst = true>
    __aicore__ inline void Apply(const Floats& dst, const Floats& full, const Floats& own,
                                 const Tile& tile) const
    {
        if (layout_.repeats != Repetition::kRows) {
            const uint32_t band = layout_.repeats == Repetition::kBand ? BandLanes(tile) : tile.Count();
            ApplyBand<kOperation, kTileFirst>(dst, full, own, band, tile);
            return;
        }
        for (Run run; run.Next(layout_, tile);) {
            ApplyToColumns<kOperation, kTileFirst>(dst[run.row * tile.pitch], full[run.row * tile.pitch],
                                                   own[run.element], {run.rows, tile.pitch, tile.pitch});
        }
    }

protected:
    Picker picker_;

private:
    __aicore__ static inline uint32_t BandLanes(const Tile& tile)
    {
        return Min(kWeightLanes / tile.pitch, tile.rows) * tile.pitch;
    }

    __aicore__ inline bool ArrivesDense(const Tile& tile) const
    {
        return layout_.colStride == 1 &&
               (layout_.stride != 0 || tile.RunRows(layout_) == 1 || tile.rows == 1);
    }

    // The elements that were copied.
    __aicore__ inline uint32_t Distinct(const Tile& tile) const
    {
        if (layout_.isReduced) {
            return ReducedElements(layout_, tile);
        }
        return layout_.repeats == Repetition::kNone ? tile.Count() : QueuedElements(layout_, tile);
    }

    // Repeats one row for a band, or one value for all that are reduced.
    __aicore__ inline void Complete(const Tile& tile) const
    {
        if (layout_.repeats == Repetition::kBand) {
            Repeat(this->template Lanes<int32_t>(), tile.pitch, BandLanes(tile));
        }
        const bool isOneForAll = layout_.isReduced && Distinct(tile) < tile.ReducedCount();
        for (int word = 0; isOneForAll && word < kWordsOf<kForm>; ++word) {
            const Ints lanes = this->template Lanes<int32_t>(word);
            Wait<AscendC::HardEvent::V_S>();
            const int32_t value = lanes.GetValue(0);
            Wait<AscendC::HardEvent::S_V>();
            AscendC::Duplicate(lanes, value, tile.ReducedCount());
        }
    }

    __aicore__ inline void Rearrange(const Bytes& raw, const Staging& staging, const Tile& tile) const
    {
        const uint32_t pitch = tile.pitch;
        this->Stage(raw, staging, QueuedElements(layout_, tile));
        for (int word = 0; word < kWordsOf<kForm>; ++word) {
            for (Run run; run.Next(layout_, tile);) {
                const Ints dst = this->template Lanes<int32_t>(word)[run.row * pitch];
                const Ints src = this->Staged(raw, staging, word)[run.element];
                if (layout_.colStride == 0) {
                    VectorBarrier();  // the runs share the blocks
                    BroadcastRows(dst, src, {staging.Slabs(), staging.Blocks()},
                                  {run.distinctRows, pitch, pitch});
                } else if (layout_.colStride == 2) {
                    TakeWords(dst, src, layout_.phase, run.distinctRows * pitch);
                } else {
                    opgen::Copy(dst, src, run.distinctRows * pitch);
                }
                Repeat(dst, run.distinctRows * pitch, run.rows * pitch);
            }
        }
    }

    Layout layout_;
};

}  // namespace opgen::rows
