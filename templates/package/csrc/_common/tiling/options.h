// What tiling knows before any call: the spec's choices, and the formula's work.
#pragma once

#include "_common/tiling/costs.h"

namespace opgen {

// Not named as the kernels' CeilDiv, which a single file has beside it.
inline int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }
inline int64_t RoundUp(int64_t a, int64_t step) { return DivideUp(a, step) * step; }

// Cores that touch the same 512 bytes of GM wait for each other, and copies run fastest on such boundaries.
constexpr int64_t kGmLineBytes = 512;

// With whole rows of UB's banks in each buffer, those that follow it stay on their side.
constexpr int64_t kBankRowBytes = 512;
constexpr int64_t kBankRowLanes = kBankRowBytes / 4;

constexpr int64_t kNoLimit = INT32_MAX;
constexpr int64_t kByEstimate = 0;

// What a kernel does to a usual tile of one call.
struct Work {
    int instructions;
    int cycles;  // for 64 lanes

    void Add(int moreInstructions, int moreCycles)
    {
        instructions += moreInstructions;
        cycles += moreCycles;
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
