// How each operand of a pointwise kernel is copied for a given tile, and where it then lies in UB.
#pragma once

#include "_common/tiling/strided_tiler.h"

namespace opgen::strided {

// Innermost first.
struct Box {
    int64_t tile[kMaxRank];
};

inline bool IsMoved(const Problem& problem, const Use& use, bool isOutput)
{
    const TensorView& view = problem.tensors[use.tensor];
    return view.address != nullptr && !IsOtherForm(use.form, view.dtype, isOutput);
}

UbAllocator PlaceOperands(UbSizes& ub, const Problem& problem, const Kernel& kernel, const Box& box);

}  // namespace opgen::strided
