#pragma once

#include "_common/tiling/indexed_layout.h"
#include "_common/tiling/launch.h"

namespace opgen {

const Launch* PrepareScatter(uint8_t* table, uint8_t* indices, uint8_t* values, const ScatterTiling& tiling);

}  // namespace opgen
