#include "_common/host/take.h"

#include "_common/host/lookup_shape.h"
#include "_common/host/shared_division.h"
#include "_common/host/task.h"
#include "_common/tiling/sizes.h"
#include "_common/tiling/take_launch.h"

namespace opgen {

bool TakeRows(const TorchCall& call, const PlainCopy& copy)
{
    constexpr int64_t kRowCycles = 40;
    constexpr int64_t kMostTileBytes = 32 << 10;
    constexpr int64_t kFewestTileBytes = 2 << 10;
    const auto& [lookup, target] = copy;
    if (!lookup.rows || target.rows || lookup.rows->count == 0 || lookup.rows->count > kMostTableRows) {
        return false;
    }
    const LookupShape shape(call, lookup);
    const TensorPart indices = shape.Indices();
    const int64_t size = ElementBytes(lookup.dtype);
    const int64_t rowBytes = shape.width * size;
    if (shape.leads > 1 || rowBytes > UINT32_MAX || !shape.Merged(indices, shape.entries, 1) ||
        target.layout.strides != shape.ValuesLayout().strides) {
        return false;
    }
    const int64_t bytes = shape.entries * rowBytes;
    const Division division = DivideMoves(bytes, bytes, shape.entries * kRowCycles, call.Cores());
    const int64_t tileBytes =
        std::clamp(DivideUp(bytes, int64_t{division.cores} * std::max(division.tilesPerCore, 2)),
                   kFewestTileBytes, kMostTileBytes);
    const int64_t slabBytes =
        RoundUp(EvenPart(rowBytes, tileBytes), rowBytes > tileBytes ? kGmLineBytes : kBlockBytes);
    const int64_t parts = std::min<int64_t>(shape.entries, division.cores);
    const int64_t sharers = std::min(division.cores / parts, DivideUp(rowBytes, slabBytes));
    const TakeTiling tiling{shape.entries,
                            rowBytes,
                            lookup.rows->stride * size,
                            lookup.rows->Range(),
                            static_cast<uint16_t>(slabBytes),
                            static_cast<uint16_t>(std::max<int64_t>(tileBytes / slabBytes, 1)),
                            static_cast<uint16_t>(sharers),
                            static_cast<uint16_t>(parts * sharers)};
    Enqueue(call, PrepareTake(lookup.Address(), indices.Address(), target.Address(), tiling));
    return true;
}

}  // namespace opgen
