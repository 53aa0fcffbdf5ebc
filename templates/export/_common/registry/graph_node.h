// Reading a node's inputs and attributes from the contexts that CANN gives to host code.
#pragma once

#include <exception>

#include "_common/registry/checked_call.h"
#include "_common/registry/error_log.h"
#include "register/op_impl_registry.h"

namespace opgen::registry {

inline Extents ExtentsOf(const gert::Shape& shape)
{
    Extents extents;
    for (size_t dim = 0; dim < shape.GetDimNum(); ++dim) {
        extents.push_back(shape.GetDim(dim));
    }
    return extents;
}

inline Extents ExtentsOf(const gert::StorageShape& shape) { return ExtentsOf(shape.GetStorageShape()); }

template <typename Context>
Value ReadTensor(const Context& context, const Parameter& input)
{
    const auto* shape = input.optional ? context.GetOptionalInputShape(input.index)
                                       : context.GetRequiredInputShape(input.index);
    const auto* description = input.optional ? context.GetOptionalInputDesc(input.index)
                                             : context.GetRequiredInputDesc(input.index);
    return shape == nullptr || description == nullptr ? Value()
                                                      : Value(description->GetDataType(), ExtentsOf(*shape));
}

// This context has no shapes.
inline Value ReadTensor(const gert::InferDataTypeContext& context, const Parameter& input)
{
    const ge::DataType dtype = input.optional ? context.GetOptionalInputDataType(input.index)
                                              : context.GetRequiredInputDataType(input.index);
    return dtype == ge::DT_UNDEFINED ? Value() : Value(dtype, {kUnknownRank});
}

template <typename Context>
struct GraphNode {
    const Context& context;

    Value Tensor(const Parameter& input) const { return ReadTensor(context, input); }

    Value Attribute(const Parameter& attribute) const
    {
        const gert::RuntimeAttrs* attributes = context.GetAttrs();
        if (attributes == nullptr) {
            return {};
        }
        switch (attribute.kind) {
            case Kind::kListInt:
                return At(attributes->GetListInt(attribute.index));
            case Kind::kDtype:
            case Kind::kInt:
                return At(attributes->GetInt(attribute.index));
            case Kind::kBool:
                return At(attributes->GetBool(attribute.index));
            case Kind::kString:
                return At(attributes->GetStr(attribute.index));
            default:
                return At(attributes->GetFloat(attribute.index));
        }
    }

private:
    template <typename T>
    static Value At(const T* number)
    {
        return number == nullptr ? Value() : Value(*number);
    }
    static Value At(const gert::TypedContinuousVector<int64_t>* list)
    {
        return list == nullptr ? Value() : Value(Extents(list->GetData(), list->GetData() + list->GetSize()));
    }
    static Value At(const char* text) { return text == nullptr ? Value() : Value(text); }
};

// Runs the work, and turns what it throws into a line in CANN's log and a failure.
template <typename Context, typename Work>
ge::graphStatus Logged(const Context& context, const Work& work)
{
    try {
        work();
        return ge::GRAPH_SUCCESS;
    } catch (const std::exception& error) {
        OP_LOGE(context.GetNodeName(), "%s", error.what());
        return ge::GRAPH_FAILED;
    }
}

}  // namespace opgen::registry
