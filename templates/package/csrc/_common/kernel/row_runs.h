// Copying one tensor's part of a tile between GM and UB, a run of rows at a time.
#pragma once

#include "_common/kernel/row_tiles.h"

namespace opgen::rows {

// Rows of a tile that follow each other by one stride. In its queue, each run starts a block.
struct Run {
    __aicore__ inline bool Next(const Layout& layout, const Tile& tile)
    {
        row += rows;
        element += elements;
        if (row >= tile.rows) {
            return false;
        }
        rows = tile.rows - row;
        if (!layout.isOneRun) {
            const int64_t run = tile.RunRows(layout);
            rows = static_cast<uint32_t>(Min<int64_t>(rows, run - Quotient(tile.firstRow + row, run).rest));
        }
        distinctRows = layout.stride == 0 ? 1 : rows;
        if (layout.colStride == 0) {
            const uint32_t step = layout.elementBytes == 1 ? 32 : layout.elementBytes == 2 ? 16 : kBlockLanes;
            elements = ((distinctRows - 1) | (step - 1)) + 1;
        } else {
            elements = distinctRows * tile.pitch * layout.colStride;
        }
        return true;
    }

    uint32_t row = 0;
    uint32_t rows = 0;
    uint32_t distinctRows = 0;
    uint32_t element = 0;  // where it starts in its queue
    uint32_t elements = 0;
};

// What all the runs of a tile take up in their queue.
__aicore__ inline uint32_t QueuedElements(const Layout& layout, const Tile& tile)
{
    uint32_t elements = 0;
    for (Run run; run.Next(layout, tile);) {
        elements += run.elements;
    }
    return elements;
}

// Of a reduced tensor: one for each reduced value, or one for all.
__aicore__ inline uint32_t ReducedElements(const Layout& layout, const Tile& tile)
{
    const bool varies = tile.tiling->reducesDown ? layout.colStride != 0 : layout.stride != 0;
    return varies ? tile.ReducedCount() : 1;
}

// The picker gives the elements by which a run lies further on in a table.
template <Direction kDirection, typename Picker>
__aicore__ inline void CopyRuns(const Bytes& queue, GM_ADDR address, const Layout& layout, const Tile& tile,
                                const Picker& picker)
{
    const Bytes queued = AtBlock(queue, layout.operand.queued);
    const uint32_t size = layout.elementBytes;
    const uint32_t colStride = layout.colStride;
    address += tile.firstCol * colStride * size;
    if (layout.isReduced) {
        const int64_t offset =
            tile.tiling->lineRows > 1 ? tile.firstLine * layout.stride : tile.RowOffset(0, layout);
        CopyGm<kDirection>(queued, address + offset * size, {1, ReducedElements(layout, tile) * size});
        return;
    }
    for (Run run; run.Next(layout, tile);) {
        GM_ADDR gm = address + (tile.RowOffset(run.row, layout) + picker.Offset(run.row, tile)) * size;
        if (colStride == 0) {
            CopyGm<kDirection>(queued[run.element * size], gm, {1, run.distinctRows * size});
        } else {
            const uint32_t span = (tile.cols - 1) * colStride + (layout.isPaired ? 2 : 1);
            CopyPieces<kDirection>(queued[run.element * size], gm, run.distinctRows, span * size,
                                   static_cast<uint32_t>(layout.stride * size), tile.pitch * colStride * size,
                                   layout.operand.bypassesL2);
        }
    }
}

struct NoLookup {
    __aicore__ inline int64_t Offset(uint32_t, const Tile&) const { return 0; }
};

}  // namespace opgen::rows
