#pragma once

#include "_common/registry/step_list.h"
#include "_common/tiling/scatter_launch.h"

namespace opgen {

inline const Launch* ScatterStep(registry::PlannedStep step, const ScatterAddresses& addresses)
{
    step.AddView(addresses.table, /*writes=*/true);
    for (const uint8_t* read : {addresses.start, addresses.indices, addresses.values}) {
        step.AddView(read, /*writes=*/false);
    }
    return step.AsLaunch();
}

const Launch* PrepareScatter(const ScatterAddresses& addresses, const ScatterTiling& tiling)
{
    return ScatterStep({registry::Kernel::kScatter, tiling, tiling.indices.cores}, addresses);
}

const Launch* PrepareListedScatter(const ScatterAddresses& addresses, const ListedScatterTiling& tiling)
{
    return ScatterStep({registry::Kernel::kListedScatter, tiling, tiling.cores}, addresses);
}

const Launch* PrepareSlabScatter(const ScatterAddresses& addresses, const SlabScatterTiling& tiling)
{
    return ScatterStep({registry::Kernel::kSlabScatter, tiling, tiling.slabs.cores}, addresses);
}

}  // namespace opgen
