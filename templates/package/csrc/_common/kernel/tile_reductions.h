// Reducing a general row kernel's tile, across its columns or down its rows as the call has it, and
// combining it with the reduced values.
#pragma once

#include "_common/kernel/row_fills.h"
#include "_common/kernel/row_means.h"
#include "_common/kernel/row_tiles.h"
#include "_common/kernel/row_trees.h"

namespace opgen::rows {

__aicore__ inline Scratch ScratchOf(const Staging& staging) { return {staging.Slabs(), staging.Blocks()}; }

// Each line as one row, in which the padding between its rows is harmless.
template <typename T>
__aicore__ inline Shape LinesAsRows(const AscendC::LocalTensor<T>& full, T identity, const Tile& tile)
{
    if (tile.lineRows == 1) {
        return tile;
    }
    if (tile.cols < tile.pitch) {
        FillPadding(full, tile, identity);
        VectorBarrier();
    }
    return tile.JoinedRows();
}

template <Operation kOperation, typename T>
__aicore__ inline void Reduce(const AscendC::LocalTensor<T>& reduced, const AscendC::LocalTensor<T>& full,
                              const AscendC::LocalTensor<T>& spare, const Staging& staging, const Tile& tile)
{
    if (tile.tiling->reducesDown) {
        ReduceColumns<kOperation>(reduced, full, spare, tile);
    } else {
        ReduceRows<kOperation>(reduced, full, spare, ScratchOf(staging),
                               LinesAsRows(full, Identity<kOperation, T>(), tile));
    }
}

__aicore__ inline void SumSquares(const Floats& reduced, const Floats& full, const Floats& squares,
                                  const Staging& staging, const Tile& tile)
{
    if (!tile.tiling->reducesDown && tile.cols > 0) {
        SumSquares(reduced, full, squares, ScratchOf(staging), LinesAsRows(full, 0.0f, tile));
    } else if (tile.cols > 0) {
        AscendC::Mul(squares, full, full, tile.Count());
        VectorBarrier();
        ReduceColumns<kAdd>(reduced, squares, squares, tile);
    } else {
        AscendC::Duplicate(reduced, 0.0f, tile.rows);
    }
}

__aicore__ inline void RoughMean(const Floats& reduced, const Floats& full, const Floats& spare,
                                 const Staging&, const Tile& tile)
{
    if (!tile.tiling->reducesDown && tile.cols > 0) {
        RoughMean(reduced, full, {tile.lines, tile.cols, tile.lineRows * tile.pitch});
    } else if (tile.cols > 0) {
        const Shape sample{Min(tile.rows, kBlockLanes), tile.cols, tile.pitch};
        ReduceColumns<kAdd>(reduced, full, spare, sample);
        VectorBarrier();
        AscendC::Muls(reduced, reduced, 1.0f / static_cast<float>(static_cast<int32_t>(sample.rows)),
                      tile.cols);
    } else {
        AscendC::Duplicate(reduced, 0.0f, tile.rows);
    }
}

template <typename T>
__aicore__ inline void Broadcast(const AscendC::LocalTensor<T>& full, const AscendC::LocalTensor<T>& reduced,
                                 const Staging& staging, const Tile& tile)
{
    if (tile.tiling->reducesDown) {
        opgen::Copy(full, reduced, tile.pitch);
        Repeat(As<int32_t>(full), tile.pitch, tile.Count());
    } else {
        BroadcastRows(full, reduced, ScratchOf(staging), tile.JoinedRows());
    }
}

// As an instruction on two tiles, of which one would hold the reduced values, broadcast.
template <Operation kOperation, bool kTileFirst = true, typename T>
__aicore__ inline void ApplyReduced(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& full,
                                    const AscendC::LocalTensor<T>& reduced, const Staging& staging,
                                    const Tile& tile)
{
    if (tile.tiling->reducesDown) {
        ApplyToColumns<kOperation, kTileFirst>(dst, full, reduced, tile.Padded());
    } else {
        ApplyToRows<kOperation, kTileFirst>(dst, full, reduced, ScratchOf(staging), tile.JoinedRows());
    }
}

// One word of each 64-bit product, on the scalar unit.
__aicore__ inline void MultiplyInt64(const Ints& reduced, const Ints& low, const Ints& high, uint32_t word,
                                     const Tile& tile)
{
    const bool down = tile.tiling->reducesDown;
    Wait<AscendC::HardEvent::V_S>();
    for (uint32_t result = 0; result < tile.ReducedCount(); ++result) {
        uint64_t product = 1;
        const uint32_t firstRow = down ? 0 : result * tile.lineRows;
        for (uint32_t row = firstRow; row < (down ? tile.rows : firstRow + tile.lineRows); ++row) {
            const uint32_t first = row * tile.pitch + (down ? result : 0);
            for (uint32_t lane = first; lane < first + (down ? 1 : tile.cols); ++lane) {
                product *= static_cast<uint64_t>(high.GetValue(lane)) << 32 |
                           static_cast<uint32_t>(low.GetValue(lane));
            }
        }
        reduced.SetValue(result, static_cast<int32_t>(product >> (32 * word)));
    }
    Wait<AscendC::HardEvent::S_V>();
}

}  // namespace opgen::rows
