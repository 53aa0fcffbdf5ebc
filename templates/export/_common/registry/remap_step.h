#pragma once

#include "_common/registry/step_list.h"
#include "_common/tiling/remap_launch.h"

namespace opgen {

const Launch* PrepareRemap(uint8_t* source, uint8_t* target, const RemapTiling& tiling)
{
    registry::PlannedStep step(registry::Kernel::kRemap, tiling, tiling.header.cores);
    step.AddView(source, /*writes=*/false);
    step.AddView(target, /*writes=*/true);
    return step.AsLaunch();
}

}  // namespace opgen
