// The host's estimate of a launch's time, by which it chooses the cores and the tiles.
//
// It is a closed form of the simulator's timing model, whose manual page gives the constants' sources.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace opgen {

// Times are in microseconds.
struct Costs {
    float startCore;
    float startCopy;
    float startInstruction;
    float cycle;
    float coreByte;   // when one core copies alone
    float gmByte;     // when all do
    int64_t l2Bytes;  // the least that a model has
};

constexpr Costs kCosts2201{0.1f, 0.3f, 20 / 1850.0f, 1 / 1850.0f, 1 / 60e3f, 1 / 1.6e6f, 96 << 20};
constexpr Costs kCosts3510{0.05f, 0.4f, 20 / 1650.0f, 1 / 1650.0f, 1 / 60e3f, 1 / 1.6e6f, 128 << 20};

struct Load {
    // Of the whole launch
    float bytesIn;
    float bytesOut;
    float cycles;
    // Of each tile
    int instructions;
};

// Then what is read once should pass L2 by, and leave it to the results.
inline bool OutgrowsL2(const Costs& costs, const Load& load)
{
    return load.bytesIn + load.bytesOut > static_cast<float>(costs.l2Bytes);
}

// A core's first tile passes through all three pipes, and each further one adds the slowest.
inline float EstimatedTime(const Costs& costs, const Load& load, float cores, float tilesPerCore)
{
    const float share = 1 / (cores * tilesPerCore);
    const float byte = std::max(costs.coreByte, costs.gmByte * cores) * share;
    const float in = costs.startCopy + load.bytesIn * byte;
    const float out = costs.startCopy + load.bytesOut * byte;
    const float compute = load.instructions * costs.startInstruction + load.cycles * costs.cycle * share;
    return costs.startCore * cores + in + compute + out + (tilesPerCore - 1) * std::max({in, compute, out});
}

inline int64_t QuickestCores(const Costs& costs, const Load& load, int64_t most)
{
    const float alone = (load.bytesIn + load.bytesOut) * costs.coreByte + load.cycles * costs.cycle;
    return std::clamp<int64_t>(std::lround(std::sqrt(alone / costs.startCore)), 1, most);
}

// More tiles overlap more of the copying with the computing, but each starts its instructions again.
inline int64_t QuickestTilesPerCore(const Costs& costs, const Load& load, int64_t cores, int64_t fewest)
{
    int64_t tiles = fewest;
    for (float time = EstimatedTime(costs, load, cores, tiles); tiles < 16; ++tiles) {
        const float next = EstimatedTime(costs, load, cores, tiles + 1);
        if (next >= time) {
            break;
        }
        time = next;
    }
    return tiles;
}

}  // namespace opgen
