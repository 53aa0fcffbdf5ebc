#pragma once

#include "_common/registry/step_list.h"
#include "_common/tiling/bag_launch.h"

namespace opgen {

const Launch* PrepareBag(uint8_t* table, uint8_t* indices, uint8_t* weights, uint8_t* addend, uint8_t* result,
                         const BagTiling& tiling)
{
    registry::PlannedStep step(registry::Kernel::kBag, tiling, tiling.cores);
    for (const uint8_t* input : {table, indices, weights, addend}) {
        step.AddView(input, /*writes=*/false);
    }
    step.AddView(result, /*writes=*/true);
    return step.AsLaunch();
}

}  // namespace opgen
