// Tiling for the kernels of matrices, in which each core takes a block of rows, some whole rows at a time.
#pragma once

#include <optional>

#include "_common/tiling/row_groups.h"
#include "_common/tiling/row_tiler.h"

namespace opgen::rows {

// What a kernel takes one of a problem's tensors to be.
enum class Access {
    kRows,       // contiguous rows, a stride apart
    kSharedRow,  // one row for all, as a weight is
    kPerRow,     // contiguous values, one for each row
    kPickedRow,  // a row of a table for each group of rows
    kGroupRow,   // the next row of a tensor for each group, and after its last the first again
    kSummedRow,  // the gradient of a shared row, to which every row adds
};

struct Use {
    int tensor;
    Access access;
};

// What a kernel can take beyond a matrix.
enum class Levels {
    kRows,
    kGroups,  // rows of two levels, as a token's heads are
    kPieces,  // parts of long rows, since it computes each element by itself
};

struct Uses {
    std::initializer_list<Use> each;
    Levels levels;
};

// A kernel for one list of dtypes.
struct Instance {
    uint32_t key;
    std::initializer_list<Dtype> dtypes;  // by use
    UbUse (*ubUse)(const RowTiling&);
};

// How a kernel computes.
enum class Computing { kOnTiles, kInRegisters, kAlsoByColumns };

struct Blocks {
    uint32_t key;
    uint32_t cores;
    RowTiling tiling;
    Groups groups;
    Sums sums;
    Cuts cuts;
};

// None unless the tensors are as the uses say, have the dtypes of an instance, and a row fits in UB.
std::optional<Blocks> SplitIntoBlocks(const Problem& problem, const Uses& uses,
                                      std::initializer_list<Instance> instances, const Work& work,
                                      Computing computing, const TilingOptions& options);

// In elements: from one of a tensor's rows to the next, from one group to the next, and within a table.
uint32_t RowStride(const Problem& problem, int tensor);
uint32_t GroupStride(const Problem& problem, int tensor);
uint32_t TableStride(const Problem& problem, int tensor);

}  // namespace opgen::rows
