#pragma once

#include "_common/registry/step_list.h"
#include "_common/tiling/sort_launch.h"

namespace opgen::sorts {

const Launch* PrepareSort(const Addresses& addresses, const SortTiling& tiling)
{
    registry::PlannedStep step(registry::Kernel::kSort, tiling, tiling.cores);
    for (const uint8_t* digit : addresses.digits) {
        step.AddView(digit, /*writes=*/false);
    }
    step.AddView(addresses.in, /*writes=*/false);
    step.AddView(addresses.out, /*writes=*/true);
    step.AddView(addresses.hasMinorDigits, /*writes=*/!tiling.merges);
    return step.AsLaunch();
}

}  // namespace opgen::sorts
