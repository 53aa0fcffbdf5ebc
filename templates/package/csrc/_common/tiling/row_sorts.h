// Tiling the sort of a general row kernel.
#pragma once

#include "_common/tiling/general_rows.h"
#include "_common/tiling/sort_layout.h"

namespace opgen::rows {

sorts::RowTiling SortTilingOf(const Problem& problem, const Tiling& tiling);

}  // namespace opgen::rows
