#include "_common/host/put.h"

#include "_common/host/lookup_shape.h"
#include "_common/host/shared_division.h"
#include "_common/host/task.h"
#include "_common/tiling/put_launch.h"
#include "_common/tiling/sizes.h"

namespace opgen {

bool PutRowsByIndex(const TorchCall& call, const std::vector<TensorPart>& inputs,
                    const std::vector<TensorPart>& outputs)
{
    constexpr int64_t kEntryCycles = 150;
    PutAddresses addresses{};
    PutTiling tiling{};
    int used = 0;
    int64_t longest = 0;
    for (const TensorPart& target : outputs) {
        if (target.source == Source::kNone) {
            continue;
        }
        if (used == kPutTables || !target.copyOf || !target.rows ||
            target.rows->indexing == Indexing::kFirstRows) {
            return false;
        }
        const TensorPart& source = inputs[*target.copyOf];
        if (source.source != Source::kMemory || source.rows || source.dtype != target.dtype) {
            return false;
        }
        const LookupShape shape(call, target);
        const TensorPart indices = shape.Indices();
        const TensorPart values = shape.InOrder(source);
        const std::optional<SlabStrides> inValues = shape.Merged(values, shape.entries, shape.width);
        const IndexRange range = target.rows->Range();
        const int64_t size = ElementBytes(target.dtype);
        const int64_t tableStride = range.rows == 1 ? shape.width : target.rows->stride;
        const auto isStride = [&](int64_t stride) {
            return stride >= shape.width && stride * size <= UINT32_MAX;
        };
        const bool isAlike =
            used == 0 || (indices.Address() == addresses.indices && shape.entries == tiling.entries &&
                          range.rows == tiling.range.rows && range.indexing == tiling.range.indexing);
        if (shape.leads > 1 || shape.entries > INT32_MAX || shape.width * size > kPutTileBytes ||
            range.rows <= 0 || target.rows->count > kMostTableRows ||
            !shape.Merged(indices, shape.entries, 1) || !inValues || !isStride(inValues->row) ||
            !isStride(tableStride) || !isAlike) {
            return false;
        }
        addresses.tables[used] = target.Address();
        addresses.values[used] = values.Address();
        addresses.indices = indices.Address();
        tiling.entries = static_cast<uint32_t>(shape.entries);
        tiling.range = range;
        tiling.rows[used++] = {static_cast<uint32_t>(tableStride * size),
                               static_cast<uint32_t>(inValues->row * size),
                               static_cast<uint32_t>(shape.width * size)};
        longest = std::max(longest, RoundUp(shape.width * size, kBlockBytes));
    }
    const int64_t entries = tiling.entries;
    const int64_t bytes = entries * (tiling.rows[0].length + tiling.rows[1].length);
    const int64_t share =
        DivideUp(entries, DivideMoves(bytes, bytes, entries * kEntryCycles, call.Cores()).cores);
    tiling.coreEntries = static_cast<uint32_t>(share);
    tiling.tileEntries = static_cast<uint16_t>(kPutTileBytes / longest);
    tiling.cores = static_cast<uint16_t>(DivideUp(entries, share));
    Enqueue(call, PreparePut(addresses, tiling));
    return true;
}

}  // namespace opgen
