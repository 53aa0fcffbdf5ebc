// The gradient of a weight, to which every row adds.
#pragma once

#include "_common/kernel/row_strips.h"

namespace opgen::rows {

// By halves, which spends the lanes.
__aicore__ inline void AddRows(const Floats& sum, const Floats& lanes, const Shape& box)
{
    for (uint32_t rows = box.rows; rows > 1; rows -= rows / 2) {
        AscendC::Add(lanes, lanes, lanes[(rows - rows / 2) * box.pitch], rows / 2 * box.pitch);
        VectorBarrier();
    }
    AscendC::Add(sum, sum, lanes, box.cols);
}

}  // namespace opgen::rows
