// A lookup as the kernels that gather and scatter see it. _common/tiling/indexed_layout.h and slab_layout.h
// have the terms.
#pragma once

#include "_common/host/row_launch.h"
#include "_common/tiling/slab_layout.h"

namespace opgen {

class LookupShape {
public:
    // The width is what one index picks or, `byColumns`, the columns that have indices of their own.
    LookupShape(const TorchCall& call, const TensorPart& lookup, bool byColumns = false);

    // Each in its dimensions' new order, which is not yet merged.
    TensorPart Table() const;
    TensorPart Indices() const;
    TensorPart InOrder(const TensorPart& values) const;

    // As [leads, middle, cols]. None unless its columns, or its single elements, adjoin, and its rows lie
    // apart.
    std::optional<SlabStrides> Merged(const TensorPart& part, int64_t middle, int64_t cols) const;
    // The part becomes a copy if need be.
    SlabStrides Merge(TensorPart& part, int64_t middle, int64_t cols) const;
    // Of contiguous values, in the lookup's own order.
    Strided ValuesLayout() const;

    int64_t leads = 1;
    int64_t entries = 1;
    int64_t width = 1;

private:
    const TorchCall& call_;
    const TensorPart& lookup_;
    const bool byColumns_;
    Integers leadDims_;
    Integers entryDims_;
    Integers widthDims_;
};

}  // namespace opgen
