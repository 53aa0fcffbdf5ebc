#pragma once

#include "_common/registry/step_list.h"
#include "_common/tiling/bag_launch.h"

namespace opgen {

const Launch* PrepareBag(const BagAddresses& at, const BagTiling& tiling)
{
    registry::PlannedStep step(registry::Kernel::kBag, tiling, tiling.cores);
    for (const uint8_t* read : {at.tables[0], at.tables[1], at.indices[0], at.indices[1], at.weights,
                                at.addends[0], at.addends[1]}) {
        step.AddView(read, /*writes=*/false);
    }
    step.AddView(at.result, /*writes=*/true);
    return step.AsLaunch();
}

}  // namespace opgen
