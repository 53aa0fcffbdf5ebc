#pragma once

#include "_common/registry/step_list.h"
#include "_common/tiling/pool_launch.h"

namespace opgen {

const Launch* PreparePool(uint8_t* source, uint8_t* result, const WindowTiling& tiling)
{
    registry::PlannedStep step(registry::Kernel::kPool, tiling, tiling.cores);
    step.AddView(source, /*writes=*/false);
    step.AddView(result, /*writes=*/true);
    return step.AsLaunch();
}

}  // namespace opgen
