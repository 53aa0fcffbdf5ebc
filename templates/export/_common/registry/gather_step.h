#pragma once

#include "_common/registry/step_list.h"
#include "_common/tiling/gather_launch.h"

namespace opgen {

const Launch* PrepareGather(uint8_t* table, uint8_t* indices, uint8_t* values, const GatherTiling& tiling)
{
    registry::PlannedStep step(registry::Kernel::kGather, tiling, tiling.slabs.cores);
    step.AddView(table, /*writes=*/false);
    step.AddView(indices, /*writes=*/false);
    step.AddView(values, /*writes=*/true);
    return step.AsLaunch();
}

}  // namespace opgen
