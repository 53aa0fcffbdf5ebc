// A driver for the reference's rsqrt.h.
#include "rsqrt.h"

#include "atvoss/elewise/elewise_tiling.h"
#include "register/op_def_registry.h"

using namespace Ops::Base;

static ge::graphStatus Tile(gert::TilingContext* context)
{
    ElewiseBaseTiling tiling(context);
    EleBaseTilingData16B& data = *context->GetTilingData<EleBaseTilingData16B>();
    const ge::graphStatus status = context->GetInputDesc(0)->GetDataType() == ge::DT_FLOAT
                                       ? tiling.DoTiling<RsqrtDag::RsqrtOp<float>::OpDag>(data)
                                       : tiling.DoTiling<RsqrtDag::RsqrtOp<half>::OpDag>(data);
    return status == ge::GRAPH_SUCCESS ? context->SetBlockDim(tiling.GetBlockDim()) : status;
}

struct Rsqrt : ops::OpDef {
    explicit Rsqrt(const char* name) : OpDef(name)
    {
        Input("x").DataType({ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16});
        Output("y").DataType({ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16});
        AICore().SetTiling(Tile).AddConfig("ascend950");
    }
};
OP_ADD(Rsqrt);
