// Broadcasting and transposing within UB, mostly by Gather and a table of byte offsets.
#pragma once

#include "_common/kernel/transfer.h"
#include "_common/kernel/words.h"

namespace opgen {

// Where each lane of the tile finds its element among an input's runs, once those are in lanes too.
__aicore__ inline void BuildSpreadTable(const Ints& table, const Operand& input, const TileWalk& tile,
                                        const Floats& scratch)
{
    int32_t steps[kMaxRank] = {};
    int32_t step = kLaneBytes;
    for (int at = 0; at < input.dims; ++at) {
        if (at == input.runDims) {
            step = Runs(input, tile).pitch / input.elementBytes * kLaneBytes;
        }
        steps[input.order[at]] = step;
        step *= tile.Extent(input.order[at]);
    }
    // Each time a dimension advances, the one inside it starts again.
    AscendC::Duplicate(table, 0, tile.Count());
    int32_t lanesInside = 1;
    int32_t spanInside = 0;
    for (int dim = 0; dim < tile.Rank(); ++dim) {
        if (tile.Extent(dim) > 1) {
            AddQuotients(table, lanesInside, steps[dim] - spanInside, scratch, tile.Count());
            lanesInside *= tile.Extent(dim);
            spanInside = steps[dim] * tile.Extent(dim);
        }
    }
}

// Row i gets value i in every lane. Rows are whole blocks, and `blocks` has room for one block a row.
__aicore__ inline void SpreadColumn(const Ints& dst, const Ints& values, const Ints& blocks, uint32_t rows,
                                    uint32_t length)
{
    constexpr uint32_t kBlockLanes = kBlockBytes / kLaneBytes;
    AscendC::Brcb(blocks, values, static_cast<uint8_t>(CeilDiv(rows, kBlockLanes)),
                  AscendC::BrcbRepeatParams{1, 8});
    VectorBarrier();
    const AscendC::CopyRepeatParams fromOneBlock{1, 0, 8, 0};
    const uint64_t rest = length % kCompareLanes;
    const uint8_t repeats = static_cast<uint8_t>(length / kCompareLanes);
    for (uint32_t row = 0; row < rows; ++row) {
        const Ints block = blocks[row * kBlockLanes];
        if (repeats > 0) {
            AscendC::Copy(dst[row * length], block, uint64_t{kCompareLanes}, repeats, fromOneBlock);
        }
        if (rest > 0) {
            AscendC::Copy(dst[(row + 1) * length - rest], block, rest, 1, fromOneBlock);
        }
    }
}

}  // namespace opgen
