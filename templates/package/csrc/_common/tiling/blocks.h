// Dividing contiguous tensors into a block for each core, and a block into tiles.
#pragma once

#include <initializer_list>

#include "_common/tiling/dtype.h"
#include "_common/tiling/options.h"
#include "_common/tiling/sizes.h"

namespace opgen {

// A kernel for one list of dtypes. Lengths are in elements.
struct Instance {
    uint32_t key;
    std::initializer_list<Dtype> dtypes;  // of its inputs, and then of its results
    uint32_t longestTile;
    uint32_t inOwnBanks = UINT32_MAX;  // the longest with which no instruction waits for a bank
};

template <typename Plan>
void SplitIntoBlocks(Plan& plan, const Instance& instance, int inputs, int64_t elements, int allCores,
                     const Work& work, const TilingOptions& options)
{
    const int tensors = static_cast<int>(instance.dtypes.size());
    Demand demand{0, 0, 0, inputs, tensors - inputs, 0};
    int64_t line = kCompareLanes;
    int casts = 0;
    for (int at = 0; at < tensors; ++at) {
        const int64_t bytes = ElementBytes(instance.dtypes.begin()[at]);
        (at < inputs ? demand.bytesIn : demand.bytesOut) += static_cast<float>(elements * bytes);
        line = std::max(line, kGmLineBytes / bytes);
        casts += bytes != kLaneBytes;
    }
    demand.instructions = work.instructions + casts;
    demand.cycles = static_cast<float>(elements) / kCompareLanes * (work.cycles + casts);
    const Division division = DivideElements(elements, demand, allCores, options);

    const int64_t lines = DivideUp(elements, line);
    const int64_t cores = std::min<int64_t>(division.cores, lines);
    int64_t tile = std::min<int64_t>(instance.longestTile, options.tileElems);
    if (options.tileElems == kNoLimit) {
        tile = std::min(tile,
                        MindsBanks(options.costs, demand, division.cores) ? instance.inOwnBanks : kNoLimit);
        tile = std::max<int64_t>(tile - tile % (tile >= line ? line : kCompareLanes), kCompareLanes);
        tile = std::min(tile, DivideUp(lines, cores * division.tilesPerCore) * line);
    }
    plan.key = instance.key;
    plan.cores = static_cast<uint32_t>(cores);
    plan.tiling.totalLength = elements;
    plan.tiling.blockLength = lines / cores * line;
    plan.tiling.tileLength = static_cast<uint32_t>(tile);
    plan.tiling.extraLength = static_cast<uint16_t>(line);
    plan.tiling.longerBlocks = static_cast<uint8_t>(lines % cores);
    plan.tiling.bypassesL2 = OutgrowsL2(options.costs, demand);
}

}  // namespace opgen
