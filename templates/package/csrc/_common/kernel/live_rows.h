// A count of rows that lies on the device. The cores share out only those rows.
#pragma once

#include "_common/kernel/table_rows.h"
#include "_common/tiling/row_layout.h"

namespace opgen::rows {

// The count is the end of a Python slice.
__aicore__ inline Tiling WithLiveRows(const Tiling& whole, GM_ADDR count, const LiveRows& live)
{
    const int64_t end = IndexAt(count, live.isLong, 0);
    const int64_t rows = end < 0 ? end + live.most : Min(end, live.most);
    Tiling tiling = whole;
    if (rows <= 0) {
        tiling.rows = tiling.outer = 0;
    } else if (live.along == Along::kCols) {
        tiling.cols = whole.cols / live.most * rows;
    } else if (live.along == Along::kRows) {
        tiling.rows = whole.rows / live.most * rows;
    } else {
        tiling.outer = whole.outer / live.most * rows;
    }
    return tiling;
}

}  // namespace opgen::rows
