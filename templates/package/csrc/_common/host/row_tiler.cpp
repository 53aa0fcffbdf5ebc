#include "_common/tiling/row_tiler.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "_common/host/row_estimate.h"

namespace opgen::rows {
namespace {

// Under this, the sums of a tile's 16-bit digits fit a word.
constexpr int64_t kMaxTileLanes = 65535;
// Copies run at full speed from about 16 KiB, and are too short to bear under 512 bytes.
constexpr int64_t kFullTileLanes = 4096;
constexpr int64_t kFewestCols = 128;
constexpr int64_t kMostColsDown = 1024;
// From here on, generators take all cores, and the estimate is nearly level anyway.
constexpr float kManyBytes = 2 << 20;
constexpr float kWorthAChange = 0.99f;
constexpr int kWidthsToTry = 5;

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
          demand_(DemandOf(problem, work)),
          estimate_(problem, options.costs, demand_, work, passes_)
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
        } else if (!problem_.reduces || passes_.count == 0) {
            TileFreely();
        } else if (space_.reducesDown || space_.lineRows > 1 || !TileWholeRows()) {
            CompareWays();
        }
        return Chosen();
    }

private:
    Choice Chosen() const
    {
        const int64_t groups = TileGroups(space_, split_);
        return {split_, buffers_, std::min(cores_, groups * split_.parts), groups,
                OutgrowsL2(options_.costs, demand_)};
    }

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
        Costs costs = options_.costs;
        costs.startCore += (kGeneralKib - kUsualKernelKib) * costs.shareKib;  // for its longer code
        const Division division = QuickestDivision(costs, demand_, fewest, most, kMostTilesForOverlap);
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
        constexpr int64_t kMostBuffers = 5;  // with the kept inputs' one, the events of a FixedPipe
        const int most = static_cast<int>(std::min<int64_t>(options_.buffers, kMostBuffers));
        return {most, most};
    }

    // For when the last tile did not fit. A queue with one buffer leaves room for larger tiles, but its
    // copies wait for the work. A tile is `unit` lanes, at most `most` times. Returns how many should fit.
    int64_t ChooseBuffers(int64_t most, int64_t unit, int64_t fewest = 1)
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
            if (units < fewest) {
                continue;
            }
            const float tiles = std::max(std::ceil(Lanes(space_) / (cores * units * unit)), 1.0f);
            // One buffer is refilled by further copies of the code, one in each pass.
            const float refills = buffers.in > 1 ? 0 : split_.inPasses ? 1 : (tiles > 1) * 0.5f;
            const float time = TimeWith(options_.costs, demand_, cores, tiles, buffers, use_.holding) +
                               refills * FetchTime(options_.costs, kUsualKernelKib, cores);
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

    int64_t MostRows(int64_t cols, int64_t limit = kMaxTileRows, int64_t fewest = 1)
    {
        if (cols > MostLanes() || (cols == cols_ && RowBytes() > options_.ubBudget)) {
            return 0;
        }
        const int64_t fitting = std::min(options_.tileElems / cols, kMaxTileLanes / Pitch(cols, split_));
        const int64_t most = std::clamp<int64_t>(
            std::min({space_.rows, fitting, RoundUp(DivideUp(WantedLanes(), cols), RowStep(fitting))}), 1,
            std::min<int64_t>(limit, kMaxTileRows));
        buffers_ = MostBuffers();
        if (Fits(most, cols)) {
            return most;
        }
        const int64_t guess = ChooseBuffers(most, cols, fewest);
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

    // With a multiple of this many rows, a tile has whole lines, and an input that repeats is the same in
    // each.
    int64_t RowStep(int64_t most) const
    {
        int64_t step = space_.lineRows <= most ? space_.lineRows : 1;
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
        if (rows > space_.lineRows && rows % space_.lineRows != 0) {
            Fits(rows - rows % space_.lineRows, cols_);
        }
        Settle(fewer,
               rows > 0 && others >= cores_ ? cols : Balanced(cols, cols_, others, cores_, kFewestCols));
    }

    bool TileWholeRows()
    {
        const int64_t line = space_.lineRows;
        const int64_t most =
            space_.reducesOuter && space_.outer > 1 ? 0 : MostRows(cols_, kMaxTileRows, line);
        if (most < line || (most % line != 0 && !Fits(most - most % line, cols_))) {
            return false;
        }
        Settle(BalancedRows(most - most % line), cols_);
        return true;
    }

    // Whole lines read each input once, passes take any length, and sharing a line among cores costs
    // launches.
    void CompareWays()
    {
        if (space_.reducesDown) {
            ConsiderWholeColumns();
        } else if (space_.lineRows > 1 && space_.lineRows * cols_ <= MostLanes() && TileWholeRows()) {
            Consider(split_, cores_);
        }
        // No passes beat one launch that keeps most cores busy.
        if (best_.time == HUGE_VALF || space_.reducesDown || 2 * AllTiles(space_, best_.split) < mostCores_) {
            split_.inPasses = true;
            split_.parts =
                sharing_ == Sharing::kNever ? 1 : mostCores_;  // so that the tile leaves room for it
            demand_.instructions = passes_.reducing.instructions + passes_.storing.instructions;
            cores_ = mostCores_;
            space_.reducesDown ? ConsiderPassesDown() : ConsiderPassesAcross();
        }
        if (best_.time == HUGE_VALF) {
            throw std::runtime_error("the operands of this call do not fit in UB");
        }
        split_ = best_.split;
        cores_ = best_.cores;
        if (split_.inPasses && split_.parts == 1 && TileHoldingRows()) {
            return;
        }
        split_ = best_.split;
        buffers_ = best_.buffers;
        // The sizes that were compared come from a tile that fits, but a shorter one may have a further run.
        while (!Fits(split_.tileRows, split_.tileCols)) {
            Shrink();
        }
    }

    void Shrink()
    {
        if (split_.inPasses && split_.tileRows > 1) {
            split_.tileRows -= static_cast<int32_t>(DivideUp(split_.tileRows, 16));
        } else if (split_.tileCols > split_.pitchStep && (split_.inPasses || space_.reducesDown)) {
            split_.tileCols =
                static_cast<int32_t>(RoundUp(split_.tileCols, split_.pitchStep)) - split_.pitchStep;
        } else {
            throw std::runtime_error("the operands of this call do not fit in UB");
        }
    }

    // On the fewest cores that have no more units each. Fewer still may pay, as they fetch their code sooner.
    void Consider(const Split& split, int64_t cores)
    {
        const bool isEager = sharing_ == Sharing::kEagerly && split.inPasses;
        const bool keepsCores = isEager || options_.minElemsPerCore != kByEstimate;
        const int64_t units = std::max<int64_t>(TileGroups(space_, split) * split.parts, 1);
        for (float before = HUGE_VALF; cores > 0; --cores) {
            cores = keepsCores ? cores : DivideUp(units, DivideUp(units, cores));
            const float time = estimate_.Time(split, buffers_, use_.holding, cores, !isEager);
            if (time < best_.time * kWorthAChange) {
                best_ = {split, buffers_, cores, time};
            }
            if (keepsCores || time >= std::exchange(before, time) || time > 1.25f * best_.time) {
                return;
            }
        }
    }

    void ConsiderWholeColumns()
    {
        const int64_t step = split_.pitchStep;
        if (space_.rows > kMaxTileRows || space_.rows * std::min(step, cols_) > MostLanes()) {
            return;
        }
        int64_t widest = std::min(MostLanes(), kMaxTileLanes - space_.rows * kRepeatLanes) / space_.rows;
        widest = std::min(cols_, std::max(widest, step));
        const int full = MostBuffers().in;
        for (const Buffers buffers : {Buffers{full, full}, {1, full}, {full, 1}, {1, 1}}) {
            buffers_ = buffers;
            const int64_t most = Largest(widest, step, [&](int64_t cols) { return Fits(space_.rows, cols); });
            if (most >= std::min(step, cols_)) {
                ConsiderWidths(most);
            }
        }
    }

    // From the widest tiles down, and for each the narrowest that give no core a further one.
    void ConsiderWidths(int64_t most)
    {
        Split split = split_;
        const int64_t fewest = DivideUp(cols_, most);
        for (int64_t tiles = fewest, tried = 0; tried < kWidthsToTry; tiles += DivideUp(tiles, 2), ++tried) {
            const int64_t even = std::max(RoundUp(tiles * space_.outer, mostCores_) / space_.outer, tiles);
            for (const int64_t count : {tiles, even}) {
                for (const int64_t step : {int64_t{kRepeatLanes}, int64_t{split.pitchStep}}) {
                    const int64_t cols = DivideUp(cols_, count);
                    const int64_t whole = RoundUp(cols, cols > kLongRow ? kRepeatLanes : step);
                    split.tileCols = static_cast<int32_t>(std::min(most, whole));
                    Consider(split, mostCores_);
                }
            }
            if (options_.tileElems != kNoLimit || tiles * split.pitchStep >= cols_) {
                return;
            }
        }
    }

    void ConsiderPassesDown()
    {
        const int64_t widest = std::min({cols_, kMostColsDown, MostLanes()});
        const int64_t ownShare = DivideUp(cols_, std::max<int64_t>(mostCores_ / space_.outer, 1));
        const auto consider = [&](int64_t cols) {
            cols = std::min(widest, RoundUp(cols, kRepeatLanes));
            if (MostRows(cols, passes_.mostRowsDown) > 0) {
                ConsiderParts();
            }
        };
        for (int64_t most = widest; most > kRepeatLanes; most /= 2) {
            consider(DivideUp(cols_, DivideUp(cols_, most)));
        }
        consider(ownShare < widest ? ownShare : kRepeatLanes);
        for (int64_t cols = widest / 2; best_.time == HUGE_VALF && cols > 0; cols /= 2) {
            if (MostRows(cols) > 0) {
                ConsiderParts();
            }
        }
    }

    void ConsiderPassesAcross()
    {
        const bool takesRows = space_.reducesOuter || space_.lineRows > 1;
        const int64_t rows =
            takesRows ? MostRows(cols_, space_.reducesOuter ? kMaxTileRows : space_.lineRows) : 0;
        if (rows > 0 && space_.reducesOuter) {
            Settle(std::min(rows, std::max(DivideUp(space_.rows, cores_), kFullTileLanes / cols_)), cols_);
        }
        if (rows > 0) {
            ConsiderParts();
        }
        // Pieces of a row may beat one whole row whose copies wait for the work.
        if (rows == 0 || (rows == 1 && buffers_.in + buffers_.out < 2 * options_.buffers)) {
            // In two pieces at least, the copies of a row that is stored overlap the work.
            if (MostCols(1, split_.storesTiles ? RoundUp(DivideUp(cols_, 2), kRepeatLanes) : kMaxTileLanes) >
                0) {
                ConsiderParts();
            }
        }
    }

    // For the tile that fits: without sharing, with a part for some cores or all, and with equal work for
    // all.
    void ConsiderParts()
    {
        const int64_t groups = TileGroups(space_, split_);
        const int64_t each = mostCores_ / groups;
        const int64_t even = mostCores_ / std::gcd(mostCores_, groups);
        int64_t last = 0;
        for (int64_t parts : {int64_t{1}, each / 4, each / 2, each, 2 * mostCores_ / groups,
                              3 * mostCores_ / groups, int64_t{2}, int64_t{3}, even}) {
            parts = std::min(parts, split_.parts);
            if (parts == 0 || std::exchange(last, parts) == parts) {
                continue;
            }
            const int64_t steps = DivideUp(AllTiles(space_, split_) / groups, parts);
            // More steps overlap more of the copies.
            for (int64_t more = steps; more <= std::max<int64_t>(steps, 4); more *= 2) {
                Split split = CutInto(parts * more);
                split.parts = std::min(parts, AllTiles(space_, split) / groups);
                Consider(split, mostCores_);
            }
        }
    }

    // The tile, shortened so that a group has about so many equal ones.
    Split CutInto(int64_t tiles) const
    {
        Split split = split_;
        if (options_.tileElems != kNoLimit) {
            return split;
        }
        const auto shorten = [](int32_t& side, int64_t wanted) {
            side = static_cast<int32_t>(std::min<int64_t>(side, wanted));
        };
        const int64_t rows = space_.reducesDown    ? space_.rows
                             : space_.reducesOuter ? space_.outer
                                                   : space_.lineRows;
        if (!space_.reducesOuter) {
            shorten(split.tileRows, DivideUp(rows, tiles));
        }
        if (!space_.reducesDown && split.tileRows == 1) {
            const int64_t pieces = std::max(DivideUp(cols_, split.tileCols), tiles / rows);
            shorten(split.tileCols, RoundUp(DivideUp(cols_, pieces), kRepeatLanes));
        }
        return split;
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
        const bool readsAgain = passes_.count - passes_.TotalsCount() + split_.storesTiles > 1;
        if (space_.reducesDown || space_.reducesOuter || space_.lineRows > 1 || !readsAgain ||
            RowBytes() > options_.ubBudget) {
            return false;
        }
        const int64_t most = std::min(MostLanes(), cols_) / kRepeatLanes * kRepeatLanes;
        split_.holdsRows = true;
        Fits(1, most);
        const UbUse use = use_;
        // Within L2, a second read of a lone input is quicker than one buffer, or than any but long pieces.
        const bool isCached = !OutgrowsL2(options_.costs, demand_) && problem_.inputs == 1;
        for (int buffers : {MostBuffers().in, 1}) {
            if (isCached && buffers < MostBuffers().in) {
                break;
            }
            buffers_ = {buffers, MostBuffers().out};
            // Where weights take more room than the row, reading it again from L2 beats small pieces.
            const bool isCrowded =
                passes_.count == 1 && (use.fixed > use.in || (space_.rows == 1 && demand_.loads > 2));
            const int64_t worthwhile = isCached ? 2 * kFullTileLanes
                                                : kFullTileLanes / (isCrowded     ? 1
                                                                    : buffers > 1 ? 2
                                                                                  : 16);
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
    const Estimate estimate_;
    struct {
        Split split;
        Buffers buffers;
        int64_t cores;
        float time = HUGE_VALF;
    } best_{};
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

}  // namespace opgen::rows
