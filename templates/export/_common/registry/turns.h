// A core's part in the steps of one launch.
#pragma once

#include "_common/registry/step.h"
#include "kernel_operator.h"

namespace opgen::registry {

__aicore__ inline int64_t CoresIn(const Schedule& schedule, int turn)
{
    return turn + 1 < schedule.turns ? schedule.cores : schedule.lastCores;
}

// Every launched core must call this for every turn. Returns whether it has work there.
__aicore__ inline bool StartTurn(const Schedule& schedule, int turn)
{
    if (schedule.waits || turn > 0) {
        AscendC::SyncAll();
    }
    return AscendC::GetBlockIdx() < CoresIn(schedule, turn);
}

// The next turn lays UB out anew.
__aicore__ inline void EndTurn() { AscendC::PipeBarrier<PIPE_ALL>(); }

// The plan of a general row kernel, for one turn.
template <typename Plan>
__aicore__ inline Plan InTurn(const Plan& whole, const Schedule& schedule, int turn)
{
    Plan plan = whole;
    plan.tiling.launch = static_cast<uint8_t>(turn);
    plan.tiling.idleCores = static_cast<uint8_t>(AscendC::GetBlockNum() - CoresIn(schedule, turn));
    return plan;
}

}  // namespace opgen::registry
