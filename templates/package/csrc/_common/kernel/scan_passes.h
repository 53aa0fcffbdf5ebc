// Scans that take more than one tile. A carry is the state of the tiles before this one. Where cores share a
// row, an earlier pass finds each part's totals, and the carry starts from those of the parts before.
#pragma once

#include "_common/kernel/row_passes.h"

namespace opgen::rows {

// `kTotals` has a bit for each pass that only finds totals. A reversed scan takes its tiles from the last.
template <uint32_t kTotals, bool kReversed>
class ScanPasses : public Passes {
public:
    __aicore__ inline int64_t Steps(const Unit& unit, int pass) const
    {
        const bool isIdle = tiling_.parts == 1 && pass < 32 && (kTotals >> pass & 1) != 0;
        return isIdle ? 0 : Passes::Steps(unit, pass);
    }

    __aicore__ inline Tile At(const Unit& unit, int pass, int64_t step) const
    {
        return Passes::At(unit, pass, kReversed && pass <= tiling_.passes ? unit.steps - 1 - step : step);
    }

    // The parts of its group that the scan takes before this one, and the first of them among all.
    __aicore__ inline uint32_t PartsBefore(const Unit& unit) const
    {
        return static_cast<uint32_t>(kReversed ? parts_ - 1 - unit.part : unit.part);
    }
    __aicore__ inline int64_t FirstBefore(const Unit& unit) const
    {
        return kReversed ? PartNumber(unit) + 1 : FirstPart(unit);
    }
};

// A carry takes the buffer of its word's partial states, which are spent by then.
class ScanStates : public States {
public:
    template <typename T>
    __aicore__ inline AscendC::LocalTensor<T> Carry(uint32_t word) const
    {
        return Partial<T>(word);
    }

    template <typename T>
    __aicore__ inline void StartCarry(uint32_t word, T identity, uint32_t partsBefore, const Tile& unit) const
    {
        VectorBarrier();
        if (partsBefore == 0) {
            AscendC::Duplicate(Carry<T>(word), identity, unit.ReducedCount());
        } else {
            PutCarry(word, Merged<T>(word), unit.ReducedCount());
        }
    }

    template <typename T>
    __aicore__ inline void PutCarry(uint32_t word, const AscendC::LocalTensor<T>& values,
                                    uint32_t count) const
    {
        opgen::Copy(Carry<T>(word), values, count);
    }
};

}  // namespace opgen::rows
