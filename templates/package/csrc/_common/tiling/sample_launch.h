#pragma once

#include "_common/tiling/launch.h"
#include "_common/tiling/sample_layout.h"

namespace opgen {

const Launch* PrepareSample(uint8_t* source, uint8_t* grid, uint8_t* result, const SampleTiling& tiling);

}  // namespace opgen
