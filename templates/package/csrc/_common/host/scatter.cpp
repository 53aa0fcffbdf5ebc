#include "_common/host/scatter.h"

#include <ATen/ops/empty.h>

#include <cstring>
#include <numeric>

#include "_common/host/slab_tiler.h"
#include "_common/host/task.h"
#include "_common/tiling/scatter_launch.h"

namespace opgen {
namespace {

// What the scalar unit spends on a value.
constexpr int64_t kScatteredElementCycles = 60;
constexpr int64_t kScatteredRowCycles = 200;
constexpr int64_t kAddedSlabWidth = 1024;
constexpr int64_t kNarrowestSlab = 512;
constexpr int64_t kFewestSlabValues = 32;
constexpr int kShortestWindowShift = 3;  // a block of lanes
constexpr int kShortLineShift = 7;

int FloorLog2(int64_t number) { return 63 - __builtin_clzll(static_cast<uint64_t>(number)); }

int64_t LaneBytesOf(Dtype dtype) { return std::max<int64_t>(ElementBytes(dtype), kLaneBytes); }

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

Scattered WhatIsScattered(const TensorPart& target, const TensorPart& values, StoreMode mode)
{
    Scattered what{};
    what.table = target.dtype;
    what.isNumber = values.source == Source::kNumber;
    what.values = what.isNumber ? target.dtype : values.dtype;
    const bool isLogical =
        target.dtype == Dtype::kBool && (mode == StoreMode::kAdd || mode == StoreMode::kMul);
    what.mode = !isLogical ? mode : mode == StoreMode::kAdd ? StoreMode::kMax : StoreMode::kMin;
    what.isWhole = target.start.has_value();
    what.startsAsZeros = what.isWhole && *target.start == nullptr;
    const float real = values.number.Float();
    uint32_t bits = 0;
    std::memcpy(&bits, &real, sizeof(bits));
    what.number = IsFloating(target.dtype) ? bits : values.number.Integer();
    return what;
}

// Otherwise its columns count as leads, for which all the tensors are transposed.
bool ScattersColumns(const TensorPart& lookup, const LookupShape& shape)
{
    const int64_t narrowest = NarrowestSlab(lookup);
    return shape.width >= narrowest && shape.width < kMostTableRows / 2 &&
           shape.width * shape.entries >= kFewestSlabValues &&
           lookup.rows->count * narrowest * LaneBytesOf(lookup.dtype) <= kMostSlabBytes;
}

// The strides are known.
void TileSlabs(SlabScatterTiling& tiling, const TensorPart& lookup, const LookupShape& shape, int mostCores)
{
    SlabTiling& slabs = tiling.slabs;
    const int64_t size = ElementBytes(lookup.dtype);
    const int64_t lane = LaneBytesOf(lookup.dtype);
    const int64_t rows = lookup.rows->count;
    const int64_t count = shape.leads * shape.entries * shape.width;
    const int64_t bytes = shape.leads * rows * shape.width * size;
    const int cores =
        DivideMoves(bytes + count * (size + IndexBytesOf(lookup)), bytes, count, mostCores).cores;
    // A chunk has at least one row, which must fit beside the slab.
    const int64_t laneBytes =
        IndexLaneBytes(lookup, false) + 2 * (size + ElementBytes(tiling.what.values)) + lane;
    const int64_t fitting =
        std::min(kMostSlabBytes / (rows * lane), kSlabUbBytes / (rows * lane + laneBytes));
    const int64_t cols = SlabCols(lookup, shape, fitting, cores);
    const int64_t lanes =
        std::min((kSlabUbBytes - rows * cols * lane) / laneBytes, kMostChunkWords * kLaneBytes / lane);
    slabs.slabCols = static_cast<uint16_t>(cols);
    slabs.chunkEntries =
        static_cast<uint16_t>(std::clamp<int64_t>(lanes / cols, 1, std::max(rows, shape.entries)));
    slabs.elementBytes = static_cast<uint8_t>(lane);
    slabs.cores = static_cast<uint16_t>(std::min<int64_t>(shape.leads * DivideUp(shape.width, cols), cores));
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
    const int64_t pitch = tiling.width == 1 ? 1 : tiling.slabWidth;
    if (!tiling.addsInGm) {
        // Parts that fill a window anyway cost nothing more, and even out the cores' shares.
        const int64_t windows = rows * pitch * laneBytes / kScatterWindowBytes;
        sharers = std::max(sharers, std::min(cores / std::gcd<int64_t>(cores, whole), windows));
    }
    tiling.parts = static_cast<uint32_t>(std::min(sharers, rows));
    if (tiling.addsInGm) {
        return;
    }
    // Short lines move less of the table, unless most of them are hit anyway.
    const bool isDense = int64_t{shape.batch} * shape.entries * lineLanes >= 2 * rows;
    const bool mayJoinRows = tiling.what.isWhole && tiling.tableRowStride * laneBytes <= UINT32_MAX;
    const int lineShift = mayJoinRows || (tiling.width == 1 && isDense) ? FloorLog2(lineLanes / pitch)
                          : tiling.width == 1                           ? kShortLineShift
                                                                        : 0;
    int64_t windowRows = kScatterWindowBytes / laneBytes / pitch;
    windowRows =
        tiling.what.isWhole ? windowRows : std::min(windowRows, int64_t{kScatterWindowLines} << lineShift);
    const int64_t share =
        RoundUp(DivideUp(rows, tiling.parts), tiling.width == 1 ? 1 << kShortestWindowShift : 1);
    tiling.windowShift = static_cast<uint8_t>(std::clamp(FloorLog2(2 * share - 1), 1, FloorLog2(windowRows)));
    tiling.lineShift = static_cast<uint8_t>(std::min<int>(lineShift, tiling.windowShift));
    tiling.partRows = static_cast<uint32_t>(share);
    tiling.parts = static_cast<uint32_t>(DivideUp(rows, share));
}

// From the strides and the sizes of the slabs' tiling.
ScatterTiling TileWindows(const SlabScatterTiling& given, const LookupShape& shape, int mostCores)
{
    const SlabTiling& slabs = given.slabs;
    const Scattered& what = given.what;
    ScatterTiling tiling{};
    tiling.what = what;
    tiling.width = shape.width;
    tiling.tableLeadStride = slabs.table.lead;
    tiling.tableRowStride = slabs.table.row;
    tiling.valuesLeadStride = given.values.lead;
    tiling.valuesStride = given.values.row;
    const bool isMasked = slabs.range.indexing == Indexing::kMaskedRows;
    tiling.addsInGm = what.mode == StoreMode::kAdd && shape.width > 1 && what.table == Dtype::kFloat32 &&
                      what.values == Dtype::kFloat32 && !isMasked && !what.isWhole && !what.isNumber;

    const int64_t rows = slabs.range.rows;
    const int64_t rowBytes = shape.width * ElementBytes(what.table);
    const int64_t entries = shape.leads * shape.entries;
    const int64_t bytes = (what.isWhole ? shape.leads * rows : entries) * rowBytes;
    const int64_t cycles = entries * (shape.width == 1 ? kScatteredElementCycles : kScatteredRowCycles);
    const int cores = DivideMoves(bytes + entries * rowBytes, bytes, cycles, mostCores).cores;
    const int64_t laneBytes = LaneBytesOf(what.table);
    const bool adjoin = shape.width == 1 && slabs.table.lead == rows && !isMasked &&
                        (what.isNumber || given.values.lead == shape.entries) &&
                        (slabs.indices.lead == 0 || slabs.indices.lead == shape.entries);
    const int64_t batch = std::min({kScatterWindowBytes / laneBytes / rows, kChunkEntries / shape.entries,
                                    DivideUp(shape.leads, cores)});
    tiling.indices = {shape.leads,
                      shape.entries,
                      slabs.indices.lead,
                      slabs.range,
                      static_cast<uint32_t>(adjoin ? std::max<int64_t>(batch, 1) : 1),
                      0};
    ChooseWindows(tiling, cores, laneBytes);
    const int64_t units =
        DivideUp(shape.leads, tiling.indices.batch) * DivideUp(shape.width, tiling.slabWidth) * tiling.parts;
    tiling.indices.cores = static_cast<uint32_t>(std::min<int64_t>(units, cores));
    return tiling;
}

// None unless the rows have 16 or 32 bits an element, and UB holds a core's lists.
std::optional<ListedScatterTiling> TileLists(const SlabScatterTiling& given, const LookupShape& shape,
                                             int mostCores)
{
    constexpr int64_t kShortestPieceBytes = 512;
    constexpr int64_t kUsualPieceBytes = 2048;
    const Scattered& what = given.what;
    const int64_t size = ElementBytes(what.table);
    const int64_t rows = given.slabs.range.rows;
    const int64_t rowBytes = shape.width * size;
    if (!what.isWhole || what.isNumber || what.values != what.table || (size != 2 && size != kLaneBytes) ||
        shape.leads > 1 || shape.width == 1 || shape.entries > kMostListedEntries ||
        given.slabs.table.row * size > UINT32_MAX) {
        return std::nullopt;
    }
    const int64_t bytesIn = (shape.entries + (what.startsAsZeros ? 0 : rows)) * rowBytes;
    const int64_t cycles =
        (shape.entries + rows) * DivideUp(rowBytes, kListedTileBytes) * kScatteredRowCycles;
    const int64_t cores = DivideMoves(bytesIn, rows * rowBytes, cycles, mostCores).cores;
    // Cores that share columns get even work, and those that share rows do not.
    const int64_t wanted =
        std::max(rowBytes / kUsualPieceBytes, std::min(cores / rows, rowBytes / kShortestPieceBytes));
    const int64_t fewestParts = std::min(DivideUp(cores, std::max<int64_t>(wanted, 1)), rows);
    const int64_t partRows = DivideUp(rows, fewestParts);
    const int64_t parts = DivideUp(rows, partRows);
    const int64_t sharers = std::clamp<int64_t>(rowBytes / kShortestPieceBytes, 1, cores / parts);
    const int64_t slabs = RoundUp(DivideUp(rowBytes, kListedTileBytes), sharers);
    const int64_t slabBytes = RoundUp(DivideUp(rowBytes, slabs), slabs > 1 ? kGmLineBytes / 4 : kBlockBytes);
    const int tileShift = FloorLog2(kListedTileBytes / slabBytes);
    if (DivideUp(partRows, int64_t{1} << tileShift) > kMostListedTiles) {
        return std::nullopt;
    }
    return ListedScatterTiling{shape.width,
                               given.slabs.table.row,
                               given.values.row,
                               what,
                               given.slabs.range,
                               static_cast<uint32_t>(partRows),
                               static_cast<uint16_t>(shape.entries),
                               static_cast<uint16_t>(slabBytes / size),
                               static_cast<uint16_t>(sharers),
                               static_cast<uint16_t>(parts * sharers),
                               static_cast<uint8_t>(tileShift),
                               MovesOutgrowL2(bytesIn + rows * rowBytes)};
}

}  // namespace

void ScatterInto(const TorchCall& call, const TensorPart& target, const TensorPart& given, StoreMode mode)
{
    if (target.source == Source::kNone) {
        return;
    }
    const TensorPart lookup = WithIndices(call, target);
    const int64_t rows = lookup.rows->count;
    call.Require(rows <= kMostTableRows, "a tensor that is written by index can have 2^30 rows at most");
    const LookupShape columns(call, lookup, /*byColumns=*/true);
    const bool byColumns = ScattersColumns(lookup, columns);
    const LookupShape shape(call, lookup, byColumns);
    SlabScatterTiling tiling{SlabTilingOf(lookup, shape), {}, WhatIsScattered(target, given, mode)};

    const TensorPart destination = shape.Table();
    TensorPart table = destination;
    TensorPart start = destination;
    if (tiling.what.isWhole && !tiling.what.startsAsZeros) {
        start.base = *target.start;
        start.layout.offset = 0;
    }
    if (!shape.Merged(table, rows, shape.width)) {
        table = TensorPart(at::empty(destination.layout.sizes, destination.owner.options()));
        if (!tiling.what.startsAsZeros) {
            CopyPart(call, table, start);
            tiling.what.isWhole = false;
        }
        start = table;
    }
    tiling.slabs.table = shape.Merge(table, rows, shape.width);
    TensorPart indices = shape.Indices();
    tiling.slabs.indices = shape.Merge(indices, shape.entries, byColumns ? shape.width : 1);
    TensorPart values = tiling.what.isNumber ? indices : shape.InOrder(given);
    if (!tiling.what.isNumber) {
        tiling.values = shape.Merge(values, shape.entries, shape.width);
    }

    const ScatterAddresses addresses{table.Address(), start.Address(), indices.Address(), values.Address()};
    if (byColumns) {
        TileSlabs(tiling, lookup, shape, call.Cores());
        Enqueue(call, PrepareSlabScatter(addresses, tiling));
    } else if (const auto lists = TileLists(tiling, shape, call.Cores())) {
        Enqueue(call, PrepareListedScatter(addresses, *lists));
    } else {
        Enqueue(call, PrepareScatter(addresses, TileWindows(tiling, shape, call.Cores())));
    }
    if (!table.owner.is_same(destination.owner)) {
        CopyPart(call, destination, table);
    }
}

}  // namespace opgen
