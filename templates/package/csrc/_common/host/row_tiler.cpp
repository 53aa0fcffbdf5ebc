#include "_common/tiling/row_tiler.h"

#include <algorithm>
#include <bitset>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "_common/host/row_costs.h"
#include "_common/host/row_shapes.h"

namespace opgen::rows {
namespace {

// Under this, the sums of a tile's 16-bit digits fit a word.
constexpr int64_t kMaxTileLanes = 65535;
// Copies run at full speed from about 16 KiB, and are too short to bear under 512 bytes.
constexpr int64_t kFullTileLanes = 4096;
constexpr int64_t kFewestCols = 128;
constexpr int64_t kMostColsDown = 512;
// The lanes that sharing must take off a core to pay for a further launch, or for one for every pass.
constexpr int64_t kLanesForALaunch = 16384;
constexpr int64_t kLanesForEveryPass = 1 << 18;
constexpr int64_t kCoresForASharedScan = 3;
// From here on, generators and shared reductions take all cores, and the estimate is nearly level anyway.
constexpr float kManyBytes = 2 << 20;
constexpr int kMostTilesForOverlap = 16;
// The estimate is rough, so a queue keeps its buffers unless giving them up brings the time below this.
constexpr float kWorthABuffer = 0.98f;

class Tiler {
public:
    Tiler(const Problem& problem, const Work& work, const PassWork& passes, const UbUseOf& ubUse,
          const TilingOptions& options, Sharing sharing)
        : ubUse_(ubUse),
          problem_(problem),
          passes_(passes),
          options_(options),
          sharing_(sharing),
          space_(problem.space),
          cols_(std::max<int64_t>(space_.cols, 1)),
          demand_(DemandOf(problem, work))
    {
        split_.pitchStep = PitchStep(problem);
        split_.parts = 1;
        buffers_ = MostBuffers();
        for (int at = 0; at < problem.inputs + problem.outputs; ++at) {
            const Tensor& tensor = problem.tensors[at];
            if (at >= problem.inputs && tensor.source != Source::kNone) {
                (tensor.isReduced ? split_.storesReduced : split_.storesTiles) = true;
            }
        }
        ChooseCores();
    }

    Choice Run()
    {
        if (problem_.Sorts()) {
            if (!TileWholeRows()) {
                throw std::logic_error("a schedule that sorts in UB was chosen for rows that do not fit");
            }
        } else if (!problem_.reduces || passes_.passes == 0) {
            TileFreely();
        } else if (!(space_.reducesDown ? TileWholeColumns() : TileWholeRows())) {
            TileInPasses();
        }
        return Chosen();
    }

    std::optional<Choice> InWholeRows()
    {
        if (!TileWholeRows()) {
            return std::nullopt;
        }
        // A lookup's long arguments would cost the general kernel more than cutting short rows gains.
        const bool looksUp = std::any_of(problem_.tensors, problem_.tensors + problem_.inputs,
                                         [](const Tensor& input) { return input.indices != kNoTensor; });
        if (!problem_.reduces && !(looksUp && cols_ <= kFullTileLanes)) {
            TileFreely();
        }
        return split_.tileCols < cols_ ? std::nullopt : std::optional(Chosen());
    }

private:
    Choice Chosen() const
    {
        const int64_t groups = split_.inPasses ? Groups() : RowTiles() * ColTiles() * space_.outer;
        return {split_, buffers_, std::min(cores_, groups * split_.parts), groups,
                OutgrowsL2(options_.costs, demand_)};
    }

    int64_t RowTiles() const { return DivideUp(space_.rows, split_.tileRows); }
    int64_t ColTiles() const { return DivideUp(cols_, split_.tileCols); }
    int64_t Groups() const
    {
        return (space_.reducesDown ? ColTiles() : RowTiles()) * (space_.reducesOuter ? 1 : space_.outer);
    }
    int64_t TilesPerGroup() const { return RowTiles() * ColTiles() * space_.outer / Groups(); }

    bool IsMuchData() const { return demand_.bytesIn + demand_.bytesOut >= kManyBytes; }

    void ChooseCores()
    {
        const bool isGiven = options_.minElemsPerCore != kByEstimate;
        mostCores_ = std::min<int64_t>(problem_.cores, options_.maxCores);
        if (isGiven) {
            mostCores_ = std::clamp<int64_t>(cols_ * space_.rows * space_.outer / options_.minElemsPerCore, 1,
                                             mostCores_);
        }
        const int most = static_cast<int>(mostCores_);
        const int fewest = isGiven || (demand_.loads == 0 && IsMuchData()) ? most : 1;
        const Division division =
            QuickestDivision(options_.costs, demand_, fewest, most, kMostTilesForOverlap);
        cores_ = division.cores;
        tilesPerCore_ = division.tilesPerCore;
    }

    // Makes this the tile.
    bool Fits(int64_t rows, int64_t cols)
    {
        split_.tileRows = static_cast<int32_t>(rows);
        split_.tileCols = static_cast<int32_t>(cols);
        use_ = ubUse_(split_);
        bytes_ = use_.Total(buffers_);
        return bytes_ <= options_.ubBudget && IotasFit();
    }

    Buffers MostBuffers() const
    {
        return {static_cast<int>(options_.buffers), static_cast<int>(options_.buffers)};
    }

    // For when the last tile did not fit. A queue with one buffer leaves room for larger tiles, but its
    // copies wait for the work. A tile is `unit` lanes, at most `most` times. Returns how many should fit.
    int64_t ChooseBuffers(int64_t most, int64_t unit)
    {
        const float room = options_.ubBudget - use_.fixed;
        const int full = MostBuffers().in;
        const bool sharesNoRow = problem_.reduces && !space_.reducesDown && split_.storesTiles;
        const float cores = sharesNoRow ? std::min(cores_, space_.rows * space_.outer) : cores_;
        int64_t best = 0;
        float least = HUGE_VALF;
        for (const Buffers buffers : {Buffers{full, full}, {1, full}, {full, 1}, {1, 1}}) {
            const float fitting = room * most / (use_.Total(buffers) - use_.fixed);
            const int64_t units = std::min(most, static_cast<int64_t>(fitting));
            if (units <= 0) {
                continue;
            }
            const float tiles = std::max(std::ceil(Lanes(space_) / (cores * units * unit)), 1.0f);
            const float time = TimeWith(options_.costs, demand_, cores, tiles, buffers, use_.holding);
            if (time < least * kWorthABuffer) {
                least = time;
                best = units;
                buffers_ = buffers;
            }
        }
        return best;
    }

    // Within a tile, an iota must move by less than 2^31.
    bool IotasFit() const
    {
        return std::all_of(problem_.tensors, problem_.tensors + problem_.inputs, [&](const Tensor& input) {
            const int64_t rows = std::min<int64_t>(split_.tileRows, input.run);
            const int64_t span = (rows - 1) * input.stride[0] + (split_.tileCols - 1) * input.colStride;
            return input.source != Source::kIota || span <= INT32_MAX;
        });
    }

    int64_t MostLanes() const { return std::min(options_.tileElems, kMaxTileLanes - kRepeatLanes); }

    // The largest side, up to `most`, with which `fits` holds. It is 0 if there is none.
    template <typename Fitter>
    int64_t Largest(int64_t most, int64_t step, Fitter fits)
    {
        for (int64_t side = most; side > 0; side -= side > step ? side % step : 0) {
            if (fits(side)) {
                return side;
            }
            const int64_t guess = bytes_ > options_.ubBudget ? side * options_.ubBudget / bytes_ : side / 2;
            side = std::min(side - 1, std::max<int64_t>(guess, 1));
        }
        return 0;
    }

    // The lanes of a tile, if UB were endless.
    int64_t WantedLanes() const
    {
        const bool isFree = options_.tileElems == kNoLimit && !split_.inPasses;
        return isFree ? DivideUp(cols_ * space_.rows * space_.outer, cores_ * tilesPerCore_) : MostLanes();
    }

    int64_t MostRows(int64_t cols)
    {
        if (cols > MostLanes() || (cols == cols_ && RowBytes() > options_.ubBudget)) {
            return 0;
        }
        const int64_t fitting = std::min(options_.tileElems / cols, kMaxTileLanes / Pitch(cols, split_));
        const int64_t most = std::clamp<int64_t>(
            std::min({space_.rows, fitting, RoundUp(DivideUp(WantedLanes(), cols), RowStep(fitting))}), 1,
            kMaxTileRows);
        buffers_ = MostBuffers();
        if (Fits(most, cols)) {
            return most;
        }
        const int64_t guess = ChooseBuffers(most, cols);
        if (guess == 0 && use_.in + use_.out + use_.work > most * options_.ubBudget * 9 / 8) {
            return 0;
        }
        if (guess == 0) {
            buffers_ = {1, 1};
        }
        return Largest(std::max<int64_t>(guess, 1), 1, [&](int64_t rows) { return Fits(rows, cols); });
    }

    int64_t MostCols(int64_t rows, int64_t limit = kMaxTileLanes)
    {
        int64_t most = std::min({cols_, limit, MostLanes() / rows});
        most -= most < cols_ && most > kRepeatLanes ? most % kRepeatLanes : 0;
        buffers_ = MostBuffers();
        if (most > 0 && Fits(rows, most)) {
            return most;
        }
        const int64_t slabs = DivideUp(most, kRepeatLanes);
        if (slabs > 1) {
            use_.work += std::exchange(use_.fixed, 0);  // it all grows with the columns
            most = std::min(most,
                            std::max<int64_t>(ChooseBuffers(slabs, rows * kRepeatLanes), 1) * kRepeatLanes);
        }
        return Largest(most, kRepeatLanes, [&](int64_t cols) { return Fits(rows, cols); });
    }

    // Shortens a side until its tiles, times the others, go evenly into the takers, or nearly.
    int64_t Balanced(int64_t side, int64_t whole, int64_t others, int64_t takers, int64_t step) const
    {
        if (side == 0) {
            throw std::runtime_error("the operands of this call do not fit in UB");
        }
        const int64_t tiles = DivideUp(whole, side);
        const int64_t wanted = std::max(tiles, RoundUp(tiles * others, takers) / others);
        const bool isGiven = options_.tileElems != kNoLimit;
        return isGiven ? side : std::min(side, RoundUp(DivideUp(whole, wanted), step));
    }

    // Shortening a side can add a run of rows, and with it a little memory.
    void Settle(int64_t rows, int64_t cols)
    {
        const Split before = split_;
        if ((rows != before.tileRows || cols != before.tileCols) && !Fits(rows, cols)) {
            Fits(before.tileRows, before.tileCols);
        }
    }

    // With a multiple of this many rows, an input that repeats is the same in every tile.
    int64_t RowStep(int64_t most) const
    {
        int64_t step = 1;
        for (const Tensor* input = problem_.tensors; input != problem_.tensors + problem_.inputs; ++input) {
            const int64_t period = RowPeriod(space_, *input);
            const bool repeats = input->source == Source::kMemory && period <= most && period < space_.rows;
            step = repeats && space_.outer == 1 ? std::max(step, period) : step;
        }
        return step;
    }

    // Fewer rows, so that the cores have equal work.
    int64_t BalancedRows(int64_t most) const
    {
        const int64_t step = RowStep(most);
        return Balanced(most - most % step, space_.rows, space_.outer, cores_, step);
    }

    void TileFreely()
    {
        // Pieces of a row are better than one whole row whose copies all wait for the work.
        int64_t rows = MostRows(cols_);
        rows = rows == 1 && buffers_.in + buffers_.out <= options_.buffers ? 0 : rows;
        const int64_t cols = rows > 0 ? cols_ : MostCols(1);
        const int64_t fewer = rows > 0 ? BalancedRows(rows) : 1;
        const int64_t others = DivideUp(space_.rows, fewer) * space_.outer;
        Settle(fewer,
               rows > 0 && others >= cores_ ? cols : Balanced(cols, cols_, others, cores_, kFewestCols));
    }

    bool TileWholeRows()
    {
        const int64_t rows = space_.reducesOuter && space_.outer > 1 ? 0 : MostRows(cols_);
        if (rows > 0) {
            Settle(BalancedRows(rows), cols_);
        }
        return rows > 0;
    }

    bool TileWholeColumns()
    {
        const bool mayFit = space_.rows <= kMaxTileRows && space_.rows * split_.pitchStep <= MostLanes();
        const int64_t cols = mayFit ? MostCols(space_.rows) : 0;
        if (cols < std::min<int64_t>(cols_, kRepeatLanes) ||
            space_.rows * Pitch(cols, split_) > kMaxTileLanes) {
            return false;
        }
        Settle(space_.rows, Balanced(cols, cols_, space_.outer, cores_, kRepeatLanes));
        return true;
    }

    void TileInPasses()
    {
        split_.inPasses = true;
        demand_.instructions = passes_.instructions;
        cores_ = IsMuchData() ? mostCores_ : cores_;
        if (TileHoldingRows()) {
            return;
        }
        // So that the tile leaves room for sharing. A scan's many short steps want the largest.
        split_.parts = space_.scans && !space_.reducesDown ? std::min<int64_t>(Parts(), 2) : 2;
        if (space_.reducesDown) {
            const int64_t share = RoundUp(DivideUp(cols_ * space_.outer, cores_), kRepeatLanes);
            int64_t cols = std::min({cols_, std::clamp(share, kFewestCols, kMostColsDown), MostLanes()});
            while (MostRows(cols) == 0 && cols > 1) {
                cols /= 2;
            }
        } else if (const int64_t rows = space_.reducesOuter ? MostRows(cols_) : 0; rows > 0) {
            const int64_t enough = std::max(DivideUp(space_.rows, cores_), kFullTileLanes / cols_);
            Settle(std::min(rows, enough), cols_);
        } else {
            // In two pieces at least, the copies of a row that is stored overlap the work.
            MostCols(1, split_.storesTiles ? RoundUp(DivideUp(cols_, 2), kRepeatLanes) : kMaxTileLanes);
        }
        if (bytes_ > options_.ubBudget) {
            throw std::runtime_error("the operands of this call do not fit in UB");
        }

        split_.parts = Parts();
        if (split_.parts > 1) {
            if (space_.reducesDown) {
                Settle(Balanced(split_.tileRows, space_.rows, 1, split_.parts, 1), split_.tileCols);
            } else if (split_.tileRows == 1) {
                const int64_t others = space_.reducesOuter ? space_.outer : 1;
                Settle(1, Balanced(split_.tileCols, cols_, others, split_.parts, kRepeatLanes));
            }
            split_.parts = std::min(split_.parts, TilesPerGroup());
        }
    }

    int64_t Parts() const
    {
        const int64_t groups = Groups();
        const int64_t lanes = cols_ * space_.rows * space_.outer / groups;
        const bool isCostly = split_.storesTiles && sharing_ != Sharing::kEagerly;
        const int64_t saved = lanes - lanes * groups / cores_;
        // A scan is more work for each lane, but shared rows are read once more.
        const bool paysForScan =
            kCoresForASharedScan * groups <= cores_ && saved >= kLanesForALaunch * (1 + passes_.passes);
        const bool pays = !isCostly      ? saved >= kLanesForALaunch
                          : space_.scans ? paysForScan
                                         : saved >= kLanesForEveryPass;
        if (sharing_ == Sharing::kNever || groups >= cores_ || !pays) {
            return 1;
        }
        const int64_t even = cores_ / std::gcd(cores_, groups);
        return lanes / even >= kFullTileLanes ? even : DivideUp(cores_, groups);
    }

    // The least that a row of each input takes, as stored. Inputs that begin side by side may share a copy.
    int64_t RowBytes() const
    {
        int64_t bytes = 0;
        for (int at = 0; at < problem_.inputs; ++at) {
            const Tensor& input = problem_.tensors[at];
            const auto isBeside = [&](const uint8_t* other) {
                const auto distance =
                    reinterpret_cast<intptr_t>(other) - reinterpret_cast<intptr_t>(problem_.addresses[at]);
                return std::abs(distance) <= input.elementBytes;
            };
            if (problem_.Loads(at) && !input.isReduced &&
                std::none_of(problem_.addresses, problem_.addresses + at, isBeside)) {
                bytes += cols_ * input.colStride * input.elementBytes;
            }
        }
        return bytes;
    }

    // A row that fits UB in its own dtype is read once, although its float32 form goes in pieces.
    bool TileHoldingRows()
    {
        const int passes = passes_.passes - static_cast<int>(std::bitset<32>(passes_.totalsPasses).count());
        const bool readsAgain = passes + split_.storesTiles > 1;
        split_.tileRows = 1;
        if (space_.reducesDown || space_.reducesOuter || !readsAgain || RowBytes() > options_.ubBudget ||
            Parts() > 1) {
            return false;
        }
        const int64_t most = std::min(MostLanes(), cols_) / kRepeatLanes * kRepeatLanes;
        split_.holdsRows = true;
        Fits(1, most);
        const UbUse use = use_;
        for (int buffers : {MostBuffers().in, 1}) {
            buffers_ = {buffers, MostBuffers().out};
            // Where weights take more room than the row, reading it again from L2 beats small pieces.
            const bool isCrowded =
                passes_.passes == 1 && (use.fixed > use.in || (space_.rows == 1 && demand_.loads > 2));
            const int64_t worthwhile = kFullTileLanes / (isCrowded ? 1 : buffers > 1 ? 2 : 16);
            const int64_t fewest = std::clamp<int64_t>(most, kRepeatLanes, worthwhile);
            const int64_t room = options_.ubBudget - use.in * buffers - use.fixed;
            int64_t cols = std::min(most, most * room / (use.out * MostBuffers().out + use.work));
            for (cols -= cols % kRepeatLanes; cols >= fewest;
                 cols = cols * 7 / 8 / kRepeatLanes * kRepeatLanes) {
                // Equal pieces leave no crumb at the end.
                if (Fits(1, RoundUp(DivideUp(cols_, DivideUp(cols_, cols)), kRepeatLanes))) {
                    return true;
                }
            }
        }
        split_.holdsRows = false;
        return false;
    }

    const UbUseOf& ubUse_;
    const Problem& problem_;
    const PassWork passes_;
    const TilingOptions& options_;
    const Sharing sharing_;
    const Space& space_;
    Split split_{};
    Buffers buffers_{};
    const int64_t cols_;  // an empty reduction still takes one tile
    Demand demand_;
    int64_t mostCores_ = 1;
    int tilesPerCore_ = 1;  // at least
    int64_t cores_ = 1;
    UbUse use_{};
    int64_t bytes_ = 0;
};

}  // namespace

Choice ChooseTiles(const Problem& problem, const Work& work, const PassWork& passes, const UbUseOf& ubUse,
                   const TilingOptions& options, Sharing sharing)
{
    return Tiler(problem, work, passes, ubUse, options, sharing).Run();
}

std::optional<Choice> ChooseWholeRows(const Problem& problem, const Work& work, const UbUseOf& ubUse,
                                      const TilingOptions& options)
{
    return Tiler(problem, work, {}, ubUse, options, Sharing::kNever).InWholeRows();
}

}  // namespace opgen::rows
