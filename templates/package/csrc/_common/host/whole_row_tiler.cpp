#include "_common/host/whole_row_tiler.h"

#include <utility>

#include "_common/host/row_costs.h"
#include "_common/host/row_shapes.h"
#include "_common/tiling/blocks.h"

namespace opgen::rows {
namespace {

constexpr int64_t kMostLanes = UINT16_MAX / kBankRowLanes * kBankRowLanes;
constexpr int64_t kLongestBlock = INT32_MAX >> kFractionBits;
constexpr int64_t kLineLanes = kGmLineBytes / 2;  // whole lines of GM in 16 bits or more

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

class MatrixTiler {
public:
    MatrixTiler(const Problem& problem, const Matrix& matrix, const Instance& instance, const Work& work,
                const TilingOptions& options)
        : problem_(problem),
          matrix_(matrix),
          instance_(instance),
          options_(options),
          cols_(problem.space.cols),
          groups_(matrix.rows / matrix.groupRows),
          demand_(DemandOf(problem, work))
    {
        if (matrix.computing == Computing::kInRegisters && problem.reduces) {
            repeats_ = PieceRepeats(cols_);
            pieces_ = DivideUp(cols_, repeats_ * kRepeatLanes);
        }
        const bool padsToRepeats = matrix.computing == Computing::kOnTiles && cols_ > kLongRow;
        pitch_ = ByColumns()   ? cols_
                 : pieces_ > 1 ? pieces_ * repeats_ * kRepeatLanes
                               : RoundUp(cols_, padsToRepeats ? kRepeatLanes : PitchStep(problem));
        demand_.cycles *= static_cast<float>(pitch_) / static_cast<float>(cols_);
    }

    std::optional<Blocks> Run()
    {
        const Division division = Divide(groups_);
        const int64_t even = DivideUp(groups_, division.cores);
        if (even > kLongestBlock) {
            return std::nullopt;
        }
        const int64_t cores = IsSteered() ? division.cores : DivideUp(groups_, even);
        RowTiling blocks{};
        ShareOut(blocks, groups_, cores);
        const int64_t blockGroups = LongestBlock(blocks);
        const int64_t share = DivideUp(blockGroups, IsTileGiven() ? 1 : division.tilesPerCore);
        const int64_t wanted = std::min(MostGroups(), share);
        const Tile tile = wanted > 0 ? QuickestTile(wanted, blockGroups, cores) : Tile{0, {}, HUGE_VALF};
        if (!problem_.reduces && tile.groups <= 1) {
            const bool cuts = matrix_.mayCutRows && !IsTileGiven();
            const Division free = Divide(DivideUp(matrix_.rows * cols_, kLineLanes));
            const int tiles = std::max(free.tilesPerCore, static_cast<int>(2 * groups_ / free.cores));
            // The general kernel has far more code to fetch.
            const float handicap = (cuts ? 0.1f : 2) * FetchTime(options_.costs, kUsualKernelKib, free.cores);
            if (EstimatedTime(options_.costs, demand_, {free.cores, tiles}) + handicap < tile.time) {
                return cuts ? InPieces(free) : std::nullopt;
            }
        }
        return tile.groups > 0 ? std::optional(BlocksOf(tile, groups_, cores)) : std::nullopt;
    }

private:
    struct Tile {
        int64_t groups;
        Buffers buffers;
        float time;
    };

    bool ByColumns() const { return matrix_.computing == Computing::kAlsoByColumns; }
    bool IsSteered() const { return options_.minElemsPerCore != kByEstimate; }
    bool IsTileGiven() const { return options_.tileElems != kNoLimit; }

    // Among at most so many cores.
    Division Divide(int64_t parts) const
    {
        const int64_t asked = IsSteered() ? matrix_.rows * cols_ / options_.minElemsPerCore : parts;
        const int most = static_cast<int>(std::clamp<int64_t>(
            std::min(asked, parts), 1, std::min<int64_t>(problem_.cores, options_.maxCores)));
        return QuickestDivision(options_.costs, demand_, IsSteered() ? most : 1, most, kMostTilesForOverlap);
    }

    // No block is empty, and the last one ends with the last group.
    void ShareOut(RowTiling& tiling, int64_t groups, int64_t cores) const
    {
        constexpr int64_t kOne = 1 << kFractionBits;
        const int64_t taper =
            IsSteered() ? 0 : TaperOfBlocks(options_.costs, demand_, groups * kOne, cores, kOne);
        tiling.blockLength = static_cast<uint32_t>(DivideUp(groups * kOne, cores) + taper * cores);
        tiling.taper = static_cast<uint16_t>(taper);
    }

    // If UB were endless.
    int64_t MostGroups() const
    {
        const int64_t rows = ByColumns() ? kMostLanes / pitch_ / kRepeatLanes * kRepeatLanes
                                         : std::min<int64_t>(kMostLanes / pitch_, kMaxTileRows);
        return std::min(rows, options_.tileElems / cols_) / matrix_.groupRows;
    }

    RowTiling TilingOf(int64_t groups) const
    {
        const auto narrow = [](int64_t length) { return static_cast<uint16_t>(length); };
        const auto padded = [&](int64_t length) { return narrow(RoundUp(length, kBankRowLanes)); };
        const int64_t rows = groups * matrix_.groupRows;
        RowTiling tiling{};
        tiling.tileRows = narrow(rows);
        tiling.rowLength = narrow(cols_);
        tiling.pitch = tiling.bandLength = narrow(pitch_);
        tiling.tileLength = padded(RoundUp(rows, ByColumns() ? kRepeatLanes : 1) * pitch_);
        tiling.reducedLength = padded(rows);
        tiling.pickedLength = padded(groups * pitch_);
        tiling.pieces = static_cast<uint8_t>(pieces_);
        tiling.pieceRepeats = static_cast<uint8_t>(repeats_);
        tiling.byColumns = ByColumns();
        if (matrix_.computing == Computing::kOnTiles) {
            const ScratchBlocks scratch = ScratchFor(rows, matrix_.hasReducedValues ? pitch_ : 0);
            tiling.slabsLength = narrow(scratch.slabs * kBlockLanes);
            tiling.blocksLength = narrow(scratch.blocks * kBlockLanes);
            if (TakesBands(pitch_, rows)) {
                tiling.bandLength = narrow(std::min(kWeightLanes / pitch_, rows) * pitch_);
            }
        }
        tiling.sharedLength = padded(tiling.bandLength);
        return tiling;
    }

    UbUse UseOf(int64_t groups) const { return instance_.ubUse(TilingOf(groups)); }

    // The most groups that fit, up to those whose use of UB is given.
    int64_t Fitting(int64_t groups, UbUse use, Buffers buffers) const
    {
        while (groups > 0 && use.Total(buffers) > options_.ubBudget) {
            const int64_t guess = groups * (options_.ubBudget - use.fixed) / (use.Total(buffers) - use.fixed);
            groups = std::min(groups - 1, std::max<int64_t>(guess + 1, 1));
            use = UseOf(groups);
        }
        return groups;
    }

    // A queue with one buffer leaves room for a larger tile, but its copies wait for the work.
    Tile QuickestTile(int64_t wanted, int64_t blockGroups, int64_t cores) const
    {
        const int full = static_cast<int>(options_.buffers);
        const UbUse use = UseOf(wanted);
        Tile best{0, {}, HUGE_VALF};
        for (const Buffers buffers : {Buffers{full, full}, {1, full}, {full, 1}, {1, 1}}) {
            const int64_t groups = Fitting(wanted, use, buffers);
            const int64_t tiles = DivideUp(blockGroups, std::max<int64_t>(groups, 1));
            const float time = TimeWith(options_.costs, demand_, static_cast<float>(cores),
                                        static_cast<float>(tiles), buffers, use.holding);
            if (groups > 0 && time < best.time * kWorthABuffer) {
                best = {IsTileGiven() ? groups : DivideUp(blockGroups, tiles), buffers, time};
            }
            if (groups == wanted) {
                break;
            }
        }
        return best;
    }

    Blocks BlocksOf(const Tile& tile, int64_t groups, int64_t cores) const
    {
        RowTiling tiling = TilingOf(tile.groups);
        ShareOut(tiling, groups, cores);
        tiling.inBuffers = static_cast<uint8_t>(tile.buffers.in);
        tiling.outBuffers = static_cast<uint8_t>(tile.buffers.out);
        tiling.bypassesL2 = OutgrowsL2(options_.costs, demand_);
        const int64_t cols = problem_.space.cols;
        return {instance_.key, static_cast<uint32_t>(cores), tiling, {}, {}, {cols, DivideUp(cols, cols_)}};
    }

    // Each tile is one piece of a row, and the cores have about as many each.
    std::optional<Blocks> InPieces(Division division)
    {
        const int64_t whole = std::exchange(cols_, kLineLanes);
        const int full = static_cast<int>(options_.buffers);
        pitch_ = cols_;
        const UbUse use = UseOf(1);
        const int64_t fitting = (options_.ubBudget - use.fixed) / (use.Total({full, full}) - use.fixed);
        const int64_t lines = DivideUp(whole, kLineLanes);
        const int64_t wanted = DivideUp(matrix_.rows * lines, division.cores * division.tilesPerCore);
        const int64_t longest = std::min({fitting, wanted, kMostLanes / kLineLanes});
        if (longest <= 0) {
            return std::nullopt;
        }
        const int64_t even = RoundUp(matrix_.rows * DivideUp(lines, longest), division.cores) / matrix_.rows;
        cols_ = pitch_ = DivideUp(lines, even) * kLineLanes;
        const int64_t pieces = matrix_.rows * DivideUp(whole, cols_);
        return BlocksOf({1, {full, full}, 0}, pieces, std::min<int64_t>(division.cores, pieces));
    }

    const Problem& problem_;
    const Matrix& matrix_;
    const Instance& instance_;
    const TilingOptions& options_;
    int64_t cols_;  // of a tile
    const int64_t groups_;
    Demand demand_;
    int64_t pitch_ = 0;
    int64_t pieces_ = 1;
    int64_t repeats_ = 0;
};

}  // namespace

std::optional<Blocks> TileMatrix(const Problem& problem, const Matrix& matrix, const Instance& instance,
                                 const Work& work, const TilingOptions& options)
{
    return MatrixTiler(problem, matrix, instance, work, options).Run();
}

}  // namespace opgen::rows
