// Tiling a copy between two strided layouts.
#pragma once

#include <vector>

#include "_common/tiling/copy_layout.h"

namespace opgen {

struct CopiedDim {
    int64_t size;
    int64_t stride[2];  // in bytes, by side
};

// With as few dimensions as will do, in the order of the target. An element is then 1, 2 or 4 bytes.
struct CopyShape {
    CopyShape(std::vector<CopiedDim> given, int64_t givenBytes);

    // The bytes that are contiguous on both sides.
    int64_t SharedRun() const;

    std::vector<CopiedDim> dims;
    int64_t elementBytes;
};

// Of at most kCopyRank dimensions.
CopyTiling TileCopy(const CopyShape& shape, int cores);

}  // namespace opgen
