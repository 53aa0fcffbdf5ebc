// The registry of host functions, and the two that infer an operator's outputs.
#include "host_functions.h"

#include <utility>

#include "op_common/log/log.h"

namespace opgen_sim::cann {

HostFunctions& HostFunctionsOf(const std::string& op)
{
    static std::map<std::string, HostFunctions> by_op;
    return by_op[op];
}

void InferShapes(OperatorCall& call)
{
    const HostFunctions& functions = HostFunctionsOf(call.op);
    Node node(call, functions.infer_value_inputs);
    gert::InferShapeContext context(node);
    RunHostFunction("infershape function", functions.infer_shape, context);
    for (size_t i = 0; i < call.outputs.size(); ++i) {
        const std::optional<gert::Shape>& shape = node.inferred_shapes[i];
        if (!shape) {
            Break(rules::kInfershape, Format("output %zu is given no shape", i), functions.infer_shape.site);
        }
        const std::vector<int64_t> given = std::exchange(call.outputs[i].shape, {});
        for (size_t dim = 0; dim < shape->GetDimNum(); ++dim) {
            if (shape->GetDim(dim) == ge::UNKNOWN_DIM && given.size() == shape->GetDimNum()) {
                call.outputs[i].shape.push_back(given[dim]);
                continue;
            }
            if (shape->GetDim(dim) < 0) {
                Break(rules::kInfershape,
                      Format("output %zu is given the shape %s", i, Ops::Base::ToString(*shape).c_str()),
                      functions.infer_shape.site);
            }
            call.outputs[i].shape.push_back(shape->GetDim(dim));
        }
    }
}

void InferDataTypes(OperatorCall& call)
{
    const HostFunctions& functions = HostFunctionsOf(call.op);
    Node node(call, {});
    gert::InferDataTypeContext context(node);
    RunHostFunction("InferDataType function", functions.infer_dtype, context);
    for (size_t i = 0; i < call.outputs.size(); ++i) {
        if (ge::GetSizeByDataType(node.inferred_dtypes[i]) < 0) {
            Break(rules::kInfershape, Format("output %zu is given no dtype", i), functions.infer_dtype.site);
        }
        call.outputs[i].dtype = node.inferred_dtypes[i];
    }
}

}  // namespace opgen_sim::cann

namespace gert {

OpImplRegisterV2& OpImplRegisterV2::InferShape(InferShapeKernelFunc function, opgen_sim::Site site)
{
    functions_->infer_shape = {function, site};
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InferDataType(InferDataTypeKernelFunc function, opgen_sim::Site site)
{
    functions_->infer_dtype = {function, site};
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::Tiling(TilingKernelFunc function, size_t, opgen_sim::Site site)
{
    functions_->tiling = {function, site};
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InputsDataDependency(std::initializer_list<int32_t> inputs)
{
    functions_->infer_value_inputs = inputs;
    return TilingInputsDataDependency(inputs);
}

OpImplRegisterV2& OpImplRegisterV2::TilingInputsDataDependency(std::initializer_list<int32_t> inputs)
{
    functions_->tiling_value_inputs.insert(functions_->tiling_value_inputs.end(), inputs);
    return *this;
}

}  // namespace gert
