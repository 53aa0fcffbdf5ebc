// What an ATen op needs in order to run on the CPU, at once or in a graph.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace opgen_sim::npu {

// A copy of a tensor, or of a list, with `convert` applied to each tensor.
template <typename Convert>
c10::IValue MapTensors(const c10::IValue& value, const Convert& convert) {
    if (value.isTensor() && value.toTensor().defined()) return convert(value.toTensor());
    if (!value.isList()) return value;
    c10::impl::GenericList list(value.toList().elementType());
    for (const c10::IValue& item : value.toListRef()) list.push_back(MapTensors(item, convert));
    return list;
}

// Batch norm updates its running statistics although its schema does not say so.
bool MayBeWritten(const c10::Argument& argument);

// The position of the argument that an op returns as this result, if it returns one.
std::optional<size_t> ReturnedArgument(const c10::FunctionSchema& schema, size_t result);

// The tensors on the stack are the CPU's. Its devices and generators are still the NPU's.
void CallCpuKernel(const c10::OperatorHandle& op, torch::jit::Stack& stack);

}  // namespace opgen_sim::npu
