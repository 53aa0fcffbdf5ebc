// Launching a stage that may do nothing but look whole rows up.
#pragma once

#include "_common/host/row_launch.h"
#include "_common/host/take.h"

namespace opgen {

inline std::vector<TensorPart> LaunchLookupCopy(rows::Prepare prepare, const TorchCall& call,
                                                const rows::Domain& domain, std::vector<TensorPart> inputs,
                                                const std::vector<TensorPart>& outputs)
{
    if (const std::optional<PlainCopy> copy = PlainCopyAmong(inputs, outputs);
        copy && TakeRows(call, *copy)) {
        return std::vector<TensorPart>(outputs.size());
    }
    return LaunchRows(prepare, call, domain, std::move(inputs), outputs);
}

}  // namespace opgen
