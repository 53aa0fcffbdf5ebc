#pragma once

#include "_common/registry/step_list.h"
#include "_common/tiling/sample_launch.h"

namespace opgen {

const Launch* PrepareSample(uint8_t* source, uint8_t* grid, uint8_t* result, const SampleTiling& tiling)
{
    registry::PlannedStep step(registry::Kernel::kSample, tiling, tiling.cores);
    step.AddView(source, /*writes=*/false);
    step.AddView(grid, /*writes=*/false);
    step.AddView(result, /*writes=*/true);
    return step.AsLaunch();
}

}  // namespace opgen
