// What one core of a row kernel does, step by step: which routine, on which tile.
#pragma once

#include "_common/kernel/basics.h"
#include "_common/tiling/row_layout.h"
#include "kernel_operator.h"

namespace opgen::rows {

// Some rows by some columns.
struct Box {
    int64_t firstRow;
    int64_t firstCol;
    int64_t outer;
    uint32_t rows;
    uint32_t cols;
    uint32_t pitch;  // the lanes from one row to the next. Those past `cols` hold anything.
};

enum class Action : uint8_t {
    kReduce,   // a tile gives a partial state
    kFetch,    // a part's state comes from the workspace, as a partial one
    kMerge,    // the partial state goes into the state
    kPublish,  // the state goes to the workspace
    kStore,
};

class Walk {
public:
    __aicore__ inline Walk(const Space& space, const Split& split) : space_(space), split_(split)
    {
        rowTiles_ = CeilDiv<int64_t>(space.rows, split.tileRows);
        colTiles_ = CeilDiv<int64_t>(space.cols > 0 ? space.cols : 1, split.tileCols);
        // A launch that stores only narrow values has nothing to share.
        parts_ = split.launch == split.passes && !split.storesWide ? 1 : split.parts;
        const int64_t units = split.units / split.parts * parts_;
        const int64_t core = AscendC::GetBlockIdx();
        const int64_t cores = AscendC::GetBlockNum();
        firstUnit_ = core * (units / cores) + Min(core, units % cores);
        endUnit_ = firstUnit_ + units / cores + (core < units % cores ? 1 : 0);
        unit_ = firstUnit_ - 1;
        pass_ = split.passes + 1;
    }

    __aicore__ inline bool Next()
    {
        startsUnit_ = false;
        if ((action_ == Action::kReduce || action_ == Action::kFetch) && !IsFirstOfPass()) {
            action_ = Action::kMerge;
            return true;
        }
        for (++step_; step_ >= endStep_;) {
            if (!NextPass()) {
                return false;
            }
        }
        if (split_.passes == 0) {
            return true;
        }
        const bool isShared = split_.parts > 1;
        abreast_ = 1;
        if (isShared && pass_ < split_.launch) {
            action_ = Action::kFetch;
            const bool halves = PartsLeft() <= 0;
            abreast_ =
                halves ? staying_ / 2 : static_cast<uint32_t>(Min<int64_t>(PartsLeft(), split_.abreast));
            staying_ = halves ? staying_ - abreast_ : split_.abreast;
        } else if (isShared && pass_ < split_.passes && step_ + 1 == endStep_) {
            action_ = Action::kPublish;
        } else {
            action_ = pass_ < split_.passes ? Action::kReduce : Action::kStore;
            EnterGroup(step_);
        }
        return true;
    }

    __aicore__ inline Action Doing() const { return action_; }
    __aicore__ inline const Box& Tile() const { return tile_; }
    __aicore__ inline int RoutineNumber() const
    {
        return pass_ < split_.passes ? 2 * pass_ + (action_ == Action::kMerge ? 1 : 0)
                                     : split_.passes + pass_;
    }
    __aicore__ inline bool IsFirstOfPass() const { return step_ == firstStep_; }
    __aicore__ inline bool StartsUnit() const { return startsUnit_; }
    __aicore__ inline bool StartsCore() const { return startsUnit_ && unit_ == firstUnit_; }
    __aicore__ inline bool StartsPeriod() const
    {
        return StartsCore() || (startsUnit_ && unit_ % split_.keptPeriod == 0);
    }
    // Of the tiles that share narrow values, one stores them.
    __aicore__ inline bool LeadsGroup() const
    {
        return space_.reducesDown ? tile_.firstRow == 0
                                  : tile_.firstCol == 0 && (tile_.outer == 0 || !space_.reducesOuter);
    }
    // The state that is published or fetched, among those of all parts of all groups.
    __aicore__ inline int64_t PartNumber() const
    {
        return action_ == Action::kPublish ? unit_ : unit_ / parts_ * split_.parts + step_ * split_.abreast;
    }
    // Parts are fetched and merged several abreast. When none are left, the upper half merges into the lower.
    __aicore__ inline int64_t PartsLeft() const { return split_.parts - step_ * split_.abreast; }
    __aicore__ inline uint32_t PartsAbreast() const { return abreast_; }
    __aicore__ inline uint32_t PartsStaying() const { return staying_; }
    __aicore__ inline uint32_t PartLanes() const
    {
        return AlignUp<uint32_t>(space_.reducesDown ? split_.tileCols : split_.tileRows, kBlockLanes);
    }
    // Which of the core's sums the unit this far ahead goes into.
    __aicore__ inline int64_t SumNumber(int ahead) const
    {
        return (unit_ + ahead - firstUnit_) * split_.sumsPerCore / (endUnit_ - firstUnit_);
    }

private:
    __aicore__ inline uint32_t Pitch(uint32_t cols) const
    {
        const uint32_t step = cols > kLongRow ? kRepeatLanes : split_.pitchStep;
        return AlignUp(cols > 0 ? cols : 1, step);
    }

    __aicore__ inline bool NextPass()
    {
        if (++pass_ > split_.passes + 1 || split_.passes == 0) {
            if (++unit_ >= endUnit_) {
                return false;
            }
            pass_ = 0;
            startsUnit_ = true;
            EnterGroup(0);
        }
        step_ = 0;
        endStep_ = 1;
        if (split_.passes > 0) {
            ChooseSteps();
        }
        firstStep_ = step_;
        return true;
    }

    __aicore__ inline void ChooseSteps()
    {
        const bool isShared = split_.parts > 1;
        const int64_t part = unit_ % parts_;
        if (isShared && pass_ < split_.launch) {
            endStep_ = CeilDiv<int64_t>(split_.parts, split_.abreast);
            for (uint32_t left = split_.abreast; left > 1; left = CeilDiv(left, 2u)) {
                ++endStep_;
            }
        } else if (isShared && pass_ > split_.launch && split_.launch < split_.passes) {
            endStep_ = 0;
        } else if (pass_ > split_.passes) {
            endStep_ = split_.storesNarrow && part == 0 ? 1 : 0;
        } else if (pass_ == split_.passes && !split_.storesWide) {
            endStep_ = 0;
        } else {
            const int64_t tiles =
                space_.reducesDown ? rowTiles_ : colTiles_ * (space_.reducesOuter ? space_.outer : 1);
            step_ = tiles * part / parts_;
            endStep_ = tiles * (part + 1) / parts_ + (isShared && pass_ < split_.passes ? 1 : 0);
        }
    }

    // The outer index changes fastest and then the rows, so that what is broadcast along them stays in UB.
    __aicore__ inline void EnterGroup(int64_t step)
    {
        const bool down = split_.passes > 0 && space_.reducesDown;
        const bool across = split_.passes > 0 && !space_.reducesDown;
        const int64_t outers = across && space_.reducesOuter ? 1 : space_.outer;
        const int64_t group = unit_ / parts_;
        const int64_t rest = group / outers;
        tile_.outer = across && space_.reducesOuter ? step / colTiles_ : group % outers;
        tile_.firstRow = (down ? step : rest % rowTiles_) * split_.tileRows;
        tile_.firstCol = (across ? step % colTiles_ : down ? rest : rest / rowTiles_) * split_.tileCols;
        tile_.rows = static_cast<uint32_t>(Min<int64_t>(split_.tileRows, space_.rows - tile_.firstRow));
        tile_.cols = static_cast<uint32_t>(Min<int64_t>(split_.tileCols, space_.cols - tile_.firstCol));
        tile_.pitch = Pitch(tile_.cols);
    }

    const Space& space_;
    const Split& split_;
    Box tile_ = {};
    int64_t rowTiles_ = 0;
    int64_t colTiles_ = 0;
    int64_t parts_ = 0;
    int64_t unit_ = 0;
    int64_t firstUnit_ = 0;
    int64_t endUnit_ = 0;
    int64_t step_ = 0;
    int64_t firstStep_ = 0;
    int64_t endStep_ = 0;
    uint32_t abreast_ = 1;
    uint32_t staying_ = 0;
    int pass_ = 0;  // after the real ones come the wide stores, and the narrow
    Action action_ = Action::kStore;
    bool startsUnit_ = false;
};

}  // namespace opgen::rows
