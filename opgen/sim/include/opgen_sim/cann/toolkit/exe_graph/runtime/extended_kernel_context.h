#pragma once

#include "exe_graph/runtime/runtime_attrs.h"
#include "exe_graph/runtime/tensor.h"

namespace gert {

// A plain index counts the inputs that this call has, so it skips absent optional ones. The Optional and
// Required forms count the definition's. Both give null for a tensor that is not there.
class ExtendedKernelContext {
public:
    explicit ExtendedKernelContext(opgen_sim::cann::Node& node) : node_(node) {}
    ExtendedKernelContext(const ExtendedKernelContext&) = delete;

    const char* GetNodeType() const;
    const char* GetNodeName() const { return GetNodeType(); }
    size_t GetComputeNodeInputNum() const;
    size_t GetComputeNodeOutputNum() const;
    const RuntimeAttrs* GetAttrs() const;

    // In CANN these belong to another object.
    const ExtendedKernelContext* GetComputeNodeInfo() const { return this; }
    size_t GetInputsNum() const { return GetComputeNodeInputNum(); }
    size_t GetOutputsNum() const { return GetComputeNodeOutputNum(); }

    const CompileTimeTensorDesc* GetInputDesc(size_t index) const { return PresentInput(index); }
    const CompileTimeTensorDesc* GetOptionalInputDesc(size_t index) const { return DefinedInput(index); }
    const CompileTimeTensorDesc* GetRequiredInputDesc(size_t index) const { return DefinedInput(index); }
    const CompileTimeTensorDesc* GetOutputDesc(size_t index) const { return Output(index); }

protected:
    const Tensor* PresentInput(size_t index) const;
    const Tensor* DefinedInput(size_t index) const;
    const Tensor* Output(size_t index) const;

    opgen_sim::cann::Node& node_;
};

}  // namespace gert
