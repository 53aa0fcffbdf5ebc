// A lookup as the kernels that gather and scatter see it. _common/tiling/indexed_layout.h has the terms.
#pragma once

#include "_common/host/row_launch.h"
#include "_common/tiling/indexed_layout.h"

namespace opgen {

class LookupShape {
public:
    LookupShape(const TorchCall& call, const TensorPart& lookup);

    // Each in its dimensions' new order, which is not yet merged.
    TensorPart Table() const;
    TensorPart Indices() const;
    TensorPart InOrder(const TensorPart& values) const;

    // As [leads, middle, width]. The part becomes a copy unless its columns, or its single elements, adjoin.
    Strided Merge(TensorPart& part, int64_t middle, int64_t cols) const;
    // Of contiguous values, in the lookup's own order.
    Strided ValuesLayout() const;

    // `indices` becomes a copy if need be. Short tables go in batches, within these limits.
    IndexTiling TileIndices(TensorPart& indices, int64_t mostRows, int64_t mostEntries, int cores) const;

    int64_t leads = 1;
    int64_t entries = 1;
    int64_t width = 1;

private:
    const TorchCall& call_;
    const TensorPart& lookup_;
    Integers leadDims_;
    Integers entryDims_;
    Integers widthDims_;
};

}  // namespace opgen
