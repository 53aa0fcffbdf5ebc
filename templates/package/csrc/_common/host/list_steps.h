// The steps of an operator over lists of tensors.
#pragma once

#include "_common/host/composite.h"
#include "_common/tiling/list_tiler.h"

namespace opgen {

constexpr int kNotStacked = -1;

// A list that a loop makes. If a later step stacks it, its items are computed straight into that stack.
struct MadeList {
    int items;
    int stack = kNotStacked;
};

// Runs a part for each item, as far as the shortest list goes. Items that `kernels` can take share launches.
void ForEach(Composite& call, const Part& part, const lists::Kernels* kernels, Variables inputs,
             std::initializer_list<MadeList> outputs, bool isStrict = false);

// As torch.stack. The terms of a sum are broadcast first.
void StackItems(Composite& call, int items, int stack, bool broadcasts = false);

}  // namespace opgen
