#pragma once

#include "_common/tiling/launch.h"
#include "_common/tiling/remap_layout.h"

namespace opgen {

const Launch* PrepareRemap(uint8_t* source, uint8_t* target, const RemapTiling& tiling);

}  // namespace opgen
