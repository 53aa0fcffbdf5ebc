// More tiling data, for a result of a general row kernel whose rows go where indices say.
#pragma once

#include "_common/tiling/indexing.h"

namespace opgen::rows {

// A core looks for repeats of so many of its indices at a time.
constexpr uint32_t kMostOwnIndices = 256;

struct IndexedStore {
    int64_t count;  // of the indices, which are contiguous. None if the host has picked the row.
    int64_t firstIndex;
    int64_t indexStride;
    int64_t tableStride;
    IndexRange range;
    uint16_t chunk;  // the indices that UB holds at once
    uint8_t bucketBits;
    uint8_t number;  // of the indices, in FurtherDims
};

}  // namespace opgen::rows
