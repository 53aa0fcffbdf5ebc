// What tiling knows before any call: the spec's choices, and the formula's work.
#pragma once

#include "_common/tiling/costs.h"

namespace opgen {

inline int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
inline int64_t RoundUp(int64_t a, int64_t step) { return CeilDiv(a, step) * step; }

// Cores that touch the same 512 bytes of GM wait for each other, and copies run fastest on such boundaries.
constexpr int64_t kGmLineBytes = 512;

constexpr int64_t kNoLimit = INT32_MAX;
constexpr int64_t kByEstimate = 0;

// A bit for each of the first 64 places.
using Places = uint64_t;
inline bool Includes(Places places, int place) { return place < 64 && (places >> place & 1) != 0; }

// What a routine does to a usual tile of one call. The defaults stand for an unknown routine.
struct Work {
    int instructions = 8;
    int cycles = 8;  // for 64 lanes
    Places unused = 0;
    bool takesHalves = true;  // as far as its needs say so

    void Add(int moreInstructions, int moreCycles, Places used = 0)
    {
        instructions += moreInstructions;
        cycles += moreCycles;
        unused &= ~used;
    }
};

struct TilingOptions {
    int64_t ubBudget;
    int64_t minElemsPerCore;  // or kByEstimate
    int64_t maxCores;
    int64_t buffers;
    int64_t tileElems;
    Costs costs = kCosts2201;
};

inline Division DivideElements(int64_t elements, const Demand& demand, int cores,
                               const TilingOptions& options)
{
    const bool isFree = options.minElemsPerCore == kByEstimate;
    const int64_t available = std::min<int64_t>(cores, options.maxCores);
    const int most = static_cast<int>(
        isFree ? available : std::clamp<int64_t>(elements / options.minElemsPerCore, 1, available));
    const bool overlaps = options.buffers > 1 && options.tileElems == kNoLimit;
    return QuickestDivision(options.costs, demand, isFree ? 1 : most, most, overlaps ? INT32_MAX : 1);
}

}  // namespace opgen
