// Tiling a general row kernel.
#pragma once

#include "_common/tiling/indexed_store.h"
#include "_common/tiling/row_layout.h"
#include "_common/tiling/row_tiler.h"
#include "_common/tiling/ub_allocator.h"

namespace opgen::rows {

using Kernel = GeneralKernel<Layout>;

// A trait of an input of a kernel with passes.
constexpr unsigned InPass(int pass) { return 1u << (8 + std::min(pass, kLastPassBit)); }

struct PassKernel : Kernel {
    int stateWords;
    PassWork passes;
};

// The launches of one call.
struct Grid {
    uint32_t key;
    uint32_t cores;
    uint32_t lastCores;
};

// Fills in the chosen kernel's layouts too. Without `inPasses`, nothing is reduced.
Grid TileInto(Tiling& tiling, UbSizes& ub, const FurtherDimsView& further, const Problem& problem,
              const Kernel& whole, const PassKernel* inPasses, const TilingOptions& options, Sharing sharing);

template <typename Plan>
void TileRows(Plan& plan, const Problem& problem, const Kernel& whole, const PassKernel* inPasses,
              const TilingOptions& options, Sharing sharing)
{
    const FurtherDimsView further{plan.further.shape, plan.further.strides};
    const Grid grid = TileInto(plan.tiling, plan.ub, further, problem, whole, inPasses, options, sharing);
    plan.key = grid.key;
    plan.cores = grid.cores;
    plan.lastCores = grid.lastCores;
}

Iota IotaOf(const Problem& problem, int input);
// The indices' further strides go after `number` others.
Lookup LookupOf(const Problem& problem, int input, int number, int64_t* furtherStrides);
IndexedStore IndexedStoreOf(const Problem& problem, int output, int number, int64_t* furtherStrides);

// Cores that share a reduction meet between launches.
template <typename Plan, typename Starter>
void ForEachLaunch(Plan plan, const Starter& start)
{
    for (; plan.tiling.parts > 1 && plan.tiling.launch < plan.tiling.passes; ++plan.tiling.launch) {
        start(plan);
    }
    plan.cores = plan.lastCores;
    start(plan);
}

}  // namespace opgen::rows
