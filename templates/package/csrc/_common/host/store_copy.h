// Launching a stage that may do nothing but store whole rows by index.
#pragma once

#include "_common/host/put.h"
#include "_common/host/row_launch.h"

namespace opgen {

inline std::vector<TensorPart> LaunchStoreCopy(rows::Prepare prepare, const TorchCall& call,
                                               const rows::Domain& domain, std::vector<TensorPart> inputs,
                                               const std::vector<TensorPart>& outputs)
{
    if (PutRowsByIndex(call, inputs, outputs)) {
        return std::vector<TensorPart>(outputs.size());
    }
    return LaunchRows(prepare, call, domain, std::move(inputs), outputs);
}

}  // namespace opgen
