#include "register/op_impl_registry.h"

namespace ops {

static ge::graphStatus InferShape(gert::InferShapeContext* context)
{
    const std::string mistake = context->GetAttrs()->GetStr(1);
    if (mistake == "no_shape") {
        return ge::GRAPH_SUCCESS;
    }
    *context->GetOutputShape(0) = *context->GetRequiredInputShape(1);
    if (mistake == "unset_size") {
        context->GetOutputShape(0)->SetDimNum(2);
    }
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus InferDtype(gert::InferDataTypeContext* context)
{
    if (context->GetAttrs()->GetStr(1) == std::string("no_dtype")) {
        return ge::GRAPH_SUCCESS;
    }
    return context->SetOutputDataType(0, context->GetRequiredInputDataType(1));
}

// fault no_shape: infershape: output 0 is given no shape
// fault unset_size: infershape: [1000, unset]
// fault no_dtype: infershape: output 0 is given no dtype
IMPL_OP_INFERSHAPE(Affine).InferShape(InferShape).InferDataType(InferDtype);

}  // namespace ops
