// Reductions that take more than one tile: the tiles of each pass, and the states that merge between them.
#pragma once

#include "_common/kernel/row_tiles.h"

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
        const Quotient byOuter(byParts.whole, tiling_.reducesOuter ? 1 : tiling_.outer);
        Unit unit;
        unit.group = byOuter.whole;
        unit.part = static_cast<uint32_t>(byParts.rest);
        unit.firstStep = Quotient(groupSteps_ * unit.part, parts_).whole;
        unit.steps = Quotient(groupSteps_ * (unit.part + 1), parts_).whole - unit.firstStep;
        unit.unit = number;
        unit.outer = byOuter.rest;
        static_cast<Tile&>(unit) = At(unit, 0, 0);
        if (tiling_.holdsRows) {
            unit.cols = static_cast<uint32_t>(tiling_.cols);
            unit.pitch = AlignUp(unit.cols, kRepeatLanes);
            SetPeriod(unit, unit.group);
        }
        return unit;
    }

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

// The tiles whose inputs are to be copied, in order. It runs ahead of the work.
template <typename Order>
class LookaheadIn {
public:
    __aicore__ inline void Init(const Order& tiles, const Tiling& tiling, int passes)
    {
        tiles_ = &tiles;
        holdsRows_ = tiling.holdsRows;
        pass_ = passes_ = holdsRows_ ? 1 : passes;
    }

    __aicore__ inline bool Next()
    {
        for (++step_; step_ >= steps_; step_ = 0) {
            if (++pass_ >= passes_) {
                if (number_ == tiles_->Count()) {
                    steps_ = 0;
                    return false;
                }
                unit_ = tiles_->UnitAt(number_++);
                pass_ = 0;
            }
            steps_ = holdsRows_ ? 1 : tiles_->Steps(unit_, pass_);
        }
        return true;
    }

    __aicore__ inline Tile Current() const
    {
        return holdsRows_ ? static_cast<const Tile&>(unit_) : tiles_->At(unit_, pass_, step_);
    }

private:
    const Order* tiles_;
    Unit unit_{};
    int64_t number_ = 0;  // of the next unit
    int64_t step_ = 0;
    int64_t steps_ = 0;
    int pass_;
    int passes_;
    bool holdsRows_;  // a whole row comes at once
};

using Lookahead = LookaheadIn<Passes>;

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

    __aicore__ inline void StartPass() { merged_ = waiting_ = target_ = 0; }

    // A tile's state goes beside those that wait.
    template <typename T>
    __aicore__ inline void Put(uint32_t word, const AscendC::LocalTensor<T>& values, uint32_t count) const
    {
        opgen::Copy(buffer_[2 * word * length_ + target_], As<int32_t>(values), count);
    }

    // After each tile. Returns the lanes that are now to be merged, if any.
    __aicore__ inline uint32_t EndTile(bool isLast, const Unit& unit)
    {
        target_ += partLanes_;
        return ++waiting_ < abreast_ && !isLast ? 0 : EndRound(waiting_, unit);
    }

    template <typename T>
    __aicore__ inline void PutMerged(uint32_t word, const AscendC::LocalTensor<T>& values,
                                     uint32_t count) const
    {
        opgen::Copy(Merged<T>(word), values, count);
    }

    // The states that lie abreast merge by halves. This returns the lanes of one such step.
    __aicore__ inline bool CanHalve() const { return merged_ > 1; }
    __aicore__ inline uint32_t Halve(const StateWords& words, const Unit& unit)
    {
        const uint32_t lanes = LanesOf(merged_ / 2, unit);
        merged_ -= merged_ / 2;
        VectorBarrier();
        for (uint32_t word = words.first; word < words.first + words.count; ++word) {
            opgen::Copy(Partial<int32_t>(word), Merged<int32_t>(word)[merged_ * partLanes_], lanes);
        }
        return lanes;
    }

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

    // From a batch of so many parts, starting at one of them. Returns the lanes to be merged, if any.
    __aicore__ inline uint32_t Load(const Bytes& batch, const StateWords& words, uint32_t parts,
                                    uint32_t part, const Unit& unit)
    {
        const uint32_t taken = Min(abreast_, parts - part);
        VectorBarrier();
        for (uint32_t at = 0; at < words.count; ++at) {
            Put(words.first + at, As<int32_t>(batch)[(at * parts + part) * partLanes_], taken * partLanes_);
        }
        return EndRound(taken, unit);
    }

private:
    __aicore__ inline uint32_t LanesOf(uint32_t states, const Unit& unit) const
    {
        return (states - 1) * partLanes_ + unit.lines;
    }

    // The first round has nothing to merge with.
    __aicore__ inline uint32_t EndRound(uint32_t states, const Unit& unit)
    {
        waiting_ = 0;
        target_ = length_;
        if (merged_ > 0) {
            return LanesOf(states, unit);
        }
        merged_ = states;
        return 0;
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
};

}  // namespace opgen::rows
