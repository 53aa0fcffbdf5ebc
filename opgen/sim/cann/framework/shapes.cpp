// gert::Shape, element types, and the shape helpers of Ops::Base.
#include <algorithm>

#include "faults.h"
#include "graph/utils/type_utils.h"
#include "op_common/log/log.h"
#include "op_common/op_host/infershape_broadcast_util.h"
#include "op_common/op_host/infershape_elewise_util.h"
#include "op_common/op_host/infershape_reduce_util.h"
#include "op_common/op_host/util/const_util.h"
#include "op_common/op_host/util/shape_util.h"

namespace ge {

int GetSizeByDataType(DataType type)
{
#define SIZE_OF(name, number, bytes) type == name ? bytes:
    return OPGEN_SIM_GE_DTYPES(SIZE_OF)(-1);
#undef SIZE_OF
}

int64_t GetSizeInBytes(int64_t elements, DataType type)
{
    const int size = GetSizeByDataType(type);
    return size < 0 || elements < 0 ? -1 : size > 1000 ? (elements * (size - 1000) + 7) / 8 : elements * size;
}

std::string TypeUtils::DataTypeToSerialString(DataType type)
{
#define NAME_OF(name, number, bytes) type == name ? #name:
    return OPGEN_SIM_GE_DTYPES(NAME_OF) "UNDEFINED";
#undef NAME_OF
}

std::string TypeUtils::FormatToSerialString(Format format)
{
    const char* const names[] = {"NCHW", "NHWC", "ND", "NC1HWC0", "FRACTAL_Z"};
    return format <= FORMAT_FRACTAL_Z    ? names[format]
           : format == FORMAT_HWCN       ? "HWCN"
           : format == FORMAT_NDHWC      ? "NDHWC"
           : format == FORMAT_FRACTAL_NZ ? "FRACTAL_NZ"
           : format == FORMAT_NCDHW      ? "NCDHW"
           : format == FORMAT_NCL        ? "NCL"
                                         : "RESERVED";
}

bool TypeUtils::GetDataTypeLength(DataType type, uint32_t& bytes)
{
    bytes = std::max(GetSizeByDataType(type), 0);
    return bytes != 0;
}

}  // namespace ge

namespace gert {
namespace {

void CheckRankFits(size_t rank)
{
    if (rank > Shape::kMaxDimNum) {
        opgen_sim::cann::Break(
            opgen_sim::rules::kShapeIndex,
            opgen_sim::Format("a shape has %zu dimensions at most, not %zu", Shape::kMaxDimNum, rank));
    }
}

}  // namespace

Shape::Shape() { std::fill_n(dims_, kMaxDimNum, kInvalidDimValue); }

Shape::Shape(const std::initializer_list<int64_t>& dims) : Shape()
{
    for (const int64_t size : dims) {
        AppendDim(size);
    }
}

const int64_t& Shape::operator[](size_t index) const
{
    if (index >= rank_) {
        opgen_sim::cann::Break(opgen_sim::rules::kShapeIndex,
                               opgen_sim::Format("the shape %s has no dimension %zd",
                                                 Ops::Base::ToString(*this).c_str(), index));
    }
    return dims_[index];
}

int64_t& Shape::operator[](size_t index)
{
    return const_cast<int64_t&>(static_cast<const Shape&>(*this)[index]);
}

int64_t Shape::GetShapeSize() const
{
    int64_t size = 1;
    for (size_t i = 0; i < rank_; ++i) {
        if (__builtin_mul_overflow(size, dims_[i], &size)) {
            return kInvalidDimValue;
        }
    }
    return size;
}

void Shape::SetDimNum(size_t rank)
{
    CheckRankFits(rank);
    rank_ = rank;
}

void Shape::SetDim(size_t index, int64_t size)
{
    CheckRankFits(std::max(index, index + 1));
    dims_[index] = size;
}

Shape& Shape::AppendDim(int64_t size)
{
    SetDimNum(rank_ + 1);
    dims_[rank_ - 1] = size;
    return *this;
}

bool Shape::operator==(const Shape& other) const
{
    return std::equal(dims_, dims_ + rank_, other.dims_, other.dims_ + other.rank_);
}

}  // namespace gert

namespace Ops::Base {

std::string ToString(ge::DataType type) { return ge::TypeUtils::DataTypeToSerialString(type); }
std::string ToString(ge::Format format) { return ge::TypeUtils::FormatToSerialString(format); }

std::string ToString(const gert::Shape& shape)
{
    std::string text;
    for (size_t i = 0; i < shape.GetDimNum(); ++i) {
        text += (i ? ", " : "") +
                (shape[i] == gert::Shape::kInvalidDimValue ? "unset" : std::to_string(shape[i]));
    }
    return "[" + text + "]";
}

bool IsUnknownRank(const gert::Shape& shape) { return shape == gert::Shape{ge::UNKNOWN_DIM_NUM}; }
void SetUnknownRank(gert::Shape& shape) { shape = {ge::UNKNOWN_DIM_NUM}; }

bool IsUnknownShape(const gert::Shape& shape)
{
    return !shape.IsScalar() && std::count(&shape[0], &shape[0] + shape.GetDimNum(), ge::UNKNOWN_DIM) > 0;
}

void SetUnknownShape(int64_t rank, gert::Shape& shape)
{
    for (shape.SetScalar(); int64_t(shape.GetDimNum()) < rank;) {
        shape.AppendDim(ge::UNKNOWN_DIM);
    }
}

bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result)
{
    std::vector<int64_t> last_first;
    for (const gert::Shape* shape : shapes) {
        const size_t rank = shape->GetDimNum();
        last_first.resize(std::max(last_first.size(), rank), 1);
        for (size_t i = 0; i < rank; ++i) {
            const int64_t size = shape->GetDim(rank - 1 - i);
            OP_CHECK_IF(
                size != 1 && last_first[i] != 1 && size != last_first[i],
                OP_LOGE("", "%s does not broadcast with the shapes before it", ToString(*shape).c_str()),
                return false);
            last_first[i] = size == 1 ? last_first[i] : size;
        }
    }
    result->SetScalar();
    std::for_each(last_first.rbegin(), last_first.rend(), [&](int64_t size) { result->AppendDim(size); });
    return !shapes.empty();
}

bool BroadcastShape(const gert::Shape* first, const gert::Shape* second, gert::Shape* result)
{
    return BroadcastShape({first, second}, result);
}

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs)
{
    std::vector<const gert::Shape*> shapes;
    for (size_t i = 0; i < inputs; ++i) {
        OP_CHECK_NULL_WITH_CONTEXT(context, context->GetInputShape(i));
        shapes.push_back(context->GetInputShape(i));
    }
    OP_CHECK_NULL_WITH_CONTEXT(context, context->GetOutputShape(0));
    return BroadcastShape(shapes, context->GetOutputShape(0)) ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context)
{
    return InferShape4Broadcast(context, 2);
}
ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context)
{
    return InferShape4Broadcast(context, 1);
}

ge::graphStatus ReduceShape(const gert::Shape& shape, const std::vector<int64_t>& axes, bool keeps_dims,
                            gert::Shape& result)
{
    const int64_t rank = shape.GetDimNum(), limit = std::max<int64_t>(rank, 1);
    std::vector<bool> is_reduced(limit);
    for (const int64_t axis : axes) {
        OP_CHECK_IF(axis < -limit || axis >= limit,
                    OP_LOGE("", "%s has no axis %ld", ToString(shape).c_str(), axis),
                    return ge::GRAPH_FAILED);
        is_reduced[(axis + limit) % limit] = true;
    }
    gert::Shape reduced;
    for (int64_t dim = 0; dim < rank; ++dim) {
        if (keeps_dims || !is_reduced[dim]) {
            reduced.AppendDim(is_reduced[dim] ? 1 : shape[dim]);
        }
    }
    result = reduced;
    return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context)
{
    OP_CHECK_NULL_WITH_CONTEXT(context, context->GetInputShape(0));
    OP_CHECK_NULL_WITH_CONTEXT(context, context->GetOutputShape(0));
    std::vector<int64_t> axes;
    OP_CHECK_IF(!opgen_sim::cann::ReadIntegers(context->GetInputTensor(1), axes),
                OP_LOGE(context, "InferShape4Reduce takes its axes from a second input of integers"),
                return ge::GRAPH_FAILED);
    const bool* keeps_dims = context->GetAttrs()->GetBool(0);
    OP_CHECK_NULL_WITH_CONTEXT(context, keeps_dims);
    return ReduceShape(*context->GetInputShape(0), axes, *keeps_dims, *context->GetOutputShape(0));
}

}  // namespace Ops::Base
