// y = gain * sin(x) + offset[0], spelt as operators that were written by hand are.
#include "../op_kernel/scaled_sin_tiling.h"
#include "base/alog_pub.h"
#include "graph/operator_reg.h"
#include "lib/math/sin_tiling.h"
#include "register/op_def_registry.h"

namespace ge {
REG_OP(ScaledSin).INPUT(x, TensorType::ALL()).OUTPUT(y, TensorType::ALL()).OP_END_FACTORY_REG(ScaledSin)
}

static ge::graphStatus Tile(gert::TilingContext* context)
{
    if (context->GetInputShape(0)->GetStorageShape().GetDimNum() > MAX_RANK) {
        AlogRecord(OP, DLOG_TYPE_DEBUG, DLOG_ERROR, "x has over %d dimensions", MAX_RANK);
        return ge::GRAPH_FAILED;
    }
    auto* tiling = context->GetTilingData<ScaledSinTiling>();
    tiling->count = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    tiling->gain = *context->GetAttrs()->GetFloat(0);
    uint32_t most = 0;
    const int element_bytes = ge::GetSizeByDataType(context->GetInputDesc(0)->GetDataType());
    AscendC::GetSinMaxMinTmpSize(ge::Shape({kTile}), element_bytes, false, most, tiling->temporary_bytes);
    return context->SetBlockDim(1);
}

// Leaves the first size to the caller.
static ge::graphStatus InferShape(gert::InferShapeContext* context)
{
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    context->GetOutputShape(0)->SetDim(0, ge::UNKNOWN_DIM);
    return ge::GRAPH_SUCCESS;
}

namespace ops {

class ScaledSin : public OpDef {
public:
    explicit ScaledSin(const char* name) : OpDef(name)
    {
        const std::vector<ge::DataType> types = {ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_INT4};
        Input("x").DataType(types);
        Input("offset").DataType(types);
        Output("y").DataType(types);
        Attr("gain").AttrType(REQUIRED).Float();
        SetInferShape(InferShape);
        AICore().SetTiling(Tile).AddConfig("ascend910b").AddConfig("ascend910_93");
    }
};

OP_ADD(ScaledSin);

}  // namespace ops
