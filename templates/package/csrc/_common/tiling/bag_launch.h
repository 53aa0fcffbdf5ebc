#pragma once

#include "_common/tiling/bag_layout.h"
#include "_common/tiling/launch.h"

namespace opgen {

struct BagAddresses {
    uint8_t* tables[2];
    uint8_t* indices[2];
    uint8_t* weights;
    uint8_t* addends[2];
    uint8_t* result;
};

const Launch* PrepareBag(const BagAddresses& addresses, const BagTiling& tiling);

}  // namespace opgen
