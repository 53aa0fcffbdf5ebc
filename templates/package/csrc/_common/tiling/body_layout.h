// The tiling data of a custom body that takes whole rows. Each tensor is dense, and a row is its last
// dimension.
#pragma once

#include "_common/tiling/operand.h"

namespace opgen::body {

struct Tiling {
    int64_t rows;
};

struct Layout {
    Operand operand;
    uint16_t width;  // 0 for a tensor that is absent
    bool isShared;   // all rows have the same
};

}  // namespace opgen::body
