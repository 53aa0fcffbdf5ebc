// Scanning a general row kernel's tile, across its columns or down its rows as the call has it.
#pragma once

#include "_common/kernel/row_scans.h"
#include "_common/kernel/row_tiles.h"

namespace opgen::rows {

// The result may take the place of the source, whose padding is spent.
template <bool kReversed, typename T, typename Combiner>
__aicore__ inline void ScanBy(const Combiner& combine, const AscendC::LocalTensor<T>& dst,
                              const AscendC::LocalTensor<T>& src, const Floats& scratch, const Tile& tile)
{
    if (tile.tiling->reducesDown) {
        opgen::Copy(dst, src, tile.Count());
        ScanColumns<kReversed>(dst, combine, tile);
    } else if (tile.cols > 0) {
        if constexpr (kReversed) {
            FillPadding(src, tile, Combiner::Identity());
            VectorBarrier();
        }
        RowScan<kReversed, T, Combiner>(combine, As<T>(scratch), tile).Run(dst, src);
    }
}

template <Operation kOperation, bool kReversed = false, typename T>
__aicore__ inline void Scan(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                            const Floats& scratch, const Tile& tile)
{
    ScanBy<kReversed>(Combination<kOperation, T>{}, dst, src, scratch, tile);
}

// One word of a scan of int64, on the scalar unit.
template <Operation kOperation>
__aicore__ inline void ScanInt64(const Ints& dst, const Ints& low, const Ints& high, uint32_t word,
                                 const Tile& tile)
{
    const bool down = tile.tiling->reducesDown;
    Wait<AscendC::HardEvent::V_S>();
    for (uint32_t line = 0; line < tile.ReducedCount(); ++line) {
        uint64_t result = 0;
        for (uint32_t at = 0; at < (down ? tile.rows : tile.cols); ++at) {
            const uint32_t lane = down ? at * tile.pitch + line : line * tile.pitch + at;
            const uint64_t own =
                static_cast<uint64_t>(high.GetValue(lane)) << 32 | static_cast<uint32_t>(low.GetValue(lane));
            const bool isLarger = static_cast<int64_t>(own) > static_cast<int64_t>(result);
            if (at > 0 && kOperation == kMul) {
                result *= own;
            } else if (at == 0 || isLarger == (kOperation == kMax)) {
                result = own;
            }
            dst.SetValue(lane, static_cast<int32_t>(result >> (32 * word)));
        }
    }
    Wait<AscendC::HardEvent::S_V>();
}

// The lanes at which a scan of the tile ends.
template <bool kReversed = false, typename T>
__aicore__ inline void TakeEnds(const AscendC::LocalTensor<T>& reduced, const AscendC::LocalTensor<T>& full,
                                const Tile& tile)
{
    if (tile.tiling->reducesDown) {
        opgen::Copy(reduced, full[kReversed ? 0 : (tile.rows - 1) * tile.pitch], tile.cols);
        return;
    }
    Wait<AscendC::HardEvent::V_S>();
    for (uint32_t row = 0; row < tile.rows; ++row) {
        reduced.SetValue(row, full.GetValue(row * tile.pitch + (kReversed ? 0 : tile.cols - 1)));
    }
    Wait<AscendC::HardEvent::S_V>();
}

}  // namespace opgen::rows
