#include "_common/tiling/general_rows.h"

#include <stdexcept>

#include "_common/host/row_costs.h"
#include "_common/host/row_operands.h"
#include "_common/host/row_shapes.h"

namespace opgen::rows {
namespace {

// Past L2, a sector that two tiles share is read twice.
constexpr float kBearableWaste = 1.1f;
// A register loop adds a column's rows up in turn, eight at a time, so more would cost digits.
constexpr int kMostRowsInALoop = 512;

// What is read once would only push the results out of L2. So would what a shared scan reads in each of
// its launches, if L2 cannot keep it from one to the next.
void ChooseBypasses(const Problem& problem, const Kernel& kernel, const Split& split, uint32_t idlePasses,
                    int64_t l2Bytes)
{
    const Space& space = problem.space;
    for (const RowUse& use : kernel.inputs) {
        const Tensor& input = problem.tensors[use.tensor];
        const unsigned passes = use.layout->passes & ~idlePasses;
        const bool isOnce = split.holdsRows || (passes & (passes - 1)) == 0;
        const bool mayPickTwice = input.indices != kNoTensor && space.rows * space.outer > input.tableRows;
        const float elements = DistinctElements(problem, input);
        const bool isLost = space.scans && split.parts > 1 && elements * input.elementBytes > l2Bytes;
        const bool sharesSectors = split.tileCols < space.cols && SectorWaste(input, split) > kBearableWaste;
        use.layout->operand.bypassesL2 =
            (isOnce || isLost) && !mayPickTwice && !sharesSectors && elements >= Lanes(space);
    }
}

// Where they are not added up in UB, every row is stored for the host to sum.
void AllocateSums(const Problem& problem, const Split& split, int64_t sums)
{
    const Space& space = problem.space;
    const bool addsUp = AddsUpSums(space, split);
    for (int at = problem.inputs; at < problem.inputs + problem.outputs; ++at) {
        Tensor& output = problem.tensors[at];
        if (!output.summed) {
            continue;
        }
        int64_t stride = std::max<int64_t>(space.cols, 1);
        output.tableRows = addsUp ? sums : space.rows * space.outer;
        problem.addresses[at] = problem.workspace.Allocate(output.tableRows * stride * kLaneBytes);
        for (int dim = 0; !addsUp && dim < space.dims; stride *= space.shape[dim++]) {
            output.stride[dim] = stride;
        }
    }
}

Tiling TilingOf(const Space& space, const Choice& choice)
{
    const Split& split = choice.split;
    Tiling tiling{};
    tiling.cols = space.cols;
    tiling.rows = space.rows;
    tiling.outer = space.outer;
    tiling.lineRows = static_cast<uint32_t>(space.lineRows);
    tiling.innerRows = static_cast<uint32_t>(space.shape[0]);
    tiling.tileRows = static_cast<uint16_t>(split.tileRows);
    tiling.tileCols = static_cast<uint16_t>(split.tileCols);
    tiling.parts = static_cast<uint16_t>(split.parts);
    tiling.pitchStep = static_cast<uint8_t>(split.pitchStep);
    tiling.rowDims = static_cast<uint8_t>(space.rowDims);
    tiling.dims = static_cast<uint8_t>(space.dims);
    tiling.reducesDown = space.reducesDown;
    tiling.reducesOuter = space.reducesOuter;
    tiling.holdsRows = split.holdsRows;
    tiling.storesTiles = split.storesTiles;
    tiling.storesReduced = split.storesReduced;
    return tiling;
}

// The states of several tiles, or of several parts, lie side by side and merge at once.
void PlaceStates(Tiling& tiling, const UbSizes& ub, const Problem& problem, const Choice& choice, int words)
{
    const int64_t partLanes = RoundUp(TileLines(problem.space, choice.split), kBlockLanes);
    tiling.abreast = static_cast<uint8_t>(ub.reducedLength / partLanes);
    if (tiling.parts > 1) {
        const int64_t fitting = ub.keptLength / (words * partLanes);
        tiling.batch =
            static_cast<uint16_t>(fitting - (fitting < tiling.parts ? fitting % tiling.abreast : 0));
        problem.addresses[problem.StatesSlot()] =
            problem.workspace.Allocate(choice.groups * tiling.parts * words * partLanes * kLaneBytes);
    }
}

bool KeepsAny(const Kernel& kernel)
{
    return std::any_of(kernel.inputs.begin(), kernel.inputs.end(), [](const RowUse& use) {
        return use.layout->operand.isLasting && use.layout->operand.source != Source::kNumber;
    });
}

// A Layout has room for a second stride, but the indices of a lookup have none.
bool NeedsFurtherDims(const Problem& problem)
{
    const auto outgrowsLayout = [](const Tensor& tensor) {
        return tensor.indices != kNoTensor || tensor.stride[1] < 0 || tensor.stride[1] > UINT32_MAX;
    };
    const Space& space = problem.space;
    return space.dims > 2 ||
           (space.dims == 2 &&
            (space.shape[0] > UINT32_MAX ||
             std::any_of(problem.tensors, problem.tensors + problem.inputs + problem.outputs,
                         outgrowsLayout)));
}

}  // namespace

Grid TileInto(Tiling& tiling, UbSizes& ub, const FurtherDimsView& further, const Problem& problem,
              const Kernel& whole, const PassKernel* inPasses, const TilingOptions& options, Sharing sharing)
{
    const auto kernelFor = [&](const Split& split) -> const Kernel& {
        return split.inPasses ? *inPasses : whole;
    };
    const UbUseOf place = [&](const Split& split) {
        return PlaceOperands(ub, problem, kernelFor(split), split, split.inPasses ? inPasses->stateWords : 0);
    };
    PassWork passes = inPasses ? inPasses->passes : PassWork{};
    passes.mostRowsDown = whole.hasLineLoops ? kMostRowsInALoop : passes.mostRowsDown;
    const Choice choice = ChooseTiles(problem, whole.work, passes, place, options, sharing);
    const Kernel& kernel = kernelFor(choice.split);

    tiling = TilingOf(problem.space, choice);
    tiling.passes = static_cast<uint8_t>(choice.split.inPasses ? passes.count : 0);
    AllocateSums(problem, choice.split, choice.cores * DivideUp(choice.groups / choice.cores, kTilesPerSum));
    place(choice.split);
    tiling.colsFirst = problem.space.reducesDown && !KeepsAny(kernel);
    ub.inBuffers = static_cast<uint8_t>(choice.buffers.in);
    ub.outBuffers = static_cast<uint8_t>(choice.buffers.out);
    if (choice.outgrowsL2) {
        ChooseBypasses(problem, kernel, choice.split, tiling.parts == 1 ? passes.totalsPasses : 0,
                       options.costs.l2Bytes);
    }
    if (choice.split.inPasses) {
        PlaceStates(tiling, ub, problem, choice, inPasses->stateWords);
    }
    std::copy_n(problem.space.shape, kMaxRank, further.shape);
    for (const auto& uses : {kernel.inputs, kernel.outputs}) {
        for (const RowUse& use : uses) {
            std::copy_n(problem.tensors[use.tensor].stride + 1, kFurtherDims,
                        further.strides + use.layout->operand.number * kFurtherDims);
        }
    }
    const int64_t lastCores = tiling.storesTiles ? choice.cores : std::min(choice.cores, choice.groups);
    return {kernel.key + NeedsFurtherDims(problem), static_cast<uint32_t>(choice.cores),
            static_cast<uint32_t>(lastCores)};
}

Iota IotaOf(const Problem& problem, int input)
{
    return {problem.tensors[input].origin, problem.tensors[input].colStride};
}

Lookup LookupOf(const Problem& problem, int input, int number, int64_t* furtherStrides)
{
    const Tensor& table = problem.tensors[input];
    if (table.indices == kNoTensor) {
        return {};
    }
    const Tensor& indices = problem.tensors[table.indices];
    std::copy_n(indices.stride + 1, kFurtherDims, furtherStrides + number * kFurtherDims);
    return {table.tableRows,
            table.tableStride,
            indices.stride[0],
            static_cast<uint8_t>(number),
            /*hasIndices=*/true,
            indices.stored == Dtype::kInt64,
            table.indexing == Indexing::kWrappedRows};
}

IndexedStore IndexedStoreOf(const Problem& problem, int output, int number, int64_t* furtherStrides)
{
    const Tensor& table = problem.tensors[output];
    if (table.indices == kNoTensor || !table.moves) {
        return {};
    }
    if (table.tableRows > kMostTableRows) {
        throw std::runtime_error("a tensor that is written by index can have 2^30 rows at most");
    }
    const Tensor& indices = problem.tensors[table.indices];
    std::copy_n(indices.stride + 1, kFurtherDims, furtherStrides + number * kFurtherDims);
    const LastWritesSizes sizes = LastWritesFor(indices.tableRows);
    return {indices.tableRows,
            indices.origin,
            indices.stride[0],
            table.tableStride,
            {static_cast<int32_t>(table.tableRows), indices.stored == Dtype::kInt64, table.indexing},
            static_cast<uint16_t>(sizes.chunk),
            static_cast<uint8_t>(sizes.bucketBits),
            static_cast<uint8_t>(number)};
}

}  // namespace opgen::rows
