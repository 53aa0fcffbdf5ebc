#include "_common/tiling/row_sorts.h"

#include "_common/host/row_shapes.h"

namespace opgen::rows {

sorts::RowTiling SortTilingOf(const Problem& problem, const Tiling& tiling)
{
    Split split{};
    split.tileRows = tiling.tileRows;
    split.tileCols = tiling.tileCols;
    split.pitchStep = tiling.pitchStep;
    const SortSizes sizes = SortSizesFor(problem, split);
    const auto narrow = [](int64_t value) { return static_cast<uint16_t>(value); };
    return {narrow(Pitch(split.tileCols, split)), narrow(problem.ranks.first),
            narrow(problem.ranks.count),          narrow(sizes.keptPitch),
            narrow(sizes.sortedLength),           narrow(sizes.batchLength)};
}

}  // namespace opgen::rows
