#include "kernel_operator.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void rotate_blocks(GM_ADDR x, GM_ADDR shift, GM_ADDR x_ref,
                                                    GM_ADDR workspace, GM_ADDR tiling)
{
    GET_TILING_DATA(plan, tiling);
    const uint32_t length = plan.row;
    const int64_t source = (GetBlockIdx() + plan.rotation.sign * plan.rotation.steps[1]) % plan.rows;
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    KERNEL_TASK_TYPE(20, KERNEL_TYPE_AIV_ONLY);
    if (TILING_KEY_IS(10) || TILING_KEY_IS(20UL)) {
        GlobalTensor<DTYPE_X_REF> in, spare, out;
        in.SetGlobalBuffer((__gm__ DTYPE_X*)x);
        spare.SetGlobalBuffer((__gm__ DTYPE_X*)GetUserWorkspace(workspace));
        out.SetGlobalBuffer((__gm__ DTYPE_X*)x_ref);
        const LocalTensor<DTYPE_X> row(TPosition::VECCALC, 0, length);
        DataCopy(row, in[GetBlockIdx() * length], length);
        PipeBarrier<PIPE_ALL>();
        // fault no_system_part: gm-bounds: DataCopy
        // fault short_workspace: gm-bounds: DataCopy
        DataCopy(spare[GetBlockIdx() * length], row, length);
        // fault vector_only: sync-all: would hang
        SyncAll();
        DataCopy(row, spare[source * length], length);
        PipeBarrier<PIPE_ALL>();
        DataCopy(out[GetBlockIdx() * length], row, length);
    }
}
