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
    float startCopy;  // a load
    float startStore;
    float startInstruction;
    float cycle;
    float coreByte;  // that one core loads
    float storeByte;
    float gmByte;     // for all cores together
    float gmCopy;     // what each load costs GM besides
    int64_t l2Bytes;  // the least that a model has
};

constexpr Costs kCosts2201{0.044f,  0.109f,   0.056f,  0.012f,  5.4e-4f,
                           9.8e-6f, 12.6e-6f, 6.4e-7f, 1.5e-3f, 96 << 20};
constexpr Costs kCosts3510{0.044f,   0.153f,   0.056f,  0.021f,  6.1e-4f,
                           11.0e-6f, 14.1e-6f, 6.2e-7f, 2.1e-3f, 128 << 20};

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

// The last core's first tile passes through all three pipes, and each further one adds the slowest stage.
inline float EstimatedTime(const Costs& costs, const Demand& demand, Division division)
{
    const float share = 1.0f / (division.cores * division.tilesPerCore);
    const float load = demand.loads * costs.startCopy + demand.bytesIn * costs.coreByte * share;
    const float gm = (demand.loads * costs.gmCopy + demand.bytesIn * costs.gmByte * share) * division.cores;
    const float compute = demand.instructions * costs.startInstruction + demand.cycles * costs.cycle * share;
    const float store = demand.stores * costs.startStore + demand.bytesOut * costs.storeByte * share;
    const float further = division.tilesPerCore - 1;
    const float lastCore =
        (division.cores - 1) * costs.startCore + load + further * std::max({load, compute, store});
    const float memory = costs.startCopy + gm + further * std::max({gm, compute, store});
    return std::max(lastCore, memory) + compute + store;
}

// Walks downhill from a guess, by the tiles and by the cores in turn.
inline Division QuickestDivision(const Costs& costs, const Demand& demand, int fewestCores, int mostCores,
                                 int mostTiles)
{
    const float alone = std::max(
        {demand.bytesIn * costs.coreByte, demand.bytesOut * costs.storeByte, demand.cycles * costs.cycle});
    const float guess =
        std::min(std::sqrt(1.5f * alone / costs.startCore) + 0.5f, static_cast<float>(mostCores));
    Division best{std::max(static_cast<int>(guess), fewestCores), 1};
    // Beyond this, the largest tile is within a percent of the best.
    constexpr float kLongMicroseconds = 40;
    if (alone > kLongMicroseconds * best.cores) {
        return best;
    }
    float least = EstimatedTime(costs, demand, best);
    const auto improves = [&](Division other) {
        if (other.cores < fewestCores || other.cores > mostCores || other.tilesPerCore > mostTiles) {
            return false;
        }
        const float time = EstimatedTime(costs, demand, other);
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
