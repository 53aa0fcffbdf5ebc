#pragma once

#include "_common/registry/step_list.h"
#include "_common/tiling/filter_launch.h"

namespace opgen {

const Launch* PrepareFilter(uint8_t* source, uint8_t* weights, uint8_t* bias, uint8_t* result,
                            const WindowTiling& tiling)
{
    registry::PlannedStep step(registry::Kernel::kFilter, tiling, tiling.cores);
    for (const uint8_t* read : {source, weights, bias}) {
        step.AddView(read, /*writes=*/false);
    }
    step.AddView(result, /*writes=*/true);
    return step.AsLaunch();
}

}  // namespace opgen
