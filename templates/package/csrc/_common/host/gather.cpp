#include "_common/host/gather.h"

#include <ATen/ops/empty.h>

#include "_common/host/slab_tiler.h"
#include "_common/host/take.h"
#include "_common/host/task.h"
#include "_common/tiling/gather_launch.h"

namespace opgen {
namespace {

// Costs, as the bytes that one core loads in that time.
constexpr double kLoneElementCost = 4e3;
constexpr double kFurtherLaunchCost = 250e3;
constexpr int64_t kGatherCycles = 20;  // for 64 lanes, with their indices
constexpr int64_t kFewestChunkLanes = 512;
constexpr int64_t kDoubledWindowBytes = 48 << 10;
constexpr int64_t kLongRowBytes = 256;

// With size 1 along the dimensions in which it repeats.
TensorPart Distinct(const TensorPart& lookup)
{
    TensorPart part = lookup;
    for (size_t dim = 0; dim < part.layout.sizes.size(); ++dim) {
        if (part.layout.strides[dim] == 0 && part.rows->indices.strides[dim] == 0) {
            part.layout.sizes[dim] = part.rows->indices.sizes[dim] = 1;
        }
    }
    return part;
}

// On the 950, the offsets of 16-bit elements stay below 2^17.
int64_t MostWindowBytes(const TensorPart& lookup)
{
    return ElementBytes(lookup.dtype) == 2 ? 1 << 17 : kMostSlabBytes;
}

bool IsWorthAGather(const TensorPart& lookup, const LookupShape& shape, int cores, bool savesLaunch)
{
    const int64_t size = ElementBytes(lookup.dtype);
    const int64_t bytes = lookup.rows->count * size;
    if (shape.width > 1 || size == 1 || bytes == 0 || bytes >= kMostTableRows) {
        return false;
    }
    const int64_t chunks = bytes > MostWindowBytes(lookup) ? DivideUp(shape.entries, kMostChunkWords / 2) : 1;
    const double streamed =
        static_cast<double>(DivideUp(shape.leads * chunks, cores)) * static_cast<double>(bytes);
    const double alone = static_cast<double>(DivideUp(shape.leads * shape.entries, cores)) * kLoneElementCost;
    return (savesLaunch ? 0 : kFurtherLaunchCost) + streamed < alone;
}

// Otherwise its columns count as leads, for which the table and the indices are transposed.
bool TakesColumns(const TensorPart& lookup, const LookupShape& shape)
{
    const int64_t narrowest = NarrowestSlab(lookup);
    const int64_t bytes = lookup.rows->count * std::min(narrowest, shape.width) * ElementBytes(lookup.dtype);
    const bool adjoin = lookup.rows->stride == shape.width && shape.Indices().Tensor().is_contiguous();
    return shape.width > 1 && shape.width < kMostTableRows / 2 && bytes <= MostWindowBytes(lookup) &&
           (shape.width >= narrowest || adjoin);
}

// The strides are known.
void TileGather(GatherTiling& tiling, const TensorPart& lookup, const LookupShape& shape, int mostCores)
{
    SlabTiling& slabs = tiling.slabs;
    const int64_t size = ElementBytes(lookup.dtype);
    const int64_t rows = lookup.rows->count;
    const int64_t count = shape.leads * shape.entries * shape.width;
    const int64_t tableBytes = rows * shape.width * size;
    const int64_t bytesIn = count * IndexBytesOf(lookup) + shape.leads * tableBytes;
    const Division division =
        DivideMoves(bytesIn, count * size, count * kGatherCycles / kCompareLanes, mostCores);

    const bool adjoin = slabs.table.row == shape.width && slabs.indices.row == shape.width;
    const bool isOneSlab = shape.width < NarrowestSlab(lookup) ||
                           (adjoin && shape.width <= kFewestChunkLanes && tableBytes <= kDoubledWindowBytes);
    const bool isDoubled = kDoubledWindowBytes / rows >= kLongRowBytes;
    const int64_t fitting = (isDoubled ? kDoubledWindowBytes : MostWindowBytes(lookup)) / (rows * size);
    const int64_t cols = isOneSlab ? shape.width : SlabCols(lookup, shape, fitting, division.cores);
    const int64_t slabBytes = rows * cols * size;
    const bool isStreamed = slabBytes > MostWindowBytes(lookup);

    const int64_t share =
        DivideUp(count, division.cores * (isStreamed ? 1 : std::max(division.tilesPerCore, 2)));
    const int64_t words = DivideUp(size, kLaneBytes);
    const int64_t wanted = std::min(std::max(share, kFewestChunkLanes), kMostChunkWords / words);
    const int64_t inLead = shape.entries * shape.width;
    const bool repeats = shape.leads > 1 && slabs.indices.lead == 0;
    const bool mayBatch =
        isOneSlab && slabs.table.lead * size == tableBytes && (repeats || slabs.indices.lead == inLead);
    const auto fittingLanes = [&](int64_t windows) {
        const int64_t picks = isStreamed ? 9 * words : 0;
        return std::min(wanted,
                        (kSlabUbBytes - windows) / (IndexLaneBytes(lookup, repeats) + 2 * size + picks));
    };
    const int64_t batch = std::min(
        {kDoubledWindowBytes / slabBytes, fittingLanes(2 * kDoubledWindowBytes) / inLead, shape.leads});
    slabs.batch = static_cast<uint16_t>(mayBatch ? std::max<int64_t>(batch, 1) : 1);
    tiling.windowBytes = static_cast<uint32_t>(isStreamed ? kDoubledWindowBytes : slabs.batch * slabBytes);
    tiling.windows = tiling.windowBytes <= kDoubledWindowBytes ? 2 : 1;
    const int64_t most = std::max<int64_t>(fittingLanes(tiling.windows * tiling.windowBytes) / cols, 1);
    slabs.chunkEntries =
        static_cast<uint16_t>(slabs.batch > 1 ? slabs.batch * shape.entries : EvenPart(shape.entries, most));
    slabs.slabCols = static_cast<uint16_t>(cols);
    slabs.elementBytes = static_cast<uint8_t>(size);
    const int64_t chunks = DivideUp(shape.leads, slabs.batch) * DivideUp(shape.width, cols) *
                           DivideUp(slabs.batch * shape.entries, slabs.chunkEntries);
    slabs.cores = static_cast<uint16_t>(std::min<int64_t>(chunks, division.cores));
    slabs.bypassesL2 =
        MovesOutgrowL2(bytesIn + count * size) && !isStreamed && !repeats && slabs.table.lead != 0;
}

// Straight into the target, if there is one and it has the values' order.
TensorPart Gathered(const TorchCall& call, const TensorPart& lookup, const LookupShape& shape,
                    const TensorPart* target)
{
    TensorPart table = shape.Table();
    TensorPart indices = shape.Indices();
    GatherTiling tiling{SlabTilingOf(lookup, shape), 0, 0};
    tiling.slabs.table = shape.Merge(table, lookup.rows->count, shape.width);
    tiling.slabs.indices = shape.Merge(indices, shape.entries, shape.width);
    TileGather(tiling, lookup, shape, call.Cores());

    const Strided layout = shape.ValuesLayout();
    const bool isDirect =
        target != nullptr && target->layout.sizes == layout.sizes && target->layout.strides == layout.strides;
    TensorPart values = isDirect ? *target : TensorPart(at::empty({layout.Count()}, lookup.owner.options()));
    values.layout = isDirect ? target->layout : layout;
    Enqueue(call, PrepareGather(table.Address(), indices.Address(), values.Address(), tiling));
    return values;
}

}  // namespace

std::vector<TensorPart> LaunchWithGathers(rows::Prepare prepare, const TorchCall& call,
                                          const rows::Domain& domain, std::vector<TensorPart> inputs,
                                          const std::vector<TensorPart>& outputs)
{
    const std::optional<PlainCopy> copy = PlainCopyAmong(inputs, outputs);
    const TensorPart* target = copy && !copy->target.rows ? &copy->target : nullptr;
    for (TensorPart& input : inputs) {
        if (input.source != Source::kMemory || !input.rows) {
            continue;
        }
        const TensorPart lookup = Distinct(input);
        const LookupShape plain(call, lookup);
        if (!IsWorthAGather(lookup, plain, call.Cores(), /*savesLaunch=*/target != nullptr)) {
            continue;
        }
        const LookupShape columns(call, lookup, /*byColumns=*/true);
        const TensorPart values =
            Gathered(call, lookup, TakesColumns(lookup, columns) ? columns : plain, target);
        if (target != nullptr && values.base == target->base) {
            return std::vector<TensorPart>(outputs.size());
        }
        const bool isReduced = input.isReduced;
        const bool precedesSort = input.precedesSort;
        input = values.Expanded(input.layout.sizes);
        input.isReduced = isReduced;
        input.precedesSort = precedesSort;
    }
    if (copy && TakeRows(call, *copy)) {
        return std::vector<TensorPart>(outputs.size());
    }
    return LaunchRows(prepare, call, domain, std::move(inputs), outputs);
}

}  // namespace opgen
