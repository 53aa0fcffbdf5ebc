// Reductions that take more than one tile: the tiles of each pass, and the states that merge between them.
#pragma once

#include "_common/kernel/row_tiles.h"

namespace opgen::rows {

// After the passes that reduce comes one that stores tiles, and one that stores the reduced values.
class Passes : public Tiles {
public:
    // The tiles that this launch takes in a pass.
    __aicore__ inline int64_t Steps(int64_t unit, int pass) const
    {
        const bool isDue = tiling_.parts == 1 || tiling_.launch == Min<int>(pass, tiling_.passes);
        if (pass > tiling_.passes) {
            return isDue && tiling_.storesReduced && PartOf(unit) == 0 ? 1 : 0;
        }
        const bool hasWork = isDue && (pass < tiling_.passes || tiling_.storesTiles);
        return hasWork ? FirstStep(PartOf(unit) + 1) - FirstStep(PartOf(unit)) : 0;
    }

    __aicore__ inline Tile At(int64_t unit, int pass, int64_t step) const
    {
        const int64_t group = (share_.first + unit) / parts_;
        const int64_t at = FirstStep(PartOf(unit)) + step;
        const int64_t outer = tiling_.reducesOuter ? at / colTiles_ : group % tiling_.outer;
        const int64_t rest = tiling_.reducesOuter ? group : group / tiling_.outer;
        Tile tile =
            tiling_.reducesDown ? Entered(unit, at, rest, outer) : Entered(unit, rest, at % colTiles_, outer);
        tile.pass = pass;
        tile.startsPass = step == 0;
        return tile;
    }

    // A unit's first tile, or its whole row if that stays in UB.
    __aicore__ inline Tile Unit(int64_t unit) const
    {
        Tile tile = At(unit, 0, 0);
        if (tiling_.holdsRows) {
            tile.cols = static_cast<uint32_t>(tiling_.cols);
            tile.pitch = AlignUp(tile.cols, kRepeatLanes);
        }
        return tile;
    }

    // Whether this launch leaves its states of a pass in the workspace, or finds all cores' states there.
    __aicore__ inline bool Publishes(int pass) const { return tiling_.parts > 1 && tiling_.launch == pass; }
    __aicore__ inline bool Collects(int pass) const { return tiling_.launch > pass; }

    // Among all parts of all groups.
    __aicore__ inline int64_t PartNumber(const Tile& unit) const { return share_.first + unit.unit; }
    __aicore__ inline int64_t FirstPart(const Tile& unit) const
    {
        return PartNumber(unit) / parts_ * tiling_.parts;
    }

private:
    __aicore__ inline int64_t PartOf(int64_t unit) const { return (share_.first + unit) % parts_; }
    __aicore__ inline int64_t FirstStep(int64_t part) const
    {
        const int64_t across = colTiles_ * (tiling_.reducesOuter ? tiling_.outer : 1);
        return (tiling_.reducesDown ? rowTiles_ : across) * part / parts_;
    }
};

// The tiles whose inputs are to be copied, in order. It runs ahead of the work.
template <typename Order>
class LookaheadIn {
public:
    __aicore__ inline void Init(const Order& tiles, const Tiling& tiling, int passes)
    {
        tiles_ = &tiles;
        passes_ = tiling.holdsRows ? 0 : passes;
    }

    __aicore__ inline bool Next()
    {
        if (passes_ == 0) {
            return ++step_ < tiles_->Count();
        }
        for (++step_; unit_ < tiles_->Count() && step_ >= tiles_->Steps(unit_, pass_); step_ = 0) {
            if (++pass_ == passes_) {
                pass_ = 0;
                ++unit_;
            }
        }
        return unit_ < tiles_->Count();
    }

    __aicore__ inline Tile Current() const
    {
        return passes_ == 0 ? tiles_->Unit(step_) : tiles_->At(unit_, pass_, step_);
    }

private:
    const Order* tiles_;
    int passes_;  // none if a whole row comes at once
    int pass_ = 0;
    int64_t unit_ = 0;
    int64_t step_ = -1;
};

using Lookahead = LookaheadIn<Passes>;

// The words of state that one pass makes.
struct StateWords {
    uint32_t first;
    uint32_t count;
};

// Each word has a buffer for the tiles so far, and one for the tile or part that is to be merged into that.
class States {
public:
    __aicore__ inline void Init(const Floats& buffer, GM_ADDR workspace, const Tiling& tiling,
                                const UbSizes& ub)
    {
        buffer_ = As<int32_t>(buffer);
        workspace_ = workspace;
        length_ = ub.reducedLength;
        partLanes_ = AlignUp<uint32_t>(tiling.reducesDown ? tiling.tileCols : tiling.tileRows, kBlockLanes);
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

    // The first of a pass has nothing to merge with.
    template <typename T>
    __aicore__ inline void Put(uint32_t word, const AscendC::LocalTensor<T>& values, bool isFirst,
                               uint32_t count) const
    {
        opgen::Copy(isFirst ? Merged<int32_t>(word) : Partial<int32_t>(word), As<int32_t>(values), count);
    }

    __aicore__ inline void Store(const Bytes& results, const StateWords& words, const Tile& unit) const
    {
        VectorBarrier();
        for (uint32_t at = 0; at < words.count; ++at) {
            opgen::Copy(As<int32_t>(results)[at * length_], Merged<int32_t>(words.first + at),
                        unit.ReducedCount());
        }
    }

    __aicore__ inline void CopyOut(const Bytes& results, const StateWords& words, int64_t part,
                                   const Tile& unit) const
    {
        for (uint32_t at = 0; at < words.count; ++at) {
            CopyGm<Direction::kOut>(results[at * length_ * kLaneBytes],
                                    InWorkspace(words.first + at, part, unit),
                                    {1, unit.ReducedCount() * kLaneBytes});
        }
    }

    __aicore__ inline void CopyIn(const Bytes& batch, const StateWords& words, int64_t firstPart,
                                  uint32_t parts, const Tile& unit) const
    {
        for (uint32_t at = 0; at < words.count; ++at) {
            CopyPieces<Direction::kIn>(
                batch[at * parts * partLanes_ * kLaneBytes], InWorkspace(words.first + at, firstPart, unit),
                parts, unit.ReducedCount() * kLaneBytes, length_ * kLaneBytes, partLanes_ * kLaneBytes);
        }
    }

    // The lanes that so many parts take side by side.
    __aicore__ inline uint32_t LanesOf(uint32_t parts, const Tile& unit) const
    {
        return (parts - 1) * partLanes_ + unit.ReducedCount();
    }

    // From a batch of so many parts, starting at one of them.
    __aicore__ inline void Load(const Bytes& batch, const StateWords& words, uint32_t parts, uint32_t part,
                                bool isFirst, uint32_t lanes) const
    {
        VectorBarrier();
        for (uint32_t at = 0; at < words.count; ++at) {
            Put(words.first + at, As<int32_t>(batch)[(at * parts + part) * partLanes_], isFirst, lanes);
        }
    }

    // Of the parts that lie side by side, those from this one on become the partial ones.
    __aicore__ inline void SplitAt(const StateWords& words, uint32_t part, uint32_t lanes) const
    {
        VectorBarrier();
        for (uint32_t word = words.first; word < words.first + words.count; ++word) {
            Put(word, Merged<int32_t>(word)[part * partLanes_], /*isFirst=*/false, lanes);
        }
    }

private:
    // The parts of one word follow each other.
    __aicore__ inline GM_ADDR InWorkspace(uint32_t word, int64_t part, const Tile& unit) const
    {
        return workspace_ + (word * unit.allUnits + part) * length_ * kLaneBytes;
    }

    Ints buffer_;
    GM_ADDR workspace_;
    uint32_t length_;
    uint32_t partLanes_;
};

}  // namespace opgen::rows
