#include "_common/tiling/whole_rows.h"

#include "_common/host/row_costs.h"
#include "_common/host/row_map.h"

namespace opgen::rows {
namespace {

// With whole rows of banks in each buffer, those that follow it stay on their side.
constexpr int64_t kBankRowLanes = kBankRowBytes / kLaneBytes;

bool IsMatrix(const Space& space)
{
    return space.dims <= 1 && space.outer == 1 && !space.reducesDown && space.cols > 0 && space.rows > 0;
}

bool Suits(const Space& space, const Tensor& tensor, Access access)
{
    if (tensor.source != Source::kMemory || tensor.indices != kNoTensor || tensor.addsTo != kNoTensor ||
        tensor.summed || tensor.narrow != (access == Access::kPerRow) ||
        (!tensor.narrow && tensor.colStride != 1)) {
        return false;
    }
    const int64_t stride = tensor.stride[0];
    const bool isApart = stride >= space.cols && stride <= INT32_MAX / tensor.elementBytes;
    return space.rows == 1 || (access == Access::kRows ? isApart : stride == (access == Access::kPerRow));
}

RowTiling TilingOf(const Space& space, const Split& split, bool hasReducedValues)
{
    const int64_t rows = split.tileRows;
    const int64_t pitch = Pitch(split.tileCols, split);
    const int64_t band = TakesBands(pitch, rows) ? std::min(kWeightLanes / pitch, rows) * pitch : pitch;
    const ScratchBlocks scratch = ScratchFor(rows, hasReducedValues ? pitch : 0);
    RowTiling tiling{space.rows};
    tiling.tileRows = static_cast<uint32_t>(rows);
    tiling.rowLength = static_cast<uint32_t>(split.tileCols);
    tiling.pitch = static_cast<uint32_t>(pitch);
    tiling.tileLength = static_cast<uint32_t>(RoundUp(rows * pitch, kBankRowLanes));
    tiling.reducedLength = static_cast<uint32_t>(RoundUp(rows, kBankRowLanes));
    tiling.bandLength = static_cast<uint32_t>(band);
    tiling.sharedLength = static_cast<uint32_t>(RoundUp(band, kBankRowLanes));
    tiling.slabsLength = static_cast<uint32_t>(scratch.slabs * kBlockLanes);
    tiling.blocksLength = static_cast<uint32_t>(scratch.blocks * kBlockLanes);
    return tiling;
}

}  // namespace

std::optional<Blocks> SplitIntoBlocks(const Problem& problem, std::initializer_list<Use> uses,
                                      std::initializer_list<Instance> instances, const Work& work,
                                      const TilingOptions& options)
{
    const Space& space = problem.space;
    const auto suits = [&](const Use& use) { return Suits(space, problem.tensors[use.tensor], use.access); };
    const auto isStoredAs = [&](const Use& use, Dtype dtype) { return problem.tensors[use.tensor].stored == dtype; };
    const Instance* instance = std::find_if(instances.begin(), instances.end(), [&](const Instance& one) {
        return std::equal(uses.begin(), uses.end(), one.dtypes.begin(), isStoredAs);
    });
    if (!IsMatrix(space) || !std::all_of(uses.begin(), uses.end(), suits) || instance == instances.end()) {
        return std::nullopt;
    }

    const bool hasReducedValues =
        problem.reduces ||
        std::any_of(uses.begin(), uses.end(), [](const Use& use) { return use.access == Access::kPerRow; });
    const auto ubUse = [&](const Split& split) { return instance->ubUse(TilingOf(space, split, hasReducedValues)); };
    const std::optional<WholeRows> tile = ChooseWholeRows(problem, work, ubUse, options);
    if (!tile) {
        return std::nullopt;
    }
    RowTiling tiling = TilingOf(space, tile->split, hasReducedValues);
    const int64_t tiles = CeilDiv(space.rows, tiling.tileRows);
    tiling.blockRows = tiles / tile->cores * tiling.tileRows;
    tiling.longerBlocks = static_cast<uint8_t>(tiles % tile->cores);
    tiling.inBuffers = static_cast<uint8_t>(tile->buffers.in);
    tiling.outBuffers = static_cast<uint8_t>(tile->buffers.out);
    tiling.bypassesL2 = OutgrowsL2(options.costs, DemandOf(problem, work));
    return Blocks{instance->key, static_cast<uint32_t>(tile->cores), tiling};
}

}  // namespace opgen::rows
