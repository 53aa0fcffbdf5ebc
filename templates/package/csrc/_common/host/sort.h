// Launching a stage that only sorts.
#pragma once

#include "_common/host/row_launch.h"

namespace opgen {

// The inputs are a key's digits, and the output its positions. All are contiguous, with the sorted dimension
// innermost.
std::vector<TensorPart> LaunchSort(rows::Prepare, const TorchCall& call, const rows::Domain& domain,
                                   std::vector<TensorPart> inputs, const std::vector<TensorPart>& outputs);

}  // namespace opgen
