// Choosing the slabs and the chunks of a gather or a scatter of single elements.
#pragma once

#include "_common/host/lookup_shape.h"
#include "_common/host/shared_division.h"
#include "_common/tiling/sizes.h"

namespace opgen {

constexpr int64_t kSlabUbBytes = 178 << 10;  // less what buffers are rounded up by
constexpr int64_t kMostSlabBytes = 132 << 10;
constexpr int64_t kMostSlabCols = 1024;
constexpr int64_t kMostChunkWords = 4096;

inline int64_t IndexBytesOf(const TensorPart& lookup) { return ElementBytes(lookup.rows->dtype); }

// So that a row of each tensor is whole blocks.
inline int64_t NarrowestSlab(const TensorPart& lookup)
{
    return kBlockBytes / std::min<int64_t>(ElementBytes(lookup.dtype), IndexBytesOf(lookup));
}

// As wide as fits, but for narrower ones that give each core its own, as long as they have whole sectors.
inline int64_t SlabCols(const TensorPart& lookup, const LookupShape& shape, int64_t fitting, int64_t cores)
{
    constexpr int64_t kSectorBytes = 128;
    const int64_t sector = kSectorBytes / ElementBytes(lookup.dtype);
    const int64_t most = std::min({fitting, kMostSlabCols, shape.width});
    const int64_t step = most >= sector ? sector : NarrowestSlab(lookup);
    const int64_t widest = most - most % step;
    const int64_t slabs = RoundUp(shape.leads * DivideUp(shape.width, widest), cores) / shape.leads;
    return std::min(RoundUp(DivideUp(shape.width, slabs), step), widest);
}

// What the indices take in UB for each element of a chunk.
inline int64_t IndexLaneBytes(const TensorPart& lookup, bool isSpread)
{
    const int64_t words = DivideUp(ElementBytes(lookup.dtype), kLaneBytes);
    return 2 * IndexBytesOf(lookup) + (isSpread || words > 1 ? 5 : 4) * words * kLaneBytes;
}

inline SlabTiling SlabTilingOf(const TensorPart& lookup, const LookupShape& shape)
{
    SlabTiling tiling{};
    tiling.leads = shape.leads;
    tiling.entries = shape.entries;
    tiling.cols = static_cast<uint32_t>(shape.width);
    tiling.range = lookup.rows->Range();
    tiling.batch = 1;
    return tiling;
}

}  // namespace opgen
