#pragma once

#include "_common/tiling/launch.h"
#include "_common/tiling/window_layout.h"

namespace opgen {

const Launch* PrepareFilter(uint8_t* source, uint8_t* weights, uint8_t* bias, uint8_t* result,
                            const WindowTiling& tiling);

}  // namespace opgen
