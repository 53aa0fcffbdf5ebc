// Reductions that take more than one tile: the tiles of each pass, and the states that merge between them.
#pragma once

#include "_common/kernel/row_tiles.h"
#include "_common/kernel/walks.h"

namespace opgen::rows {

// A part of a group, as its first tile, or as its whole row if that stays in UB.
struct Unit : Tile {
    int64_t group;  // without the outer index
    int64_t firstStep;
    int64_t steps;  // the tiles that it takes in a pass
    uint32_t part;
};

// After the passes that reduce comes one that stores tiles, and one that stores the reduced values.
class Passes : public Tiles {
public:
    __aicore__ inline void Init(const Tiling& tiling, const DimsView& dims)
    {
        CountTiles(tiling, dims);
        int64_t groups = tiling.outer;
        if (tiling.reducesDown) {
            groups *= colTiles_;
            groupSteps_ = rowTiles_;
        } else if (tiling.reducesOuter) {
            groups = rowTiles_;
            groupSteps_ = colTiles_ * tiling.outer;
        } else {
            groups *= Quotient(rowTiles_, lineTiles_).whole;
            groupSteps_ = colTiles_ * lineTiles_;
        }
        units_ = groups * tiling.parts;
        // A launch that stores only reduced values has nothing to share.
        parts_ = tiling.launch == tiling.passes && !tiling.storesTiles ? 1 : tiling.parts;
        share_ = ShareAmong(groups * parts_, CoresOf(tiling));
    }

    __aicore__ inline Unit UnitAt(int64_t number) const
    {
        const Quotient byParts(share_.first + number, parts_);
        const int64_t inner = tiling_.reducesDown ? colTiles_ : tiling_.reducesOuter ? 1 : tiling_.outer;
        const Quotient byInner(byParts.whole, inner);
        Unit unit{};
        unit.group = tiling_.reducesDown ? byInner.rest : byInner.whole;
        unit.part = static_cast<uint32_t>(byParts.rest);
        unit.firstStep = Quotient(groupSteps_ * unit.part, parts_).whole;
        unit.steps = Quotient(groupSteps_ * (unit.part + 1), parts_).whole - unit.firstStep;
        unit.unit = number;
        unit.outer = tiling_.reducesDown ? byInner.whole : byInner.rest;
        return unit;
    }

    __aicore__ inline void Begin(Unit& unit, const Tile& first) const
    {
        static_cast<Tile&>(unit) = first;
        if (tiling_.holdsRows) {
            unit.pass = 0;
            unit.firstCol = 0;
            unit.cols = static_cast<uint32_t>(tiling_.cols);
            unit.pitch = AlignUp(unit.cols, kRepeatLanes);
            SetPeriod(unit, unit.group);
        }
    }

    __aicore__ inline bool HoldsRows() const { return tiling_.holdsRows; }
    __aicore__ inline int LastPass() const { return tiling_.passes + tiling_.storesReduced; }

    // The tiles that this launch takes in a pass.
    __aicore__ inline int64_t Steps(const Unit& unit, int pass) const
    {
        if (tiling_.parts > 1 && tiling_.launch != Min<int>(pass, tiling_.passes)) {
            return 0;
        }
        if (pass > tiling_.passes) {
            return tiling_.storesReduced && unit.part == 0 ? 1 : 0;
        }
        return pass < tiling_.passes || tiling_.storesTiles ? unit.steps : 0;
    }

    __aicore__ inline Tile At(const Unit& unit, int pass, int64_t step) const
    {
        int64_t rowTile = unit.firstStep + step;
        int64_t colTile = unit.group;
        int64_t outer = unit.outer;
        if (!tiling_.reducesDown) {
            const Quotient byCols(rowTile, colTiles_);
            colTile = byCols.rest;
            rowTile = tiling_.reducesOuter ? unit.group : unit.group * lineTiles_ + byCols.whole;
            outer = tiling_.reducesOuter ? byCols.whole : outer;
        }
        Tile tile = Entered(unit.unit, rowTile, colTile, outer);
        tile.pass = pass;
        return tile;
    }

    // Whether this launch leaves its states of a pass in the workspace, or finds all cores' states there.
    __aicore__ inline bool Publishes(int pass) const { return tiling_.parts > 1 && tiling_.launch == pass; }
    __aicore__ inline bool Collects(int pass) const { return tiling_.launch > pass; }

    // Among all parts of all groups.
    __aicore__ inline int64_t PartNumber(const Unit& unit) const { return share_.first + unit.unit; }
    __aicore__ inline int64_t FirstPart(const Unit& unit) const
    {
        return parts_ == 1 ? PartNumber(unit) * tiling_.parts : PartNumber(unit) - unit.part;
    }

protected:
    int64_t parts_;

private:
    int64_t groupSteps_;
};

// Goes over a core's tiles, pass by pass. The first `kCopying` passes have inputs.
template <typename Order, int kCopying>
class PassCursor {
public:
    __aicore__ inline void Init(const Order& tiles, bool fetches)
    {
        tiles_ = &tiles;
        takesRows_ = fetches && tiles.HoldsRows();
        pass_ = passes_ = takesRows_ ? 1 : fetches ? kCopying : tiles.LastPass() + 1;
    }

    __aicore__ inline bool Next()
    {
        startsUnit_ = false;
        for (++step_; step_ >= steps_; step_ = 0) {
            if (++pass_ >= passes_) {
                if (++number_ >= tiles_->Count()) {
                    steps_ = 0;
                    return false;
                }
                unit_ = tiles_->UnitAt(number_);
                pass_ = 0;
                startsUnit_ = true;
            }
            steps_ = takesRows_ ? 1 : tiles_->Steps(unit_, pass_);
        }
        tile_ = tiles_->At(unit_, pass_, step_);
        tile_.startsPass = step_ == 0;
        tile_.endsPass = step_ + 1 == steps_;
        if (startsUnit_) {
            tiles_->Begin(unit_, tile_);
        }
        return true;
    }

    __aicore__ inline const Tile& Current() const { return takesRows_ ? unit_ : tile_; }
    __aicore__ inline const Unit& CurrentUnit() const { return unit_; }
    __aicore__ inline int64_t UnitNumber() const { return number_; }
    __aicore__ inline bool StartsUnit() const { return startsUnit_; }
    // Of one that no cores share.
    __aicore__ inline bool EndsUnit() const { return tile_.endsPass && pass_ + 1 == passes_; }

private:
    const Order* tiles_;
    Unit unit_;
    Tile tile_;
    int64_t number_ = -1;
    int64_t step_ = 0;
    int64_t steps_ = 0;
    int pass_;
    int passes_;
    bool startsUnit_;
    bool takesRows_;  // a whole row comes at once
};

// The words of state that one pass makes.
struct StateWords {
    uint32_t first;
    uint32_t count;
};

// Each word has a buffer for the states so far, and one for those that are to be merged into them. A merge is
// many short instructions, so the states of several tiles or parts lie abreast and merge at once.
class States {
public:
    __aicore__ inline void Init(const Floats& buffer, GM_ADDR workspace, const Tiling& tiling,
                                const UbSizes& ub)
    {
        buffer_ = As<int32_t>(buffer);
        workspace_ = workspace;
        length_ = ub.reducedLength;
        abreast_ = tiling.abreast;
        const uint32_t lines = tiling.reducesDown    ? tiling.tileCols
                               : tiling.lineRows > 1 ? 1
                                                     : tiling.tileRows;
        partLanes_ = AlignUp(lines, kBlockLanes);
    }

    template <typename T>
    __aicore__ inline AscendC::LocalTensor<T> Merged(uint32_t word) const
    {
        return As<T>(buffer_[2 * word * length_]);
    }

    template <typename T>
    __aicore__ inline AscendC::LocalTensor<T> Partial(uint32_t word) const
    {
        return As<T>(buffer_[(2 * word + 1) * length_]);
    }

    __aicore__ inline void StartPass()
    {
        merged_ = waiting_ = target_ = due_ = 0;
        isLast_ = false;
    }

    // A tile's state goes beside those that wait.
    template <typename T>
    __aicore__ inline void Put(uint32_t word, const AscendC::LocalTensor<T>& values, uint32_t count) const
    {
        opgen::Copy(buffer_[2 * word * length_ + target_], As<int32_t>(values), count);
    }

    __aicore__ inline void EndTile(const Tile& tile)
    {
        target_ += partLanes_;
        if (++waiting_ >= abreast_ || tile.endsPass) {
            EndRound(waiting_, tile.endsPass, tile);
        }
    }

    template <typename T>
    __aicore__ inline void PutMerged(uint32_t word, const AscendC::LocalTensor<T>& values,
                                     uint32_t count) const
    {
        opgen::Copy(Merged<T>(word), values, count);
    }

    // Whether Lanes() are now to be merged. After the last round, the states that lie abreast merge by
    // halves.
    __aicore__ inline bool NextMerge(const StateWords& words, const Tile& tile)
    {
        lanes_ = due_;
        due_ = 0;
        if (lanes_ == 0 && isLast_ && merged_ > 1) {
            lanes_ = LanesOf(merged_ / 2, tile);
            merged_ -= merged_ / 2;
            VectorBarrier();
            for (uint32_t word = words.first; word < words.first + words.count; ++word) {
                opgen::Copy(Partial<int32_t>(word), Merged<int32_t>(word)[merged_ * partLanes_], lanes_);
            }
        }
        return lanes_ > 0;
    }

    __aicore__ inline uint32_t Lanes() const { return lanes_; }

    // Between cores, a state is whole blocks. One copy then takes all its words.
    __aicore__ inline void Store(const Bytes& results, const StateWords& words, const Unit& unit) const
    {
        AscendC::Duplicate(As<int32_t>(results), 0, words.count * partLanes_);
        VectorBarrier();
        for (uint32_t at = 0; at < words.count; ++at) {
            opgen::Copy(As<int32_t>(results)[at * partLanes_], Merged<int32_t>(words.first + at), unit.lines);
        }
    }

    __aicore__ inline void CopyOut(const Bytes& results, const StateWords& words, int64_t part,
                                   const Unit& unit) const
    {
        CopyStates<Direction::kOut>(results, words, part, 1, unit);
    }

    __aicore__ inline void CopyIn(const Bytes& batch, const StateWords& words, int64_t firstPart,
                                  uint32_t parts, const Unit& unit) const
    {
        CopyStates<Direction::kIn>(batch, words, firstPart, parts, unit);
    }

    // From a batch of so many parts, starting at one of them.
    __aicore__ inline void Load(const Bytes& batch, const StateWords& words, uint32_t parts, uint32_t part,
                                bool isLastBatch, const Unit& unit)
    {
        const uint32_t taken = Min(abreast_, parts - part);
        VectorBarrier();
        for (uint32_t at = 0; at < words.count; ++at) {
            Put(words.first + at, As<int32_t>(batch)[(at * parts + part) * partLanes_], taken * partLanes_);
        }
        EndRound(taken, isLastBatch && part + taken == parts, unit);
    }

private:
    __aicore__ inline uint32_t LanesOf(uint32_t states, const Tile& tile) const
    {
        return (states - 1) * partLanes_ + tile.lines;
    }

    // The first round has nothing to merge with.
    __aicore__ inline void EndRound(uint32_t states, bool isLast, const Tile& tile)
    {
        waiting_ = 0;
        target_ = length_;
        isLast_ = isLast;
        if (merged_ > 0) {
            due_ = LanesOf(states, tile);
        } else {
            merged_ = states;
        }
    }

    // In the workspace, the parts of one word follow each other.
    template <Direction kDirection>
    __aicore__ inline void CopyStates(const Bytes& ub, const StateWords& words, int64_t firstPart,
                                      uint32_t parts, const Unit& unit) const
    {
        const uint32_t partBytes = partLanes_ * kLaneBytes;
        const uint32_t gap = static_cast<uint32_t>(unit.allUnits - parts) * partBytes;
        CopyGm<kDirection>(ub, workspace_ + (words.first * unit.allUnits + firstPart) * partBytes,
                           {words.count, parts * partBytes, gap});
    }

    Ints buffer_;
    GM_ADDR workspace_;
    uint32_t length_;
    uint32_t partLanes_;
    uint32_t abreast_;
    uint32_t merged_;   // the states that lie abreast in the first buffer
    uint32_t waiting_;  // those of this round
    uint32_t target_;   // where the next goes, from the start of its word's first buffer
    uint32_t due_;
    uint32_t lanes_;
    bool isLast_;
};

}  // namespace opgen::rows
