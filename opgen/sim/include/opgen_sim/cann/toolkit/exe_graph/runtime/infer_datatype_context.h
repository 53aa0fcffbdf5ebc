#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"

namespace gert {

class InferDataTypeContext : public ExtendedKernelContext {
public:
    using ExtendedKernelContext::ExtendedKernelContext;

    ge::DataType GetInputDataType(size_t index) const { return TypeOf(PresentInput(index)); }
    ge::DataType GetOptionalInputDataType(size_t index) const { return TypeOf(DefinedInput(index)); }
    ge::DataType GetRequiredInputDataType(size_t index) const { return TypeOf(DefinedInput(index)); }
    ge::DataType GetOutputDataType(size_t index) const;
    ge::graphStatus SetOutputDataType(size_t index, ge::DataType type);

private:
    static ge::DataType TypeOf(const Tensor* tensor)
    {
        return tensor ? tensor->GetDataType() : ge::DT_UNDEFINED;
    }
};

}  // namespace gert
