#include "_common/host/gather.h"

#include <ATen/ops/empty.h>

#include "_common/host/lookup_shape.h"
#include "_common/host/task.h"
#include "_common/tiling/gather_launch.h"
#include "_common/tiling/options.h"

namespace opgen {
namespace {

// Costs, as the bytes that one core loads in that time.
constexpr double kLoneElementCost = 10e3;
constexpr double kFurtherLaunchCost = 250e3;
constexpr int64_t kFewestChunkEntries = 256;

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

bool IsWorthAGather(const TensorPart& lookup, const LookupShape& shape, int cores)
{
    const int64_t size = ElementBytes(lookup.dtype);
    if (shape.width > 1 || size == 1 || lookup.rows->count * size >= kMostTableRows) {
        return false;
    }
    const double chunks = static_cast<double>(shape.leads * DivideUp(shape.entries, kChunkEntries));
    const double streamed = std::ceil(chunks / cores) * static_cast<double>(lookup.rows->count * size);
    const double alone = static_cast<double>(DivideUp(shape.leads * shape.entries, cores)) * kLoneElementCost;
    return kFurtherLaunchCost + streamed < alone;
}

TensorPart Gathered(const TorchCall& call, const TensorPart& lookup, const LookupShape& shape)
{
    const int64_t rows = lookup.rows->count;
    const int64_t size = ElementBytes(lookup.dtype);
    const int64_t mostEntries = size == sizeof(int64_t) ? kChunkEntries / 2 : kChunkEntries;
    TensorPart table = shape.Table();
    TensorPart indices = shape.Indices();
    GatherTiling tiling{};
    tiling.elementBytes = static_cast<uint32_t>(size);
    tiling.tableLeadStride = shape.Merge(table, rows, 1).strides[0];
    const int64_t batchRows = tiling.tableLeadStride == rows ? kGatherWindowBytes / size : 0;
    tiling.indices = shape.TileIndices(indices, batchRows, mostEntries, call.Cores());

    const int64_t batch = tiling.indices.batch;
    const int64_t share = std::max(DivideUp(shape.leads * shape.entries, call.Cores()), kFewestChunkEntries);
    tiling.chunkEntries = static_cast<uint32_t>(batch > 1 ? mostEntries : std::min(share, mostEntries));
    const int64_t units = DivideUp(shape.leads, batch) * DivideUp(batch * shape.entries, tiling.chunkEntries);
    tiling.indices.cores = static_cast<uint32_t>(std::min<int64_t>(units, call.Cores()));

    TensorPart values(at::empty({shape.leads * shape.entries}, lookup.owner.options()));
    values.layout = shape.ValuesLayout();
    Enqueue(call, PrepareGather(table.Address(), indices.Address(), values.base, tiling));
    return values;
}

}  // namespace

std::vector<TensorPart> LaunchWithGathers(rows::Prepare prepare, const TorchCall& call,
                                          const rows::Domain& domain, std::vector<TensorPart> inputs,
                                          const std::vector<TensorPart>& outputs)
{
    for (TensorPart& input : inputs) {
        if (input.source != Source::kMemory || !input.rows) {
            continue;
        }
        const TensorPart lookup = Distinct(input);
        if (const LookupShape shape(call, lookup); IsWorthAGather(lookup, shape, call.Cores())) {
            input = Gathered(call, lookup, shape).Expanded(input.layout.sizes);
        }
    }
    return LaunchRows(prepare, call, domain, std::move(inputs), outputs);
}

}  // namespace opgen
