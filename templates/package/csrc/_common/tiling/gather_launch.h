#pragma once

#include "_common/tiling/launch.h"
#include "_common/tiling/slab_layout.h"

namespace opgen {

const Launch* PrepareGather(uint8_t* table, uint8_t* indices, uint8_t* values, const GatherTiling& tiling);

}  // namespace opgen
