// The cores and tiles of a shared kernel.
#pragma once

#include "_common/tiling/options.h"

namespace opgen {

// `cycles` are those of the vector unit or of the scalar one, whichever works longer.
inline Division DivideMoves(int64_t bytesIn, int64_t bytesOut, int64_t cycles, int cores)
{
    const Demand demand{
        static_cast<float>(bytesIn), static_cast<float>(bytesOut), static_cast<float>(cycles), 1, 1, 1};
    return QuickestDivision(kCosts2201, demand, 1, cores, INT32_MAX);
}

// What is read once should then pass L2 by.
inline bool MovesOutgrowL2(int64_t bytes) { return bytes > kCosts2201.l2Bytes; }

// The length of each of as few even parts as hold the count.
inline int64_t EvenPart(int64_t count, int64_t most) { return DivideUp(count, DivideUp(count, most)); }

}  // namespace opgen
