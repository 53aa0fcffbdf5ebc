// Choosing one of an operator's kernels for contiguous tensors.
#pragma once

#include "_common/tiling/blocks.h"
#include "_common/tiling/problem.h"

namespace opgen {

using TensorSlots = std::initializer_list<int>;

inline bool Takes(const Instance& instance, const Problem& problem, TensorSlots inputs, TensorSlots outputs)
{
    const Dtype* dtype = instance.dtypes.begin();
    const auto isNext = [&](int slot) {
        const TensorView& tensor = problem.tensors[slot];
        return tensor.address != nullptr && tensor.stride[0] == 1 && tensor.dtype == *dtype++;
    };
    const auto areNext = [&](TensorSlots slots) {
        return std::find_if_not(slots.begin(), slots.end(), isNext) == slots.end();
    };
    return problem.rank == 1 && areNext(inputs) && areNext(outputs);
}

// False unless the tensors are contiguous, and have the dtypes of an instance.
template <typename Plan>
bool TileElementwise(Plan& plan, const Problem& problem, TensorSlots inputs, TensorSlots outputs,
                     std::initializer_list<Instance> instances, const Work& work,
                     const TilingOptions& options)
{
    for (const Instance& instance : instances) {
        if (Takes(instance, problem, inputs, outputs)) {
            const int inputCount = static_cast<int>(inputs.size());
            SplitIntoBlocks(plan, instance, inputCount, problem.shape[0], problem.cores, work, options);
            return true;
        }
    }
    return false;
}

}  // namespace opgen
