// An operator's InferShape and InferDataType, from its one Infer function.
#pragma once

#include "_common/registry/graph_node.h"

namespace opgen::registry {

inline ge::graphStatus InferShapes(gert::InferShapeContext& context, const Schema& schema,
                                   CheckedCall::InferFunction infer)
{
    return Logged(context, [&] {
        const CheckedCall call(schema, ReadArguments(schema, GraphNode<gert::InferShapeContext>{context}),
                               infer);
        for (size_t index = 0; index < call.Results().size(); ++index) {
            gert::Shape* shape = context.GetOutputShape(index);
            call.Require(shape != nullptr, "an output is missing");
            const Extents& extents = call.Results()[index].shape;
            shape->SetDimNum(extents.size());
            for (size_t dim = 0; dim < extents.size(); ++dim) {
                shape->SetDim(dim, extents[dim]);
            }
        }
    });
}

inline ge::graphStatus InferDataTypes(gert::InferDataTypeContext& context, const Schema& schema,
                                      CheckedCall::InferFunction infer)
{
    return Logged(context, [&] {
        const CheckedCall call(schema, ReadArguments(schema, GraphNode<gert::InferDataTypeContext>{context}),
                               infer);
        for (size_t index = 0; index < call.Results().size(); ++index) {
            const auto dtype = static_cast<ge::DataType>(call.Results()[index].stored);
            call.Require(context.SetOutputDataType(index, dtype) == ge::GRAPH_SUCCESS,
                         "an output is missing");
        }
    });
}

}  // namespace opgen::registry
