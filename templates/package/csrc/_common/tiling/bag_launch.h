#pragma once

#include "_common/tiling/bag_layout.h"
#include "_common/tiling/launch.h"

namespace opgen {

const Launch* PrepareBag(uint8_t* table, uint8_t* indices, uint8_t* weights, uint8_t* addend, uint8_t* result,
                         const BagTiling& tiling);

}  // namespace opgen
