// An input of a general row kernel in which each element is its own offset, as an index is.
#pragma once

#include "_common/kernel/row_broadcasts.h"
#include "_common/kernel/row_runs.h"

namespace opgen::rows {

template <Form kForm>
class IotaInput : public InputLanes<kForm> {
public:
    __aicore__ inline void Init(const Layout& layout, const Bytes& own, const UbSizes& ub, const Iota& iota)
    {
        layout_ = layout;
        iota_ = iota;
        this->Bind(nullptr, layout.operand, own, ub);
        this->FillIfNumber(layout.bits);
    }

    __aicore__ inline void Load(const Tile& tile) const
    {
        const Operand& operand = layout_.operand;
        if (operand.source != Source::kIota || (operand.isLasting && !tile.startsPeriod)) {
            return;
        }
        for (Run run; run.Next(layout_, tile);) {
            const int64_t first =
                iota_.origin + tile.firstCol * iota_.colStride + tile.RowOffset(run.row, layout_);
            const Ints low = this->template Lanes<int32_t>()[run.row * tile.pitch];
            FillRow(low, static_cast<int32_t>(first), tile.pitch);
            Repeat(low, tile.pitch, run.rows * tile.pitch, static_cast<uint32_t>(layout_.stride));
            if constexpr (kForm == Form::kInt64) {
                FillHighWords(this->template Lanes<int32_t>(1)[run.row * tile.pitch], low, first,
                              run.rows * tile.pitch);
            }
        }
    }

private:
    __aicore__ inline void FillRow(const Ints& row, int32_t first, uint32_t pitch) const
    {
        if (iota_.colStride == 0) {
            AscendC::Duplicate(row, first, pitch);
            return;
        }
        const uint32_t seeded = Min(pitch, kRepeatLanes);
        CountFrom(row, 0, seeded);
        AscendC::Muls(row, row, static_cast<int32_t>(iota_.colStride), seeded);
        VectorBarrier();
        AscendC::Adds(row, row, first, seeded);
        Repeat(row, seeded, pitch, static_cast<uint32_t>(iota_.colStride * seeded));
    }

    // A run moves by less than 2^31, so a word has carried if its top bit has gone from 1 to 0.
    __aicore__ static inline void FillHighWords(const Ints& high, const Ints& low, int64_t first,
                                                uint32_t count)
    {
        if (static_cast<int32_t>(first) >= 0) {
            AscendC::Duplicate(high, static_cast<int32_t>(first >> 32), count);
            return;
        }
        VectorBarrier();
        AscendC::ShiftRight(high, low, 31, count);
        VectorBarrier();
        AscendC::Adds(high, high, static_cast<int32_t>(first >> 32) + 1, count);
    }

    Layout layout_;
    Iota iota_;
};

}  // namespace opgen::rows
