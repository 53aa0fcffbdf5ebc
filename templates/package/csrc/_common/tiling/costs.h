// The host's estimate of a launch's time, by which it chooses the cores and the tiles.
//
// It is a closed form of opgen's timing model, whose page in the manual gives the source of each constant.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace opgen {

// Times are in microseconds.
struct Costs {
    float startCore;
    float fetchKib;     // of code, on one core
    float shareKib;     // more, for each further core
    float loadLatency;  // which the copies of a tile wait for together
    float storeLatency;
    float leastCopy;  // from the start of one copy to that of the next
    float startInstruction;
    float cycle;
    float coreByte;  // that one core loads
    float storeByte;
    float gmByte;       // that is read, for all cores together
    float gmStoreByte;  // that is written, while L2 has room
    float gmCopy;       // what each load costs GM besides
    int64_t l2Bytes;    // the least that a model has
};

constexpr Costs kCosts2201{0.044f,  0.07f,   0.024f,   0.218f,  0.056f,  0.011f,  0.012f,
                           5.4e-4f, 9.8e-6f, 12.6e-6f, 6.5e-7f, 1.9e-7f, 1.5e-3f, 96 << 20};
constexpr Costs kCosts3510{0.009f,  0.07f,    0.0f,     0.3f,    0.056f,  0.024f,  0.021f,
                           6.1e-4f, 11.0e-6f, 14.1e-6f, 6.2e-7f, 1.8e-7f, 1.4e-3f, 128 << 20};

// The code that a launch runs, in KiB: that of a usual row kernel, of an instruction with its barrier, and of
// all but the instructions in a small kernel.
constexpr float kUsualKernelKib = 6;
constexpr float kInstructionKib = 0.06f;
constexpr float kFrameKib = 1;

inline float FetchTime(const Costs& costs, float kib, float cores)
{
    return kib * (costs.fetchKib + (cores - 1) * costs.shareKib);
}

struct Demand {
    // Of the whole launch
    float bytesIn;
    float bytesOut;
    float cycles;
    // Of each tile
    int loads;
    int stores;
    int instructions;
};

// Then what is read once should pass L2 by, and leave it to the results.
inline bool OutgrowsL2(const Costs& costs, const Demand& demand)
{
    return demand.bytesIn + demand.bytesOut > static_cast<float>(costs.l2Bytes);
}

// Whether bank conflicts could make the computing slower than the copying. If not, a larger tile is worth
// more.
inline bool MindsBanks(const Costs& costs, const Demand& demand, int64_t cores)
{
    return 3 * demand.cycles * costs.cycle > demand.bytesIn * costs.gmByte * cores;
}

struct Division {
    int cores;
    int tilesPerCore;
};

// For how long one tile holds each pipe, and one tile of every core holds GM.
struct TileTimes {
    float load;
    float gm;
    float compute;
    float store;
    float scalar;
};

inline TileTimes TimesOfTile(const Costs& costs, const Demand& demand, float cores, float tiles)
{
    constexpr float kMostCopyShare = 0.3f;  // of a small load's bytes, that it costs GM besides
    constexpr float kCyclesToQueue = 40;    // by flags, as fixed queues do
    constexpr float kCyclesToIssue = 8;
    const float share = 1 / (cores * tiles);
    const float reading = demand.bytesIn * costs.gmByte * share;
    const float copying = std::min(demand.loads * costs.gmCopy, kMostCopyShare * reading);
    const int calls = demand.loads + demand.stores + demand.instructions;
    return {std::max(demand.loads * costs.leastCopy, demand.bytesIn * costs.coreByte * share),
            (reading + copying + demand.bytesOut * costs.gmStoreByte * share) * cores,
            demand.instructions * costs.startInstruction + demand.cycles * costs.cycle * share,
            std::max(demand.stores * costs.leastCopy, demand.bytesOut * costs.storeByte * share),
            (kCyclesToQueue + calls * kCyclesToIssue) * costs.cycle};
}

// The last core's first tile passes through all three pipes, and each further one adds the slowest stage.
inline float EstimatedTime(const Costs& costs, const Demand& demand, Division division)
{
    const TileTimes tile = TimesOfTile(costs, demand, division.cores, division.tilesPerCore);
    const float slowest = std::max({tile.load, tile.compute, tile.store, tile.scalar});
    const float further = division.tilesPerCore - 1;
    // Each further pair of tiles waits until the pair before it has left the two buffers.
    const float held = tile.load + costs.loadLatency + tile.compute;
    const float waits = std::floor(further / 2) * std::max(held - 2 * slowest, 0.0f);
    const float lastCore = (division.cores - 1) * costs.startCore + tile.load + further * slowest + waits;
    const float memory = tile.gm + further * std::max(tile.gm, slowest);
    // The first tile's instructions come no faster than their code, and the next load comes after them.
    const float fetched = (division.cores - 1) * costs.startCore +
                          FetchTime(costs, demand.instructions * kInstructionKib, division.cores);
    const float later = fetched + tile.load + (further - 1) * std::max(tile.gm, slowest);
    const float loaded = std::max({lastCore, memory, further > 0 ? later : 0}) + costs.loadLatency;
    return std::max(loaded + tile.compute, fetched) + tile.store + costs.storeLatency;
}

// Walks downhill from a guess, by the tiles and by the cores in turn.
inline Division QuickestDivision(const Costs& costs, const Demand& demand, int fewestCores, int mostCores,
                                 int mostTiles)
{
    const float alone = std::max(
        {demand.bytesIn * costs.coreByte, demand.bytesOut * costs.storeByte, demand.cycles * costs.cycle});
    const float perCore = costs.startCore + kFrameKib * costs.shareKib;
    const float guess = std::min(std::sqrt(1.5f * alone / perCore) + 0.5f, static_cast<float>(mostCores));
    Division best{std::max(static_cast<int>(guess), fewestCores), 1};
    // Beyond this, the largest tile is within a percent of the best.
    constexpr float kLongMicroseconds = 40;
    if (alone > kLongMicroseconds * best.cores) {
        return best;
    }
    const auto timeOf = [&](Division division) {
        return FetchTime(costs, kFrameKib, division.cores) + EstimatedTime(costs, demand, division);
    };
    float least = timeOf(best);
    const auto improves = [&](Division other) {
        if (other.cores < fewestCores || other.cores > mostCores || other.tilesPerCore > mostTiles) {
            return false;
        }
        const float time = timeOf(other);
        if (time >= least) {
            return false;
        }
        best = other;
        least = time;
        return true;
    };
    while (improves({best.cores, best.tilesPerCore + 1 + best.tilesPerCore / 3})) {
    }
    while (improves({best.cores + 1 + best.cores / 6, best.tilesPerCore})) {
    }
    // With many tiles, fewer cores would seem better only for tiles that UB does not hold.
    while (best.tilesPerCore <= 4 && improves({best.cores - 1 - best.cores / 6, best.tilesPerCore})) {
    }
    return best;
}

}  // namespace opgen
