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
        Bytes raw = AtBlock(layout_.isKept ? kept : inputs, operand.queued);
        if (operand.isInQueue) {
            this->lanes_ = raw;
            return;
        }
        if (layout_.isReduced) {
            LoadReduced(raw, staging, tile);
            return;
        }
        if (tile.tiling->holdsRows) {
            raw = raw[static_cast<uint32_t>(tile.firstCol) * layout_.colStride * layout_.elementBytes];
        }
        const bool repeats = layout_.repeats != Repetition::kNone;
        if (repeats ? layout_.repeats == Repetition::kSlabs : !ArrivesDense(tile)) {
            Rearrange(raw, staging, tile);
            return;
        }
        this->Convert(raw, staging, repeats ? QueuedElements(layout_, tile) : tile.Count());
        if (layout_.repeats == Repetition::kBand) {
            Repeat(this->template Lanes<int32_t>(), tile.pitch, BandLanes(tile));
        }
    }

    // For a register loop: the lanes from one of its rows to the next, and from one slab of a row to the
    // next.
    __aicore__ inline bool Repeats() const { return layout_.repeats != Repetition::kNone; }
    __aicore__ inline uint32_t RowStep(const Tile& tile) const
    {
        return !Repeats() ? tile.pitch : layout_.repeats == Repetition::kSlabs ? kRepeatLanes : 0;
    }
    __aicore__ inline uint32_t SlabStep() const
    {
        return layout_.repeats == Repetition::kSlabs ? 0 : kRepeatLanes;
    }

    // As an instruction on two tiles, of which this may hold each row only once, or one value for each.
    template <Operation kOperation, bool kTileFirst = true>
    __aicore__ inline void Apply(const Floats& dst, const Floats& full, const Floats& own,
                                 const Staging& staging, const Tile& tile) const
    {
        if (layout_.repeats == Repetition::kNone) {
            Combine<kOperation>(dst, kTileFirst ? full : own, kTileFirst ? own : full,
                                static_cast<int32_t>(tile.Count()));
            return;
        }
        if (layout_.repeats == Repetition::kBand) {
            ApplyBand<kOperation, kTileFirst>(dst, full, own, BandLanes(tile), tile);
            return;
        }
        for (Run run; run.Next(layout_, tile);) {
            const uint32_t at = run.row * tile.pitch;
            const Shape box{run.rows, tile.pitch, tile.pitch};
            if (layout_.repeats == Repetition::kRows) {
                ApplyToColumns<kOperation, kTileFirst>(dst[at], full[at], own[run.element], box);
                continue;
            }
            VectorBarrier();  // the scratch is shared
            ApplyToRows<kOperation, kTileFirst>(dst[at], full[at], own[run.element],
                                                {staging.Slabs(), staging.Blocks()},
                                                layout_.stride == 0 ? box.AsOneRow() : box);
            VectorBarrier();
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

    // It may have one value for all lines.
    __aicore__ inline void LoadReduced(const Bytes& raw, const Staging& staging, const Tile& tile) const
    {
        const uint32_t elements = ReducedElements(layout_, tile);
        this->Convert(raw, staging, elements);
        for (int word = 0; elements < tile.lines && word < kWordsOf<kForm>; ++word) {
            const Ints lanes = this->template Lanes<int32_t>(word);
            const uint32_t count = AlignUp(tile.lines, kBlockLanes);
            VectorBarrier();
            BroadcastRows(lanes, lanes, {staging.Slabs(), staging.Blocks()}, {1, count, count});
        }
    }

    __aicore__ inline void Rearrange(const Bytes& raw, const Staging& staging, const Tile& tile) const
    {
        const uint32_t pitch = layout_.repeats == Repetition::kSlabs ? kRepeatLanes : tile.pitch;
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

// Inputs of one type go through one copy of their code.
template <bool kKept = false, typename First, typename... Rest>
__aicore__ inline void CopyInEach(const Bytes& queue, const Tile& tile, const First& first,
                                  const Rest&... rest)
{
    const First* inputs[] = {&first, &rest...};
    for (const First* input : inputs) {
        input->template CopyIn<kKept>(queue, tile);
    }
}

template <typename First, typename... Rest>
__aicore__ inline void LoadEach(const Bytes& queue, const Bytes& kept, const Staging& staging,
                                const Tile& tile, First& first, Rest&... rest)
{
    First* inputs[] = {&first, &rest...};
    for (First* input : inputs) {
        input->Load(queue, kept, staging, tile);
    }
}

}  // namespace opgen::rows
