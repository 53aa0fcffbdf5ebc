// The tiling data of a pointwise kernel for any strides. A tile is a box, which lies densely in UB.
#pragma once

#include "_common/tiling/operand.h"

namespace opgen::strided {

constexpr int kFirstDims = 2;
constexpr int kFurtherDims = kMaxRank - kFirstDims;

template <int kOperands>
using Further = FurtherDims<kOperands * kFurtherDims>;

// Each core takes one run of units. With one dimension a unit is `unitElems` elements, and else it is a tile.
struct Tiling {
    int64_t shape[kFirstDims];
    int64_t unitsPerCore;
    uint16_t tile[kMaxRank];
    uint16_t unitElems;
    uint8_t coresWithOneMore;
    uint8_t rank;
};

struct Layout {
    union {
        int64_t stride[kFirstDims];  // in elements
        int64_t bits;                // of a number
    };
    Operand operand;
    uint16_t table;  // in the staging buffer: Gather's offsets
    // The dimensions along which it varies within a tile, by rising stride. The first `runDims` of them are
    // one contiguous run.
    uint8_t order[kMaxRank];
    uint8_t dims;
    uint8_t runDims;
    bool stridesRuns : 1;  // one copy can take all runs along the next dimension
    bool isGathered : 1;   // copies bring each element once, and not in the order of the tile
    bool isColumn : 1;     // one value for each long row of the tile, which needs no Gather
};

}  // namespace opgen::strided
