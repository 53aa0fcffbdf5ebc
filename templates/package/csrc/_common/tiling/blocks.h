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

// Half of what a core works off until the next one starts. If each takes that much less, all end together.
inline int64_t TaperOfBlocks(const Costs& costs, const Demand& demand, int64_t elements, int64_t cores,
                             int64_t line)
{
    const TileTimes block = TimesOfTile(costs, demand, static_cast<float>(cores), 1);
    const float share = static_cast<float>(elements) / static_cast<float>(cores);
    const float even =
        share * costs.startCore / 2 / std::max({block.load, block.gm, block.compute, block.store});
    const float most = 0.75f * (share - static_cast<float>(line)) / static_cast<float>(cores);
    return static_cast<int64_t>(std::max(std::min({even, most, float{UINT16_MAX}}), 0.0f));
}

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
    constexpr int64_t kFewestToTaper = 1 << 15;  // elements; below that, a line is more than a step
    const bool tapers =
        options.minElemsPerCore == kByEstimate && options.tileElems == kNoLimit && elements >= kFewestToTaper;
    TilingOptions tapered = options;
    tapered.costs.startCore *= tapers ? 0.6f : 1;  // the early cores make up for much of it
    const Division division = DivideElements(elements, demand, allCores, tapered);

    const int64_t lines = DivideUp(elements, line);
    const int64_t cores = std::min<int64_t>(division.cores, lines);
    const int64_t taper =
        tapers && cores > 1 ? TaperOfBlocks(options.costs, demand, elements, cores, line) : 0;
    const int64_t firstBlock = DivideUp(lines * line, cores) + taper * cores;
    int64_t tile = std::min<int64_t>(instance.longestTile, options.tileElems);
    if (options.tileElems == kNoLimit) {
        tile = std::min(tile,
                        MindsBanks(options.costs, demand, division.cores) ? instance.inOwnBanks : kNoLimit);
        tile = std::max<int64_t>(tile - tile % (tile >= line ? line : kCompareLanes), kCompareLanes);
        // Nothing overlaps the last tile's computing and storing, so that tile is a short one.
        const int64_t halves = std::max(2 * division.tilesPerCore - 1, 2);
        const int64_t block = division.tilesPerCore > 1 ? firstBlock - taper * cores : firstBlock;
        // Where two will do, a third would wait for a buffer.
        const int64_t least = division.tilesPerCore == 2 ? DivideUp(firstBlock, 2 * line) : 0;
        tile = std::min(tile, std::max(DivideUp(2 * block, halves * line), least) * line);
    }
    plan.key = instance.key;
    plan.cores = static_cast<uint32_t>(cores);
    plan.tiling.totalLength = elements;
    plan.tiling.blockLength = firstBlock;
    plan.tiling.tileLength = static_cast<uint32_t>(tile);
    plan.tiling.taper = static_cast<uint16_t>(taper);
    plan.tiling.lineBits = static_cast<uint8_t>(__builtin_ctzll(line));
    plan.tiling.bypassesL2 = OutgrowsL2(options.costs, demand);
}

}  // namespace opgen
