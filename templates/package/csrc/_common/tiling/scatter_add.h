// Adding rows to the rows of a table that indices pick: the gradient of a lookup.
#pragma once

#include "_common/tiling/dtype.h"
#include "_common/tiling/launch.h"

namespace opgen {

// The table and the rows are contiguous float32, and the indices contiguous too.
struct ScatterAdd {
    uint8_t* table;
    uint8_t* rows;
    uint8_t* indices;
    Dtype indexDtype;
    int64_t count;
    int64_t tableRows;
    int64_t width;
    int cores;
};

const Launch* PrepareScatterAdd(const ScatterAdd& problem);

}  // namespace opgen
