#include "_common/host/scatter.h"

#include <numeric>

#include "_common/host/lookup_shape.h"
#include "_common/host/task.h"
#include "_common/tiling/options.h"
#include "_common/tiling/scatter_launch.h"

namespace opgen {
namespace {

// Work that pays for a further core. The scalar unit takes single elements one by one.
constexpr int64_t kRowElementsPerCore = 4096;
constexpr int64_t kSingleElementsPerCore = 32;
constexpr int64_t kAddedSlabWidth = 1024;
constexpr int64_t kNarrowestSlab = 512;
constexpr int kShortestWindowShift = 3;  // a block of lanes
constexpr int kShortLineShift = 7;

int FloorLog2(int64_t number) { return 63 - __builtin_clzll(static_cast<uint64_t>(number)); }

// With a row that the host has picked as the only one of a table.
TensorPart WithIndices(const TorchCall& call, const TensorPart& target)
{
    TensorPart lookup = target;
    if (!lookup.rows) {
        const TensorPart zero(NumberOnDevice(call, 0, Dtype::kInt32));
        lookup.rows = {zero.base, zero.dtype, zero.layout.Expanded(target.layout.sizes),
                       0,         1,          Indexing::kRows};
        lookup.indexOwner = zero.owner;
    }
    return lookup;
}

// A slab and a window that fit UB, and with which the cores have a unit each.
void ChooseWindows(ScatterTiling& tiling, int64_t cores, int64_t laneBytes)
{
    const IndexTiling& shape = tiling.indices;
    const int64_t batches = DivideUp(shape.leads, shape.batch);
    const int64_t rows = int64_t{shape.batch} * shape.range.rows;
    const int64_t lineLanes = tiling.addsInGm ? kAddedSlabWidth : kScatterLineBytes / laneBytes;
    const int64_t wanted =
        std::max(DivideUp(tiling.width, DivideUp(cores, batches * DivideUp(rows, 2))), kNarrowestSlab);
    const int64_t slabs = DivideUp(tiling.width, std::min(wanted, lineLanes));
    tiling.slabWidth = static_cast<uint32_t>(RoundUp(DivideUp(tiling.width, slabs), kBlockBytes));
    const int64_t whole = batches * DivideUp(tiling.width, tiling.slabWidth);
    int64_t sharers = std::max<int64_t>(cores / whole, 1);
    if (!tiling.addsInGm) {
        // Parts that fill a window anyway cost nothing more, and even out the cores' shares.
        const int64_t windows =
            rows * std::min<int64_t>(tiling.slabWidth, tiling.width) * laneBytes / kScatterWindowBytes;
        sharers = std::max(sharers, std::min(cores / std::gcd<int64_t>(cores, whole), windows));
    }
    tiling.parts = static_cast<uint32_t>(std::min(sharers, rows));
    if (tiling.addsInGm) {
        return;
    }
    const int64_t windowLanes = kScatterWindowBytes / laneBytes;
    const int shareShift = FloorLog2(2 * DivideUp(rows, tiling.parts) - 1);
    int windowShift = FloorLog2(std::min<int64_t>(windowLanes / tiling.slabWidth, kScatterWindowLines));
    if (tiling.width == 1) {
        // Short lines move less of the table, unless most of them are hit anyway.
        const bool isDense = int64_t{shape.batch} * shape.entries * lineLanes >= 2 * rows;
        const int lineShift = isDense ? FloorLog2(lineLanes) : kShortLineShift;
        windowShift = FloorLog2(std::min(windowLanes, int64_t{kScatterWindowLines} << lineShift));
        windowShift = std::clamp(shareShift, kShortestWindowShift, windowShift);
        tiling.lineShift = static_cast<uint8_t>(std::min(lineShift, windowShift));
    }
    tiling.windowShift =
        static_cast<uint8_t>(tiling.width == 1 ? windowShift : std::clamp(shareShift, 1, windowShift));
    const int64_t share = RoundUp(DivideUp(rows, tiling.parts), int64_t{1} << tiling.windowShift);
    tiling.parts = static_cast<uint32_t>(DivideUp(rows, share));
}

}  // namespace

void Scatter(const TorchCall& call, const TensorPart& target, const TensorPart& given, StoreMode mode)
{
    if (target.source == Source::kNone) {
        return;
    }
    const TensorPart lookup = WithIndices(call, target);
    const int64_t rows = lookup.rows->count;
    call.Require(rows <= kMostTableRows, "a tensor that is written by index can have 2^30 rows at most");
    const LookupShape shape(call, lookup);
    const TensorPart destination = shape.Table();
    TensorPart table = destination;
    TensorPart indices = shape.Indices();
    TensorPart values = shape.InOrder(
        given.source == Source::kNumber
            ? TensorPart(NumberOnDevice(call, given.number, target.dtype)).Expanded(target.layout.sizes)
            : given);
    const Strided inTable = shape.Merge(table, rows, shape.width);
    const Strided inValues = shape.Merge(values, shape.entries, shape.width);

    ScatterTiling tiling{};
    tiling.width = shape.width;
    tiling.tableLeadStride = inTable.strides[0];
    tiling.tableRowStride = shape.width == 1 ? 1 : inTable.strides[1];
    tiling.valuesLeadStride = inValues.strides[0];
    tiling.valuesStride = shape.width == 1 ? 1 : inValues.strides[1];
    tiling.table = table.dtype;
    tiling.values = values.dtype;
    const bool isLogical =
        table.dtype == Dtype::kBool && (mode == StoreMode::kAdd || mode == StoreMode::kMul);
    tiling.mode = !isLogical ? mode : mode == StoreMode::kAdd ? StoreMode::kMax : StoreMode::kMin;
    tiling.addsInGm = mode == StoreMode::kAdd && shape.width > 1 && table.dtype == Dtype::kFloat32 &&
                      values.dtype == Dtype::kFloat32 && lookup.rows->indexing != Indexing::kMaskedRows;

    const int64_t laneBytes = std::max<int64_t>(ElementBytes(table.dtype), kLaneBytes);
    const int64_t work =
        target.layout.Count() / (shape.width == 1 ? kSingleElementsPerCore : kRowElementsPerCore);
    const int cores = static_cast<int>(std::clamp<int64_t>(work, 1, call.Cores()));
    const bool adjoin =
        shape.width == 1 && inTable.strides[0] == rows && inValues.strides[0] == shape.entries;
    tiling.indices =
        shape.TileIndices(indices, adjoin ? kScatterWindowBytes / laneBytes : 0, kChunkEntries, cores);
    ChooseWindows(tiling, cores, laneBytes);
    const int64_t units =
        DivideUp(shape.leads, tiling.indices.batch) * DivideUp(shape.width, tiling.slabWidth) * tiling.parts;
    tiling.indices.cores = static_cast<uint32_t>(std::min<int64_t>(units, cores));

    Enqueue(call, PrepareScatter(table.Address(), indices.Address(), values.Address(), tiling));
    if (!table.owner.is_same(destination.owner)) {
        CopyPart(call, destination, table);
    }
}

}  // namespace opgen
