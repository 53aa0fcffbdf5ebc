#include "_common/tiling/row_tiler.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "_common/host/row_costs.h"
#include "_common/host/row_map.h"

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
constexpr int64_t kLanesForEveryPass = 1 << 19;
// From here on, generators and shared reductions take all cores, and the estimate is nearly level anyway.
constexpr float kManyBytes = 2 << 20;
constexpr int kMostTilesForOverlap = 16;
// The estimate is rough, so a queue keeps its buffers unless giving them up brings the time below this.
constexpr float kWorthABuffer = 0.98f;
// A summed output's rounding errors grow with the tiles that go into one sum.
constexpr int64_t kTilesPerSum = 32;

class Tiler {
public:
    Tiler(const LayoutView& layout, const Problem& problem, const Needs& needs, const TilingOptions& options,
          Sharing sharing, std::function<UbUse(const Split&)> ubUse)
        : ubUse_(std::move(ubUse)),
          layout_(layout),
          problem_(problem),
          needs_(needs),
          options_(options),
          sharing_(sharing),
          space_(layout.space = problem.space),
          split_(layout.split),
          cols_(std::max<int64_t>(space_.cols, 1)),
          demand_(DemandOf(problem, needs.whole.work))
    {
        split_.pitchStep = kBlockLanes;
        split_.parts = 1;
        SetBuffers(MostBuffers());
        for (int at = 0; at < problem.inputs + problem.outputs; ++at) {
            const Tensor& tensor = problem.tensors[at];
            if (tensor.source == Source::kMemory && !tensor.narrow) {
                split_.pitchStep = std::max<int32_t>(split_.pitchStep, kBlockBytes / tensor.elementBytes);
            }
            if (at >= problem.inputs && tensor.source != Source::kNone) {
                (tensor.narrow ? split_.storesNarrow : split_.storesWide) = true;
            }
        }
        ChooseCores();
    }

    Grid Run()
    {
        const bool folds = problem_.reduces && needs_.inPasses.size() > 0;
        if (!folds) {
            TileFreely();
        } else if (!(space_.reducesDown ? TileWholeColumns() : TileWholeRows())) {
            TileInPasses();
        }
        split_.units = split_.passes == 0 ? RowTiles() * ColTiles() * space_.outer : Groups() * split_.parts;
        cores_ = std::min(cores_, split_.units);
        PlaceSums();
        ChooseBypasses();

        Grid grid{static_cast<uint32_t>(cores_), static_cast<uint32_t>(cores_), 1, nullptr};
        if (split_.parts > 1) {
            const int64_t partLanes =
                RoundUp(space_.reducesDown ? split_.tileCols : split_.tileRows, kBlockLanes);
            split_.abreast =
                static_cast<uint8_t>(std::min(split_.parts, layout_.ub.narrowPlane / kLaneBytes / partLanes));
            grid.launches = split_.passes + 1;
            grid.lastCores = static_cast<uint32_t>(split_.storesWide ? cores_ : std::min(cores_, Groups()));
            grid.workspace =
                problem_.workspace.Allocate(split_.units * layout_.ub.statePlanes * layout_.ub.narrowPlane);
        }
        return grid;
    }

    std::optional<WholeRows> InWholeRows()
    {
        if (!TileWholeRows()) {
            return std::nullopt;
        }
        // A lookup's long arguments would cost the general kernel more than cutting short rows gains.
        const bool looksUp = problem_.tensorCount > problem_.inputs + problem_.outputs;
        if (!problem_.reduces && !(looksUp && cols_ <= kFullTileLanes)) {
            TileFreely();
        }
        if (split_.tileCols < cols_) {
            return std::nullopt;
        }
        return WholeRows{split_, {layout_.ub.inBuffers, layout_.ub.outBuffers}, std::min(cores_, RowTiles())};
    }

private:
    int64_t RowTiles() const { return CeilDiv(space_.rows, split_.tileRows); }
    int64_t ColTiles() const { return CeilDiv(cols_, split_.tileCols); }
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
        const bool keeps = split_.passes == 0 || split_.holdsRows;
        split_.keptPeriod = !keeps ? 1 : space_.outer > 1 ? space_.outer : RowTiles();
        use_ = ubUse_(split_);
        bytes_ = use_.Total(layout_.ub.inBuffers, layout_.ub.outBuffers);
        return bytes_ <= options_.ubBudget && CountersFit();
    }

    Buffers MostBuffers() const
    {
        return {static_cast<int>(options_.buffers), static_cast<int>(options_.buffers)};
    }

    void SetBuffers(Buffers buffers)
    {
        layout_.ub.inBuffers = static_cast<uint8_t>(buffers.in);
        layout_.ub.outBuffers = static_cast<uint8_t>(buffers.out);
    }

    // For when the last tile did not fit. A queue with one buffer leaves room for larger tiles, but its
    // copies wait for the work. A tile is `unit` lanes, at most `most` times. Returns how many should fit.
    int64_t ChooseBuffers(int64_t most, int64_t unit)
    {
        const float room = options_.ubBudget - use_.fixed;
        const int full = MostBuffers().in;
        const bool sharesNoRow = problem_.reduces && !space_.reducesDown && split_.storesWide;
        const float cores = sharesNoRow ? std::min(cores_, space_.rows * space_.outer) : cores_;
        int64_t best = 0;
        float least = HUGE_VALF;
        for (const Buffers buffers : {Buffers{full, full}, {1, full}, {full, 1}, {1, 1}}) {
            const float fitting = room * most / (use_.Total(buffers.in, buffers.out) - use_.fixed);
            const int64_t units = std::min(most, static_cast<int64_t>(fitting));
            if (units <= 0) {
                continue;
            }
            const float tiles = std::max(std::ceil(Lanes(space_) / (cores * units * unit)), 1.0f);
            const float time = TimeWith(options_.costs, demand_, cores, tiles, buffers, use_.holding);
            if (time < least * kWorthABuffer) {
                least = time;
                best = units;
                SetBuffers(buffers);
            }
        }
        return best;
    }

    // Within a tile, a counter must move by less than 2^31.
    bool CountersFit() const
    {
        return std::all_of(problem_.tensors, problem_.tensors + problem_.inputs, [&](const Tensor& input) {
            const int64_t rows = std::min<int64_t>(split_.tileRows, input.run);
            const int64_t span = (rows - 1) * input.stride[0] + (split_.tileCols - 1) * input.colStride;
            return input.source != Source::kCounter || span <= INT32_MAX;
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
        const bool isFree = options_.tileElems == kNoLimit && split_.passes == 0;
        return isFree ? CeilDiv(cols_ * space_.rows * space_.outer, cores_ * tilesPerCore_) : MostLanes();
    }

    int64_t MostRows(int64_t cols)
    {
        if (cols > MostLanes() || (cols == cols_ && RowBytes() > options_.ubBudget)) {
            return 0;
        }
        const int64_t fitting = std::min(options_.tileElems / cols, kMaxTileLanes / Pitch(cols, split_));
        const int64_t most = std::clamp<int64_t>(
            std::min({space_.rows, fitting, RoundUp(CeilDiv(WantedLanes(), cols), RowStep(fitting))}), 1,
            kMaxTileRows);
        SetBuffers(MostBuffers());
        if (Fits(most, cols)) {
            return most;
        }
        const int64_t guess = ChooseBuffers(most, cols);
        if (guess == 0 && use_.in + use_.out + use_.work > most * options_.ubBudget * 9 / 8) {
            return 0;
        }
        if (guess == 0) {
            SetBuffers({1, 1});
        }
        return Largest(std::max<int64_t>(guess, 1), 1, [&](int64_t rows) { return Fits(rows, cols); });
    }

    int64_t MostCols(int64_t rows, int64_t limit = kMaxTileLanes)
    {
        int64_t most = std::min({cols_, limit, MostLanes() / rows});
        most -= most < cols_ && most > kRepeatLanes ? most % kRepeatLanes : 0;
        SetBuffers(MostBuffers());
        if (most > 0 && Fits(rows, most)) {
            return most;
        }
        const int64_t slabs = CeilDiv(most, kRepeatLanes);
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
        const int64_t tiles = CeilDiv(whole, side);
        const int64_t wanted = std::max(tiles, RoundUp(tiles * others, takers) / others);
        const bool isGiven = options_.tileElems != kNoLimit;
        return isGiven ? side : std::min(side, RoundUp(CeilDiv(whole, wanted), step));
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
        rows = rows == 1 && layout_.ub.inBuffers + layout_.ub.outBuffers <= options_.buffers ? 0 : rows;
        const int64_t cols = rows > 0 ? cols_ : MostCols(1);
        const int64_t fewer = rows > 0 ? BalancedRows(rows) : 1;
        const int64_t others = CeilDiv(space_.rows, fewer) * space_.outer;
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
        split_.passes = static_cast<uint8_t>(needs_.inPasses.size() / 2 - 1);
        demand_.instructions = 0;
        for (const RoutineNeeds& routine : needs_.inPasses) {
            demand_.instructions += routine.work.instructions;
        }
        cores_ = IsMuchData() ? mostCores_ : cores_;
        if (TileHoldingRows()) {
            return;
        }
        split_.parts = 2;  // so that the tile leaves room for sharing
        if (space_.reducesDown) {
            const int64_t share = RoundUp(CeilDiv(cols_ * space_.outer, cores_), kRepeatLanes);
            int64_t cols = std::min({cols_, std::clamp(share, kFewestCols, kMostColsDown), MostLanes()});
            while (MostRows(cols) == 0 && cols > 1) {
                cols /= 2;
            }
        } else if (const int64_t rows = space_.reducesOuter ? MostRows(cols_) : 0; rows > 0) {
            const int64_t enough = std::max(CeilDiv(space_.rows, cores_), kFullTileLanes / cols_);
            Settle(std::min(rows, enough), cols_);
        } else {
            // In two pieces at least, the copies of a row that is stored overlap the work.
            MostCols(1, split_.storesWide ? RoundUp(CeilDiv(cols_, 2), kRepeatLanes) : kMaxTileLanes);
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
        const bool isCostly = split_.storesWide && sharing_ != Sharing::kEagerly;
        const int64_t saved = lanes - lanes * groups / cores_;
        if (sharing_ == Sharing::kNever || groups >= cores_ ||
            saved < (isCostly ? kLanesForEveryPass : kLanesForALaunch)) {
            return 1;
        }
        const int64_t even = cores_ / std::gcd(cores_, groups);
        return lanes / even >= kFullTileLanes ? even : CeilDiv(cores_, groups);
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
            if (problem_.Loads(at) && !input.narrow &&
                std::none_of(problem_.addresses, problem_.addresses + at, isBeside)) {
                bytes += cols_ * input.colStride * input.elementBytes;
            }
        }
        return bytes;
    }

    // A row that fits UB in its own dtype is read once, although its float32 form goes in pieces.
    bool TileHoldingRows()
    {
        const bool readsAgain = split_.passes > 1 || split_.storesWide;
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
            SetBuffers({buffers, MostBuffers().out});
            // Where weights take more room than the row, reading it again from L2 beats small pieces.
            const bool isCrowded =
                split_.passes == 1 && (use.fixed > use.in || (space_.rows == 1 && demand_.loads > 2));
            const int64_t worthwhile = kFullTileLanes / (isCrowded ? 1 : buffers > 1 ? 2 : 16);
            const int64_t fewest = std::clamp<int64_t>(most, kRepeatLanes, worthwhile);
            const int64_t room = options_.ubBudget - use.in * buffers - use.fixed;
            int64_t cols = std::min(most, most * room / (use.out * MostBuffers().out + use.work));
            for (cols -= cols % kRepeatLanes; cols >= fewest;
                 cols = cols * 7 / 8 / kRepeatLanes * kRepeatLanes) {
                // Equal pieces leave no crumb at the end.
                if (Fits(1, RoundUp(CeilDiv(cols_, CeilDiv(cols_, cols)), kRepeatLanes))) {
                    return true;
                }
            }
        }
        split_.holdsRows = false;
        return false;
    }

    // What is read once would only push the results out of L2.
    void ChooseBypasses()
    {
        const Routine* routines = layout_.routines;
        for (int at = 0; at < problem_.inputs && OutgrowsL2(options_.costs, demand_); ++at) {
            Tensor& input = layout_.tensors[at];
            const auto copies = [at](const Routine& routine) { return (routine.copies >> at & 1) != 0; };
            const bool isOnce = split_.passes == 0 || split_.holdsRows ||
                                std::count_if(routines, routines + needs_.inPasses.size(), copies) == 1;
            const bool mayPickTwice =
                input.indices != kNoTensor && space_.rows * space_.outer > input.tableRows;
            input.bypassesL2 =
                input.moves && isOnce && !mayPickTwice && DistinctElements(problem_, input) >= Lanes(space_);
        }
    }

    void PlaceSums()
    {
        const bool addsUp = AddsUpSums(layout_);
        split_.sumsPerCore = static_cast<int32_t>(CeilDiv(split_.units / cores_, kTilesPerSum));
        for (int at = problem_.inputs; at < problem_.inputs + problem_.outputs; ++at) {
            Tensor& output = problem_.tensors[at];
            if (!output.summed) {
                continue;
            }
            output.tableRows = addsUp ? cores_ * split_.sumsPerCore : space_.rows * space_.outer;
            problem_.addresses[at] = problem_.workspace.Allocate(output.tableRows * cols_ * kLaneBytes);
            int64_t stride = cols_;
            for (int dim = 0; !addsUp && dim < space_.dims; stride *= space_.shape[dim++]) {
                layout_.tensors[at].stride[dim] = stride;
            }
        }
    }

    const std::function<UbUse(const Split&)> ubUse_;
    const LayoutView& layout_;
    const Problem& problem_;
    const Needs& needs_;
    const TilingOptions& options_;
    const Sharing sharing_;
    const Space& space_;
    Split& split_;
    const int64_t cols_;  // an empty reduction still takes one tile
    Demand demand_;
    int64_t mostCores_ = 1;
    int tilesPerCore_ = 1;  // at least
    int64_t cores_ = 1;
    UbUse use_{};
    int64_t bytes_ = 0;
};

}  // namespace

bool Problem::CountsFar() const
{
    return std::any_of(tensors, tensors + inputs, [&](const Tensor& input) {
        int64_t last = input.origin + (space.cols - 1) * input.colStride;
        for (int dim = 0; dim < space.dims; ++dim) {
            last += (space.shape[dim] - 1) * input.stride[dim];
        }
        return input.source == Source::kCounter && last >= INT32_MAX;
    });
}

Grid TileInto(const LayoutView& layout, const Problem& problem, const Needs& needs,
              const TilingOptions& options, Sharing sharing)
{
    const auto ubUse = [&](const Split&) { return MapUb(layout, problem, needs); };
    return Tiler(layout, problem, needs, options, sharing, ubUse).Run();
}

std::optional<WholeRows> ChooseWholeRows(const Problem& problem, const Work& work,
                                         const std::function<UbUse(const Split&)>& ubUse,
                                         const TilingOptions& options)
{
    Space space{};
    Split split{};
    UbMap ub{};
    const LayoutView layout{space, split, ub};
    Needs needs{};
    needs.whole.work = work;
    return Tiler(layout, problem, needs, options, Sharing::kNever, ubUse).InWholeRows();
}

}  // namespace opgen::rows
