#pragma once

#include "_common/tiling/copy_layout.h"
#include "_common/tiling/launch.h"

namespace opgen {

const Launch* PrepareCopy(uint8_t* source, uint8_t* target, const CopyTiling& tiling);

}  // namespace opgen
