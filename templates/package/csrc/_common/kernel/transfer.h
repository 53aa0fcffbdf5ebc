// Copying exactly one tensor's part of a tile between GM and UB.
#pragma once

#include "_common/kernel/gm_copy.h"
#include "_common/kernel/tile_walk.h"

namespace opgen {

// That part as contiguous runs. In UB each starts a block.
struct Runs {
    uint32_t count;
    uint32_t bytes;
    uint32_t pitch;

    __aicore__ inline Runs(const Operand& operand, const TileWalk& tile)
        : count(1), bytes(operand.elementBytes)
    {
        for (int at = 0; at < operand.dims; ++at) {
            (at < operand.runDims ? bytes : count) *= tile.Extent(operand.order[at]);
        }
        pitch = AlignUp(bytes, kBlockBytes);
    }
};

template <Direction kDirection>
__aicore__ inline void Transfer(const Operand& operand, const TileWalk& tile, const Bytes& ub,
                                GM_ADDR address)
{
    const Runs runs(operand, tile);
    for (uint32_t run = 0; run < runs.count;) {
        int64_t offset = tile.Offset(operand);
        uint32_t together = 1;
        uint32_t gap = 0;
        uint32_t rest = run;
        for (int at = operand.runDims; at < operand.dims; ++at) {
            const int dim = operand.order[at];
            const uint32_t index = rest % tile.Extent(dim);
            rest /= tile.Extent(dim);
            offset += index * operand.stride[dim];
            if (at == operand.runDims && operand.stridesRuns) {
                together = Min(tile.Extent(dim) - index, kMaxCopyBlocks);
                gap = static_cast<uint32_t>(operand.stride[dim] * operand.elementBytes) - runs.bytes;
            }
        }
        CopyGm<kDirection>(ub[run * runs.pitch], address + offset * operand.elementBytes,
                           {together, runs.bytes, gap}, operand.bypassesL2);
        run += together;
    }
}

}  // namespace opgen
