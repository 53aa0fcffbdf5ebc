#include "_common/tiling/whole_rows.h"

#include "_common/host/row_shapes.h"

namespace opgen::rows {
namespace {

bool FitsAWord(int64_t stride, const Tensor& tensor)
{
    return stride >= 0 && stride <= INT32_MAX / tensor.elementBytes;
}

const Tensor* FirstPicked(const Problem& problem)
{
    const Tensor* end = problem.tensors + problem.inputs;
    const Tensor* found = std::find_if<const Tensor*>(problem.tensors, end, [](const Tensor& input) {
        return input.source == Source::kMemory && input.indices != kNoTensor;
    });
    return found == end ? nullptr : found;
}

// The rows that share an index are the innermost dimension of the rows, or each has its own.
int64_t GroupRows(const Problem& problem)
{
    const Tensor* picked = FirstPicked(problem);
    return picked != nullptr && problem.tensors[picked->indices].stride[0] == 0 ? problem.space.shape[0] : 1;
}

int64_t BetweenGroups(const Problem& problem, const Tensor& tensor)
{
    return tensor.stride[GroupRows(problem) > 1];
}

bool IsMatrix(const Problem& problem)
{
    const Space& space = problem.space;
    return space.dims <= 1 + (GroupRows(problem) > 1) && space.outer == 1 && space.lineRows == 1 &&
           !space.reducesDown && space.cols > 0 && space.rows > 0;
}

// By the same indices as every other.
bool IsPicked(const Problem& problem, const Tensor& tensor)
{
    const Tensor& first = *FirstPicked(problem);
    const Tensor& own = problem.tensors[tensor.indices];
    const Tensor& indices = problem.tensors[first.indices];
    return tensor.stride[0] == 0 && tensor.stride[1] == 0 && FitsAWord(tensor.tableStride, tensor) &&
           tensor.tableRows == first.tableRows && tensor.indexing == first.indexing &&
           own.stored == indices.stored &&
           problem.addresses[tensor.indices] == problem.addresses[first.indices] &&
           std::equal(own.stride, own.stride + 2, indices.stride) && BetweenGroups(problem, own) <= INT32_MAX;
}

bool Suits(const Problem& problem, const Tensor& tensor, Access access)
{
    const Space& space = problem.space;
    const bool isPerRow = tensor.isReduced || tensor.colStride == 0 || space.cols == 1;
    if (tensor.source != Source::kMemory || (tensor.indices != kNoTensor) != (access == Access::kPickedRow) ||
        tensor.addsTo != kNoTensor || tensor.summed != (access == Access::kSummedRow) ||
        (access == Access::kPerRow ? !isPerRow : tensor.isReduced || tensor.colStride != 1)) {
        return false;
    }
    const int64_t stride = tensor.stride[0];
    switch (access) {
        case Access::kPickedRow:
            return IsPicked(problem, tensor);
        case Access::kSummedRow:
            return true;
        case Access::kRows:
            return space.rows == 1 ||
                   (stride >= space.cols && FitsAWord(stride, tensor) && FitsAWord(tensor.stride[1], tensor));
        default:
            return space.rows == 1 || (stride == (access == Access::kPerRow) && tensor.run >= space.rows);
    }
}

Groups GroupsOf(const Problem& problem, const Tensor& picked, std::initializer_list<Use> uses,
                uint32_t tileRows)
{
    const Tensor& indices = problem.tensors[picked.indices];
    const auto groupRows = static_cast<uint32_t>(GroupRows(problem));
    const bool isOneRun = std::all_of(uses.begin(), uses.end(), [&](const Use& use) {
        return use.access != Access::kRows || problem.tensors[use.tensor].run >= problem.space.rows;
    });
    return {picked.tableRows,
            static_cast<uint32_t>(BetweenGroups(problem, indices)),
            groupRows,
            isOneRun ? tileRows : groupRows,
            indices.stored == Dtype::kInt64,
            picked.indexing == Indexing::kWrappedRows};
}

// A register along such a row would be mostly empty, and each row a copy of a few bytes.
bool GoesByColumns(const Problem& problem, std::initializer_list<Use> uses)
{
    const Space& space = problem.space;
    return space.cols < kRepeatLanes / 2 && space.rows > space.cols &&
           std::all_of(uses.begin(), uses.end(), [&](const Use& use) {
               return use.access != Access::kRows || problem.tensors[use.tensor].stride[0] == space.cols;
           });
}

// The registers in a piece of a row: few enough for pieces to overlap, and with the least padding.
int64_t PieceRepeats(int64_t cols)
{
    constexpr int64_t kMost = 8;
    const int64_t all = DivideUp(cols, kRepeatLanes);
    int64_t best = std::min(all, kMost);
    for (int64_t repeats = best - 1; repeats >= kMost / 2; --repeats) {
        best = RoundUp(all, repeats) < RoundUp(all, best) ? repeats : best;
    }
    return best;
}

RowTiling RowTilingOf(const Problem& problem, const Split& split, bool hasReducedValues, Computing computing)
{
    const bool onTiles = computing == Computing::kOnTiles;
    const bool byColumns = computing == Computing::kAlsoByColumns;
    const int64_t rows = RoundUp(split.tileRows, GroupRows(problem));
    const int64_t repeats = problem.reduces ? PieceRepeats(split.tileCols) : 0;
    const int64_t pieces = problem.reduces ? DivideUp(split.tileCols, repeats * kRepeatLanes) : 1;
    const int64_t pitch = onTiles      ? Pitch(split.tileCols, split)
                          : byColumns  ? split.tileCols
                          : pieces > 1 ? pieces * repeats * kRepeatLanes
                                       : RoundUp(split.tileCols, split.pitchStep);
    const int64_t band =
        onTiles && TakesBands(pitch, rows) ? std::min(kWeightLanes / pitch, rows) * pitch : pitch;
    const ScratchBlocks scratch = ScratchFor(rows, hasReducedValues ? pitch : 0);
    RowTiling tiling{};
    tiling.totalRows = problem.space.rows;
    tiling.tileRows = static_cast<uint32_t>(rows);
    tiling.rowLength = static_cast<uint32_t>(split.tileCols);
    tiling.pitch = static_cast<uint32_t>(pitch);
    tiling.tileLength =
        static_cast<uint32_t>(RoundUp(RoundUp(rows, byColumns ? kRepeatLanes : 1) * pitch, kBankRowLanes));
    tiling.reducedLength = static_cast<uint32_t>(RoundUp(rows, kBankRowLanes));
    tiling.bandLength = static_cast<uint32_t>(band);
    tiling.sharedLength = static_cast<uint32_t>(RoundUp(band, kBankRowLanes));
    tiling.pickedLength = static_cast<uint32_t>(RoundUp(rows / GroupRows(problem) * pitch, kBankRowLanes));
    tiling.slabsLength = static_cast<uint32_t>(scratch.slabs * kBlockLanes);
    tiling.blocksLength = static_cast<uint32_t>(scratch.blocks * kBlockLanes);
    tiling.pieces = static_cast<uint8_t>(pieces);
    tiling.pieceRepeats = static_cast<uint8_t>(repeats);
    tiling.byColumns = byColumns;
    return tiling;
}

// A sum's rounding errors grow with its terms: tiles, or in registers single rows.
Sums AllocateSums(const Problem& problem, const Blocks& blocks, Computing computing)
{
    constexpr int64_t kRowsPerSum = 128;
    const RowTiling& tiling = blocks.tiling;
    const int64_t rows = computing == Computing::kOnTiles ? kTilesPerSum * tiling.tileRows
                                                          : RoundUp(kRowsPerSum, tiling.tileRows);
    const int64_t count = DivideUp(DivideUp(problem.space.rows, blocks.cores * tiling.tileRows) * tiling.tileRows, rows);
    for (int at = problem.inputs; at < problem.inputs + problem.outputs; ++at) {
        if (Tensor& output = problem.tensors[at]; output.summed) {
            output.tableRows = blocks.cores * count;
            problem.addresses[at] = problem.workspace.Allocate(output.tableRows * tiling.rowLength * kLaneBytes);
        }
    }
    return {static_cast<uint32_t>(count), static_cast<uint32_t>(rows)};
}

}  // namespace

std::optional<Blocks> SplitIntoBlocks(const Problem& problem, std::initializer_list<Use> uses,
                                      std::initializer_list<Instance> instances, const Work& work,
                                      Computing computing, const TilingOptions& options)
{
    const Space& space = problem.space;
    const auto suits = [&](const Use& use) {
        return Suits(problem, problem.tensors[use.tensor], use.access);
    };
    const auto isStoredAs = [&](const Use& use, Dtype dtype) {
        return problem.tensors[use.tensor].stored == dtype;
    };
    const Instance* instance = std::find_if(instances.begin(), instances.end(), [&](const Instance& one) {
        return std::equal(uses.begin(), uses.end(), one.dtypes.begin(), isStoredAs);
    });
    const auto has = [&](Access access) {
        return std::any_of(uses.begin(), uses.end(), [=](const Use& use) { return use.access == access; });
    };
    if (!IsMatrix(problem) || has(Access::kPickedRow) != (FirstPicked(problem) != nullptr) ||
        GroupRows(problem) > kMaxTileRows / 2 || !std::all_of(uses.begin(), uses.end(), suits) ||
        instance == instances.end()) {
        return std::nullopt;
    }

    if (computing == Computing::kAlsoByColumns && !GoesByColumns(problem, uses)) {
        computing = Computing::kInRegisters;
    }
    const bool hasReducedValues = problem.reduces || has(Access::kPerRow);
    const UbUseOf ubUse = [&](const Split& split) {
        return instance->ubUse(RowTilingOf(problem, split, hasReducedValues, computing));
    };
    const std::optional<Choice> tile = ChooseWholeRows(problem, work, ubUse, options);
    if (!tile) {
        return std::nullopt;
    }
    RowTiling tiling = RowTilingOf(problem, tile->split, hasReducedValues, computing);
    if (tiling.tileRows > kMaxTileRows) {
        return std::nullopt;
    }
    const int64_t tiles = DivideUp(space.rows, tiling.tileRows);
    const int64_t cores = std::min(tile->cores, tiles);
    tiling.blockRows = tiles / cores * tiling.tileRows;
    tiling.longerBlocks = static_cast<uint8_t>(tiles % cores);
    tiling.inBuffers = static_cast<uint8_t>(tile->buffers.in);
    tiling.outBuffers = static_cast<uint8_t>(tile->buffers.out);
    tiling.bypassesL2 = tile->outgrowsL2;
    Blocks blocks{instance->key, static_cast<uint32_t>(cores), tiling, {}, {}};
    if (has(Access::kSummedRow)) {
        blocks.sums = AllocateSums(problem, blocks, computing);
    }
    if (const Tensor* picked = FirstPicked(problem)) {
        blocks.groups = GroupsOf(problem, *picked, uses, tiling.tileRows);
    }
    return blocks;
}

uint32_t RowStride(const Problem& problem, int tensor)
{
    return static_cast<uint32_t>(problem.tensors[tensor].stride[0]);
}

uint32_t GroupStride(const Problem& problem, int tensor)
{
    return static_cast<uint32_t>(BetweenGroups(problem, problem.tensors[tensor]));
}

uint32_t TableStride(const Problem& problem, int tensor)
{
    return static_cast<uint32_t>(problem.tensors[tensor].tableStride);
}

}  // namespace opgen::rows
