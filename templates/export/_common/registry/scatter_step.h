// The gradient of a lookup as a step.
#pragma once

#include "_common/host/row_launch.h"
#include "_common/tiling/scatter_layout.h"

namespace opgen::registry {

inline void ScatterRows(const Planner& call, const at::Tensor& table, const at::Tensor& rows,
                        const TensorPart& given)
{
    const at::Tensor indices = given.Tensor().contiguous();
    const int64_t tableRows = table.sizes()[0];
    const ScatterPlan plan = TileScatterAdd(indices.scalar_type(), indices.numel(), tableRows,
                                            table.numel() / tableRows, call.Cores());
    PlannedStep step(Kernel::kScatterAdd, plan);
    step.AddView(table.data_ptr(), /*writes=*/true);
    step.AddView(rows.data_ptr(), /*writes=*/false);
    step.AddView(indices.data_ptr(), /*writes=*/false);
    call.Add(step.AsLaunch());
}

}  // namespace opgen::registry
