#include "../op_kernel/graphs.h"

#include "atvoss/broadcast/broadcast_tiling.h"
#include "atvoss/elewise/elewise_tiling.h"
#include "infershape_broadcast_util.h"
#include "register/op_def_registry.h"

using namespace Graphs;

// The right sides are what CANN's own header gives.
static_assert(Mixed<MemLevel::LEVEL_2>::BufferNum == 11 && Mixed<MemLevel::LEVEL_1>::BufferNum == 11 &&
              Mixed<MemLevel::LEVEL_0>::BufferNum == 8);
static_assert(Mixed<MemLevel::LEVEL_2>::MinDtypeBytes == 1 && Mixed<MemLevel::LEVEL_2>::MaxDtypeBytes == 4);
static_assert(Scaled::BufferNum == 4 && Unfinished::BufferNum == 6 && MixedVars::BufferNum == 9);
static_assert(Broadcast::GetBufferNum<true, true>() == 8 && Broadcast::GetBufferNum<false, true>() == 10);

template <typename Dag>
static ge::graphStatus TileBroadcast(gert::TilingContext* context, uint64_t graph)
{
    BroadcastBaseTiling<Dag> tiling(context);
    OP_CHECK_IF(tiling.DoTiling() != ge::GRAPH_SUCCESS, OP_LOGE(context, "no tiling"),
                return ge::GRAPH_FAILED);
    tiling.SetScalar(3.0f);
    return context->SetTilingKey(GET_TPL_TILING_KEY(graph, tiling.GetSchMode()));
}

static ge::graphStatus Tile(gert::TilingContext* context)
{
    const std::string name = context->GetAttrs()->GetStr(0);
    if (name == "broadcast" || name == "half_broadcast") {
        return name == "broadcast" ? TileBroadcast<Broadcast>(context, BROADCAST)
                                   : TileBroadcast<HalfBroadcast>(context, HALF_BROADCAST);
    }
    ElewiseBaseTiling tiling(context);
    ge::graphStatus status = ge::GRAPH_SUCCESS;
    uint64_t graph = MIXED;
    int64_t blocks = 0;
    if (name == "early_scalar") {
        // fault early_scalar: atvoss: SetScalar is lost
        tiling.SetScalar(3.0f);
    } else if (name == "level_0" || name == "scaled" || name == "third_scalar") {
        graph = name == "scaled" ? SCALED : MIXED_LEVEL_0;
        status =
            graph == SCALED ? tiling.DoTiling24B<Scaled>() : tiling.DoTiling24B<Mixed<MemLevel::LEVEL_0>>();
        tiling.SetScalar(3.0f);
        tiling.SetScalar(0.5f);
        if (name == "third_scalar") {
            // fault third_scalar: atvoss: SetScalar overruns
            tiling.SetScalar(1.0f);
        }
    } else if (name == "mixed_vars" || name == "unfinished") {
        graph = name == "unfinished" ? UNFINISHED : MIXED_VARS;
        status = tiling.DoTiling<Unfinished>(*context->GetTilingData<EleBaseTilingData16B>());
    } else if (name == "gallery" || name == "collision") {
        graph = name == "gallery" ? GALLERY : COLLISION;
        status = tiling.DoTiling<Gallery>(*context->GetTilingData<EleBaseTilingData16B>());
    } else {
        EleBaseTilingData& data = *context->GetTilingData<EleBaseTilingData>();
        graph = name == "unset_var" ? UNSET_VAR : MIXED;
        status = name == "smaller_graph" ? tiling.DoTiling<Scaled>(data)
                                         : tiling.DoTiling<Mixed<MemLevel::LEVEL_2>>(data);
        blocks = name == "unknown_blocks" ? 0 : data.blockNum + (name == "spare_block");
    }
    OP_CHECK_IF(status != ge::GRAPH_SUCCESS, OP_LOGE(context, "no tiling"), return status);
    // fault unknown_blocks: atvoss: GetBlockDim() is undefined
    context->SetBlockDim(blocks != 0 ? blocks : tiling.GetBlockDim());
    return context->SetTilingKey(GET_TPL_TILING_KEY(graph, 999));
}

static ge::graphStatus InferShapes(gert::InferShapeContext* context)
{
    const ge::graphStatus status = InferShape4Broadcast(context);
    *context->GetOutputShape(1) = *context->GetOutputShape(0);
    return status;
}

struct GraphOp : ops::OpDef {
    explicit GraphOp(const char* name) : OpDef(name)
    {
        Input("a").DataType({ge::DT_FLOAT});
        Input("b").DataType({ge::DT_FLOAT});
        Output("first").DataType({ge::DT_FLOAT});
        Output("second").DataType({ge::DT_FLOAT});
        Attr("graph").String();
        SetInferShape(InferShapes);
        ops::OpAICoreConfig config;
        config.ExtendCfgInfo("opFile.value", "graphs");
        AICore().SetTiling(Tile).LaunchWithZeroEleOutputTensors(true).AddConfig("ascend950", config);
    }
};
OP_ADD(GraphOp);
