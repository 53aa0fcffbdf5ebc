// Tiling a pointwise kernel for any strides.
#pragma once

#include "_common/tiling/problem.h"
#include "_common/tiling/strided_layout.h"
#include "_common/tiling/ub_allocator.h"

namespace opgen::strided {

using Use = OperandUse<Layout>;
using Kernel = GeneralKernel<Layout>;

// Fills in the kernel's layouts too. Returns the number of cores to launch.
uint32_t TileInto(Tiling& tiling, UbSizes& ub, const FurtherDimsView& further, const Problem& problem,
                  const Kernel& kernel, const TilingOptions& options);

template <typename Plan>
void TileBoxes(Plan& plan, const Problem& problem, const Kernel& kernel, const TilingOptions& options)
{
    const FurtherDimsView further{plan.further.shape, plan.further.strides};
    plan.cores = TileInto(plan.tiling, plan.ub, further, problem, kernel, options);
    plan.key = kernel.key + (problem.rank > kFirstDims);
}

}  // namespace opgen::strided
