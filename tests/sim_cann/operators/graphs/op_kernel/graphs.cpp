#include "graphs.h"

#include "atvoss/broadcast/broadcast_sch.h"
#include "atvoss/elewise/elewise_sch.h"
#include "atvoss/elewise/elewise_sch_16b.h"
#include "atvoss/elewise/elewise_sch_with_scalar.h"

using namespace Graphs;

template <uint32_t kGraph, uint32_t kMode>
__global__ __aicore__ void graph_op(GM_ADDR a, GM_ADDR b, GM_ADDR first, GM_ADDR second, GM_ADDR workspace,
                                    GM_ADDR tiling)
{
    REGISTER_NONE_TILING;
    if constexpr (kGraph == MIXED || kGraph == UNSET_VAR) {
        GET_TILING_DATA_WITH_STRUCT(EleBaseTilingData, data, tiling);
        TPipe pipe;
        ElementwiseSch<0, Mixed<MemLevel::LEVEL_2>> scheduler(&data, &pipe);
        scheduler.template SetVar<float, 0>(3.0f);
        if constexpr (kGraph == MIXED) {
            scheduler.template SetVar<float, 1>(0.5f);
        }
        // fault smaller_graph: ub-capacity: but UB has 253952
        scheduler.Init(a, b, first, second);
        // fault unset_var: atvoss: a Var that nothing has set
        // fault spare_block: gm-bounds: DataCopyPad
        scheduler.Process();
    } else if constexpr (kGraph == MIXED_LEVEL_0 || kGraph == SCALED) {
        GET_TILING_DATA_PTR_WITH_STRUCT(EleBaseTilingData24B, data, tiling);
        ElementwiseSchWithScalar<EleBaseTilingData24B, 0,
                                 std::conditional_t<kGraph == SCALED, Scaled, Mixed<MemLevel::LEVEL_0>>>
            scheduler(data);
        scheduler.Init(a, b, first, second);
        scheduler.Process();
    } else if constexpr (kGraph == MIXED_VARS) {
        GET_TILING_DATA_PTR_WITH_STRUCT(EleBaseTilingData16B, data, tiling);
        ElementwiseSch16B<0, MixedVars> scheduler(data);
        // fault mixed_vars: atvoss: a scalar changes on its way
        scheduler.template SetVar<int32_t, 1>(16777217);
    } else if constexpr (kGraph == UNFINISHED || kGraph == GALLERY || kGraph == COLLISION) {
        using Faulty = std::conditional_t<kGraph == UNFINISHED, Unfinished, Collision>;
        GET_TILING_DATA_PTR_WITH_STRUCT(EleBaseTilingData16B, data, tiling);
        ElementwiseSch16B<0, std::conditional_t<kGraph == GALLERY, Gallery, Faulty>> scheduler(data);
        scheduler.Init(a, b, first, second);
        // fault collision: atvoss: is overwritten by a later one's
        // fault unfinished: uninitialised: DataCopyPad
        scheduler.Process();
    } else {
        using Dag = std::conditional_t<kGraph == BROADCAST, Broadcast, HalfBroadcast>;
        // fault half_broadcast: atvoss: comes in through CopyIn
        BroadcastSch<kMode, Dag>(tiling).Process(a, b, first, second);
    }
}
