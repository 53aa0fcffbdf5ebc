// The cores and tiles of a shared kernel.
#pragma once

#include "_common/tiling/options.h"

namespace opgen {

const Costs& SharedCosts();

// `cycles` are those of the vector unit or of the scalar one, whichever works longer.
Division DivideMoves(int64_t bytesIn, int64_t bytesOut, int64_t cycles, int cores);

// What is read once should then pass L2 by.
bool MovesOutgrowL2(int64_t bytes);

// The length of each of as few even parts as hold the count.
inline int64_t EvenPart(int64_t count, int64_t most) { return DivideUp(count, DivideUp(count, most)); }

}  // namespace opgen
