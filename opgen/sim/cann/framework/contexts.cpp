// What infershape and tiling functions may ask about a call.
#include <algorithm>

#include "faults.h"
#include "op_common/op_host/util/const_util.h"
#include "opgen_sim/cann/call.h"

namespace opgen_sim::cann {
namespace {

constexpr const char* kKindNames[] = {"Bool",    "Int",       "Float",  "String",      "ListBool",
                                      "ListInt", "ListFloat", "a list", "another type"};

template <typename... Elements>
gert::ContinuousVector ListOf(const AttributeValue& value)
{
    gert::ContinuousVector view(nullptr, 0);
    const auto take = [&](const auto* list) {
        view = list ? gert::ContinuousVector(list->data(), list->size()) : view;
    };
    (take(std::get_if<std::vector<Elements>>(&value)), ...);
    return view;
}

}  // namespace

const char* Attribute::KindName() const { return kKindNames[value.index()]; }

size_t TensorArg::Bytes() const
{
    size_t bytes = dtype == ge::DT_UNDEFINED ? 0 : ge::GetSizeByDataType(dtype);
    for (const int64_t size : shape) {
        bytes *= size;
    }
    return bytes;
}

bool ReadIntegers(const gert::Tensor* tensor, std::vector<int64_t>& values)
{
    const auto read = [&](ge::DataType type, auto example) {
        if (tensor == nullptr || tensor->GetDataType() != type) {
            return false;
        }
        const auto* data = tensor->GetData<decltype(example)>();
        values.assign(data, data + tensor->GetShapeSize());
        return true;
    };
    return read(ge::DT_INT32, int32_t()) || read(ge::DT_UINT32, uint32_t()) ||
           read(ge::DT_INT64, int64_t()) || read(ge::DT_UINT64, uint64_t());
}

Node::Node(const OperatorCall& call, const std::vector<int32_t>& value_inputs) : call(call)
{
    for (const TensorArg& input : call.inputs) {
        const bool readable = input.value_depend ||
                              std::count(value_inputs.begin(), value_inputs.end(), int32_t(inputs.size()));
        inputs.push_back(input.dtype == ge::DT_UNDEFINED ? std::optional<gert::Tensor>()
                                                         : gert::Tensor(input, readable));
    }
    for (const TensorArg& output : call.outputs) {
        outputs.emplace_back(output, false);
    }
    for (const Attribute& attribute : call.attributes) {
        lists.push_back(ListOf<uint8_t, int64_t, float>(attribute.value));
    }
    inferred_shapes.resize(outputs.size());
    inferred_dtypes.resize(outputs.size(), ge::DT_UNDEFINED);
}

}  // namespace opgen_sim::cann

namespace gert {

using opgen_sim::Format;
using opgen_sim::cann::Break;
namespace rules = opgen_sim::rules;

Tensor::Tensor(const opgen_sim::cann::TensorArg& argument, bool host_may_read)
    : CompileTimeTensorDesc(argument.dtype), data_(argument.data), host_may_read_(host_may_read)
{
    for (const int64_t size : argument.shape) {
        shape_.MutableOriginShape().AppendDim(size);
    }
    shape_.MutableStorageShape() = shape_.GetOriginShape();
}

const void* Tensor::GetAddr() const
{
    if (!host_may_read_) {
        Break(rules::kValueDepend, "host code asks for the data of a tensor that is on the device");
    }
    return data_;
}

size_t RuntimeAttrs::GetAttrNum() const { return node_.call.attributes.size(); }

const void* RuntimeAttrs::Find(size_t index, Kind kind, size_t bytes) const
{
    if (index >= GetAttrNum()) {
        return nullptr;
    }
    const auto& [name, value] = node_.call.attributes[index];
    const Kind actual = Kind(value.index());
    const bool is_list = actual >= Kind::kListBool;
    if (kind != actual && !(kind == Kind::kAnyList && is_list)) {
        Break(rules::kAttributeType,
              Format("attribute %zu, '%s', is %s and is read as %s", index, name.c_str(),
                     opgen_sim::cann::kKindNames[int(actual)], opgen_sim::cann::kKindNames[int(kind)]));
    }
    const int64_t* number = std::get_if<int64_t>(&value);
    if (number != nullptr && bytes < sizeof(int64_t) && (*number >> 8 * bytes) != -(*number < 0)) {
        Break(rules::kAttributeType,
              Format("attribute '%s' is %ld, and is read as %zu bytes", name.c_str(), *number, bytes));
    }
    if (const std::string* text = std::get_if<std::string>(&value)) {
        return text->c_str();
    }
    return is_list ? &node_.lists[index]
                   : std::visit([](const auto& scalar) -> const void* { return &scalar; }, value);
}

const char* ExtendedKernelContext::GetNodeType() const { return node_.call.op.c_str(); }
size_t ExtendedKernelContext::GetComputeNodeOutputNum() const { return node_.outputs.size(); }
const RuntimeAttrs* ExtendedKernelContext::GetAttrs() const { return &node_.attributes; }

size_t ExtendedKernelContext::GetComputeNodeInputNum() const
{
    return std::count_if(node_.inputs.begin(), node_.inputs.end(),
                         [](const auto& input) { return input.has_value(); });
}

const Tensor* ExtendedKernelContext::PresentInput(size_t index) const
{
    for (const auto& input : node_.inputs) {
        if (input && index-- == 0) {
            return &*input;
        }
    }
    return nullptr;
}

const Tensor* ExtendedKernelContext::DefinedInput(size_t index) const
{
    return index < node_.inputs.size() && node_.inputs[index] ? &*node_.inputs[index] : nullptr;
}

const Tensor* ExtendedKernelContext::Output(size_t index) const
{
    return index < node_.outputs.size() ? &node_.outputs[index] : nullptr;
}

Shape* InferShapeContext::GetOutputShape(size_t index)
{
    if (index >= node_.outputs.size()) {
        return nullptr;
    }
    std::optional<Shape>& shape = node_.inferred_shapes[index];
    return shape ? &*shape : &shape.emplace();
}

ge::DataType InferDataTypeContext::GetOutputDataType(size_t index) const
{
    return index < node_.outputs.size() ? node_.inferred_dtypes[index] : ge::DT_UNDEFINED;
}

ge::graphStatus InferDataTypeContext::SetOutputDataType(size_t index, ge::DataType type)
{
    if (index >= node_.outputs.size()) {
        return ge::GRAPH_FAILED;
    }
    node_.inferred_dtypes[index] = type;
    return ge::GRAPH_SUCCESS;
}

}  // namespace gert
