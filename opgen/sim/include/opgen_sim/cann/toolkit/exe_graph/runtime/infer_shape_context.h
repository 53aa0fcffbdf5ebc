#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"

namespace gert {

class InferShapeContext : public ExtendedKernelContext {
public:
    using ExtendedKernelContext::ExtendedKernelContext;

    const Tensor* GetInputTensor(size_t index) const { return PresentInput(index); }
    const Tensor* GetOptionalInputTensor(size_t index) const { return DefinedInput(index); }
    const Tensor* GetRequiredInputTensor(size_t index) const { return DefinedInput(index); }
    const Shape* GetInputShape(size_t index) const { return ShapeOf(PresentInput(index)); }
    const Shape* GetOptionalInputShape(size_t index) const { return ShapeOf(DefinedInput(index)); }
    const Shape* GetRequiredInputShape(size_t index) const { return ShapeOf(DefinedInput(index)); }
    Shape* GetOutputShape(size_t index);

private:
    static const Shape* ShapeOf(const Tensor* tensor) { return tensor ? &tensor->GetOriginShape() : nullptr; }
};

}  // namespace gert
