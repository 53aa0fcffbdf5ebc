// Rotates the rows of x in place, through the workspace. In the older style: one host file, plain keys,
// and tiling data that only the host defines.
#include "infershape_elewise_util.h"
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"
#include "util/const_util.h"

// Each field needs padding before it.
BEGIN_TILING_DATA_DEF(Rotation)
TILING_DATA_FIELD_DEF(uint8_t, sign);
TILING_DATA_FIELD_DEF_ARR(int16_t, 2, steps);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(RotationOp, Rotation)

BEGIN_TILING_DATA_DEF(RotateTiling)
TILING_DATA_FIELD_DEF(uint16_t, row);
TILING_DATA_FIELD_DEF_STRUCT(Rotation, rotation);
TILING_DATA_FIELD_DEF(int32_t, rows);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(RotateBlocks, RotateTiling)

static ge::graphStatus Tile(gert::TilingContext* context)
{
    const std::string mistake = context->GetAttrs()->GetStr(0);
    const gert::Tensor* x = context->GetInputTensor(0);
    const size_t system_bytes =
        platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetLibApiWorkSpaceSize();
    context->GetWorkspaceSizes(1)[0] = mistake == "mix_without_workspace" ? 0
                                       : mistake == "no_system_part"      ? x->GetSize()
                                       : mistake == "short_workspace"     ? system_bytes + x->GetSize() - 1
                                                                          : system_bytes + x->GetSize();
    RotateTiling data;
    int16_t steps[] = {-1, -1};
    Ops::Base::GetConstInt(context, 1, steps[1]);
    data.set_row(32);
    data.rotation.set_sign(1);
    data.rotation.set_steps(steps);
    data.set_rows(x->GetStorageShape().GetDim(0));
    gert::TilingData* raw = context->GetRawTilingData();
    // fault small_buffer: tiling-data: 24 bytes for a buffer of 8
    data.SaveToBuffer(raw->GetData(), mistake == "small_buffer" ? 8 : raw->GetCapacity());
    raw->SetDataSize(data.GetDataSize());
    context->SetTilingKey(mistake == "no_such_branch" ? 30 : mistake == "vector_only" ? 20 : 10);
    context->SetScheduleMode(1);
    return context->SetBlockDim(data.get_rows());
}

namespace ops {

class RotateBlocks : public OpDef {
public:
    explicit RotateBlocks(const char* name) : OpDef(name)
    {
        Input("x").DataType({ge::DT_FLOAT});
        Input("shift").ValueDepend(REQUIRED).DataTypeList({ge::DT_INT64}).FormatList({ge::FORMAT_ND});
        Output("x").DataType({ge::DT_FLOAT});
        Attr("mistake").AttrType(OPTIONAL).String("");
        SetInferShape(Ops::Base::InferShape4Elewise);
        // fault no_such_branch: tiling-key: the key 30, but for these dtypes the build compiles only: 10 (rotate_blocks), 20
        // fault mix_without_workspace: workspace: a workspace of 0 bytes
        AICore().SetTiling(Tile);

        OpAICoreConfig config;
        config.Input("x").DataType({ge::DT_FLOAT16});
        config.Output("x").DataType({ge::DT_FLOAT16});
        AICore().AddConfig("ascend910b", config);
    }
};
OP_ADD(RotateBlocks);

}  // namespace ops
