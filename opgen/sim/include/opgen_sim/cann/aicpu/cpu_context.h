#pragma once

#include <unordered_map>

#include "cpu_attr_value.h"

namespace aicpu {

// The inputs are those that the call has, so an absent optional one takes no index. What is not there is
// null.
class CpuKernelContext {
public:
    CpuKernelContext(std::string op, std::vector<Tensor> inputs, std::vector<Tensor> outputs,
                     std::map<std::string, AttrValue> attributes)
        : op_(std::move(op)),
          inputs_(std::move(inputs)),
          outputs_(std::move(outputs)),
          attributes_(std::move(attributes))
    {
    }
    CpuKernelContext(const CpuKernelContext&) = delete;

    std::string GetOpType() const { return op_; }
    uint32_t GetInputsSize() const { return inputs_.size(); }
    uint32_t GetOutputsSize() const { return outputs_.size(); }
    Tensor* Input(uint32_t index) const { return index < inputs_.size() ? &inputs_[index] : nullptr; }
    Tensor* Output(uint32_t index) const { return index < outputs_.size() ? &outputs_[index] : nullptr; }
    AttrValue* GetAttr(std::string name) const;

private:
    std::string op_;
    mutable std::vector<Tensor> inputs_;
    mutable std::vector<Tensor> outputs_;
    mutable std::map<std::string, AttrValue> attributes_;
};

}  // namespace aicpu
