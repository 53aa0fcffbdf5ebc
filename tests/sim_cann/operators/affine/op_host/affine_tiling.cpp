#include "log/log.h"
#include "register/op_impl_registry.h"
#include "util/math_util.h"
#include "util/platform_util.h"

// After the framework, which declares the dtypes that it names.
#include "../op_kernel/affine_tiling.h"

namespace optiling {

struct Chip {
    int64_t cores;
};

static ge::graphStatus Parse(gert::TilingParseContext* context)
{
    context->GetCompiledInfo<Chip>()->cores = Ops::Base::GetAivCoreNum(context);
    return ge::GRAPH_SUCCESS;
}

static void MisuseContext(gert::TilingContext* context, const std::string& mistake)
{
    const gert::RuntimeAttrs* attributes = context->GetAttrs();
    volatile int64_t sink = 0;
    if (mistake == "past_the_rank") {
        // fault past_the_rank: shape-index: the shape [1000] has no dimension 1
        sink = context->GetOutputShape(0)->GetStorageShape().GetDim(1);
    } else if (mistake == "float_as_double") {
        // fault float_as_double: attribute-type: 'gain', is Float
        sink = *attributes->GetAttrPointer<double>(2);
    } else if (mistake == "int_as_float") {
        // fault int_as_float: attribute-type: is Int and is read as Float
        sink = *attributes->GetFloat(0);
    } else if (mistake == "int_cut_short") {
        // fault int_cut_short: attribute-type: is 1000, and is read as 1 bytes
        sink = *attributes->GetAttrPointer<uint8_t>(0);
    } else if (mistake == "device_data") {
        // fault device_data: value-depend: on the device
        sink = *context->GetInputTensor(0)->GetData<float>();
    } else if (mistake == "skipped_index") {
        // fault skipped_index: crash: the tiling function touches the invalid address
        sink = context->GetInputShape(1)->GetStorageShape().GetDimNum();
    } else if (mistake == "two_workspaces") {
        // fault two_workspaces: workspace: one workspace, not 2
        context->GetWorkspaceSizes(2);
    } else if (mistake == "larger_struct") {
        // fault larger_struct: tiling-data: 800 bytes of tiling data do not fit
        context->GetTilingData<int64_t[100]>();
    } else if (mistake == "undeclared_value") {
        // fault undeclared_value: tiling-key: kTile is not declared with the value 100
        sink = GET_TPL_TILING_KEY(100, 0, ge::DT_FLOAT);
    } else if (mistake == "missing_field") {
        // fault missing_field: tiling-key: 2 values for 3 fields
        sink = GET_TPL_TILING_KEY(64, 0);
    }
}

static ge::graphStatus Tile(gert::TilingContext* context)
{
    const gert::RuntimeAttrs* attributes = context->GetAttrs();
    const std::string mistake = attributes->GetStr(1);
    MisuseContext(context, mistake);
    OP_CHECK_IF(*attributes->GetInt(0) == 0, OP_LOGE(context, "scale is %d", 0), return ge::GRAPH_FAILED);

    const int64_t count = context->GetRequiredInputShape(1)->GetStorageShape().GetShapeSize();
    const int64_t per_core = Ops::Base::CeilDiv(count, context->GetCompileInfo<Chip>()->cores);
    const gert::TypedContinuousVector<int64_t>* sizes = attributes->GetListInt(4);
    *context->GetTilingData<AffineOp::Tiling>() = {
        count + (mistake == "one_too_many") - (mistake == "one_too_few"),
        per_core,
        *attributes->GetInt(0),
        sizes->GetData()[sizes->GetSize() - 1],
        *attributes->GetFloat(2),
        *attributes->GetBool(3)};
    if (mistake == "smaller_struct") {
        context->GetRawTilingData()->SetDataSize(8);
    } else if (mistake == "raw_overrun") {
        static_cast<char*>(context->GetRawTilingData()->GetData())[100] = 0;
    } else if (mistake == "unset_workspace") {
        context->GetWorkspaceSizes(1);
    }
    if (mistake != "no_blocks") {
        context->SetBlockDim(Ops::Base::CeilDiv(count, per_core));
    }

    const uint64_t tile = mistake == "unselected_key" ? 8 : per_core > 64 ? 256 : 64;
    const bool has_bias = context->GetOptionalInputShape(0) != nullptr;
    const ge::DataType dtype =
        mistake == "other_dtype" ? ge::DT_INT32 : context->GetOutputDesc(0)->GetDataType();
    ASCENDC_TPL_SEL_PARAM(context, tile, has_bias, dtype);
    return ge::GRAPH_SUCCESS;
}

// fault unselected_key: tiling-key: the key 2, but for these dtypes the build compiles only: 1 (affine<64, 0, float>)
// fault other_dtype: tiling-key: the key 25,
// fault no_blocks: launch: asks for 0 blocks
// fault unset_workspace: workspace: does not set its size
// fault raw_overrun: tiling-data: writes past the 48 bytes
IMPL_OP_OPTILING(Affine).Tiling(Tile).TilingParse<Chip>(Parse);

}  // namespace optiling
