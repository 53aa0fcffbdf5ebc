// Reducing a list kernel's tile.
#pragma once

#include "_common/kernel/row_reductions.h"

namespace opgen::lists {

// Into its first lane, as a tree.
template <rows::Operation kOperation>
__aicore__ inline void Reduce(const Floats& lanes, uint32_t count)
{
    rows::ReduceRowByRow<kOperation>(lanes, lanes, {lanes, lanes}, {1, count, rows::kRepeatLanes});
}

}  // namespace opgen::lists
