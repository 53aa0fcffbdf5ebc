// The values of an input that the operator depends on. Both calls fail unless it holds 32 or 64-bit integers.
#pragma once

#include "exe_graph/runtime/infer_shape_context.h"
#include "exe_graph/runtime/tiling_context.h"
#include "op_common/log/log.h"

namespace opgen_sim::cann {
bool ReadIntegers(const gert::Tensor* tensor, std::vector<int64_t>& values);
}

namespace Ops::Base {

using namespace ge;

template <typename Context, typename T>
bool GetConstInt(const Context* context, int64_t input, T& first)
{
    std::vector<int64_t> values;
    if (!opgen_sim::cann::ReadIntegers(context->GetInputTensor(input), values) || values.empty()) {
        return false;
    }
    first = static_cast<T>(values[0]);
    return true;
}

template <typename Context>
bool GetConstIntToShape(const Context* context, int64_t input, gert::Shape& shape)
{
    std::vector<int64_t> values;
    if (!opgen_sim::cann::ReadIntegers(context->GetInputTensor(input), values)) {
        return false;
    }
    shape.SetScalar();
    for (const int64_t size : values) {
        shape.AppendDim(size);
    }
    return true;
}

}  // namespace Ops::Base
