// ATen ops and copies during a capture. A graph keeps their tensors' addresses, and not the tensors.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <vector>

namespace opgen_sim::npu {

// Pushes the results, which have their shapes and no values yet.
void CaptureOp(const c10::OperatorHandle& op, const std::vector<c10::IValue>& arguments,
               torch::jit::Stack& results);

void CaptureCopy(const at::Tensor& source, const at::Tensor& destination, bool non_blocking);

}  // namespace opgen_sim::npu
