// Launching a stage that may look up single elements.
#pragma once

#include "_common/host/row_launch.h"

namespace opgen {

// As LaunchRows, whose kernels copy each such element by itself. Where there are many, a gather comes first.
std::vector<TensorPart> LaunchWithGathers(rows::Prepare prepare, const TorchCall& call,
                                          const rows::Domain& domain, std::vector<TensorPart> inputs,
                                          const std::vector<TensorPart>& outputs);

}  // namespace opgen
