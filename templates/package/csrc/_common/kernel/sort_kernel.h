// One launch of the shared sort.
#pragma once

#include "_common/kernel/sort_merges.h"
#include "_common/kernel/sort_runs.h"

namespace opgen {

__aicore__ inline void RunSort(GM_ADDR scores, GM_ADDR minors, GM_ADDR leastMinors, GM_ADDR in, GM_ADDR out,
                               GM_ADDR hasMinorDigits, const SortTiling& tiling)
{
    const sorts::Tensors tensors{{scores, minors, leastMinors}, in, out, hasMinorDigits};
    AscendC::TPipe pipe;
    if (tiling.merges) {
        sorts::MergeKernel op;
        op.Init(pipe, tensors, tiling);
        op.Process();
    } else {
        sorts::RunKernel op;
        op.Init(pipe, tensors, tiling);
        op.Process();
    }
}

}  // namespace opgen
