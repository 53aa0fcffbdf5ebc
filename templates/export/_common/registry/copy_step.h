#pragma once

#include "_common/registry/step_list.h"
#include "_common/tiling/copy_launch.h"

namespace opgen {

const Launch* PrepareCopy(uint8_t* source, uint8_t* target, const CopyTiling& tiling)
{
    registry::PlannedStep step(registry::Kernel::kCopy, tiling, tiling.header.cores);
    step.AddView(source, /*writes=*/false);
    step.AddView(target, /*writes=*/true);
    return step.AsLaunch();
}

}  // namespace opgen
