// A tiled row kernel as a step.
#pragma once

#include "_common/registry/step_list.h"
#include "_common/tiling/general_rows.h"

namespace opgen::registry {

template <typename Plan>
PlannedStep StepOf(Kernel kernel, const rows::Problem& problem, const Plan& plan)
{
    PlannedStep step(kernel, plan, plan.cores);
    step.key = plan.key;
    for (int slot = 0; slot <= problem.StatesSlot(); ++slot) {
        const bool isOutput = slot >= problem.inputs && slot < problem.inputs + problem.outputs;
        step.AddView(problem.Address(slot), isOutput || slot == problem.StatesSlot());
    }
    return step;
}

// Of a general row kernel, whose cores may share a reduction.
template <typename Plan>
PlannedStep StepInTurns(Kernel kernel, const rows::Problem& problem, const Plan& plan)
{
    PlannedStep step = StepOf(kernel, problem, plan);
    step.schedule.turns = 0;
    rows::ForEachLaunch(plan, [&](const Plan& turn) {
        ++step.schedule.turns;
        step.schedule.lastCores = static_cast<uint16_t>(turn.cores);
    });
    return step;
}

}  // namespace opgen::registry
