#pragma once

#include "_common/tiling/indexed_layout.h"
#include "_common/tiling/launch.h"
#include "_common/tiling/slab_layout.h"

namespace opgen {

struct ScatterAddresses {
    uint8_t* table;
    uint8_t* start;
    uint8_t* indices;
    uint8_t* values;
};

const Launch* PrepareScatter(const ScatterAddresses& addresses, const ScatterTiling& tiling);
const Launch* PrepareListedScatter(const ScatterAddresses& addresses, const ListedScatterTiling& tiling);
const Launch* PrepareSlabScatter(const ScatterAddresses& addresses, const SlabScatterTiling& tiling);

}  // namespace opgen
