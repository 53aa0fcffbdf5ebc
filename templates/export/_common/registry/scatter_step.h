#pragma once

#include "_common/registry/step_list.h"
#include "_common/tiling/scatter_launch.h"

namespace opgen {

const Launch* PrepareScatter(uint8_t* table, uint8_t* indices, uint8_t* values, const ScatterTiling& tiling)
{
    registry::PlannedStep step(registry::Kernel::kScatter, tiling, tiling.indices.cores);
    step.AddView(table, /*writes=*/true);
    step.AddView(indices, /*writes=*/false);
    step.AddView(values, /*writes=*/false);
    return step.AsLaunch();
}

}  // namespace opgen
