// A core's way through the table of a list kernel.
#pragma once

#include "_common/kernel/basics.h"
#include "_common/tiling/list_table.h"

namespace opgen::lists {

// A piece of one item. After the last comes one with no elements.
struct Tile {
    const uint64_t* row;
    int64_t offset;  // in the item
    uint32_t count;
    uint32_t partial;  // the number of its partial result

    __aicore__ inline GM_ADDR Address(uint32_t column) const
    {
        return reinterpret_cast<GM_ADDR>(row[1 + column]);
    }
};

class Walk {
public:
    template <uint32_t kWords>
    __aicore__ inline void Init(const Table<kWords>& table, uint32_t columns)
    {
        tiling = table.tiling;
        words_ = table.words;
        width_ = 1 + columns;
    }

    __aicore__ inline bool IsSingle(uint32_t column) const { return (tiling.singles >> column & 1) != 0; }

    __aicore__ inline GM_ADDR Partials(uint32_t reduction) const
    {
        return reinterpret_cast<GM_ADDR>(tiling.partials +
                                         uint64_t{reduction} * tiling.partialCount * sizeof(float));
    }

    Tiling tiling;

protected:
    const uint64_t* words_;
    uint32_t width_;
    uint32_t item_;
};

// Through this core's run of tiles.
class ElementWalk : public Walk {
public:
    __aicore__ inline Tile First()
    {
        const uint32_t core = AscendC::GetBlockIdx();
        tile_ = core * tiling.tilesPerCore + Min<uint32_t>(core, tiling.longerCores);
        endTile_ = tile_ + tiling.tilesPerCore + (core < tiling.longerCores ? 1 : 0);
        position_ = int64_t{tile_} * tiling.tileLength;
        tileEnd_ = position_ + tiling.tileLength;
        item_ = 0;
        for (uint32_t high = tiling.items - 1; item_ < high;) {
            const uint32_t middle = (item_ + high) / 2;
            if (End(middle) > position_) {
                high = middle;
            } else {
                item_ = middle + 1;
            }
        }
        start_ = item_ == 0 ? 0 : AlignUp(End(item_ - 1) + kItemGap, kItemStep);
        return Next();
    }

    __aicore__ inline Tile Next()
    {
        if (position_ == End(item_)) {
            if (++item_ == tiling.items) {
                return {};
            }
            start_ = AlignUp(position_ + kItemGap, kItemStep);
        }
        position_ = position_ < start_ ? start_ : position_;
        for (; tileEnd_ <= position_; tileEnd_ += tiling.tileLength) {
            ++tile_;
        }
        if (tile_ >= endTile_) {
            return {};
        }
        const int64_t offset = position_ - start_;
        const auto count = static_cast<uint32_t>(Min(tileEnd_, End(item_)) - position_);
        position_ += count;
        return {words_ + item_ * width_, offset, count, item_ + tile_};
    }

private:
    __aicore__ inline int64_t End(uint32_t item) const { return static_cast<int64_t>(words_[item * width_]); }

    int64_t position_;
    int64_t start_;  // of the item
    int64_t tileEnd_;
    uint32_t tile_;
    uint32_t endTile_;
};

// Through every so manyth item. A tile is all of an item's partial results.
class TotalsWalk : public Walk {
public:
    __aicore__ inline Tile First()
    {
        item_ = AscendC::GetBlockIdx();
        return Next();
    }

    __aicore__ inline Tile Next()
    {
        if (item_ >= tiling.items) {
            return {};
        }
        const uint64_t* row = words_ + item_ * width_;
        item_ += AscendC::GetBlockNum();
        return {row, 0, static_cast<uint32_t>(*row), static_cast<uint32_t>(*row >> 32)};
    }
};

template <typename Bits, typename T>
__aicore__ inline void FillWithBits(const AscendC::LocalTensor<T>& lanes, GM_ADDR address, uint32_t count)
{
    AscendC::GlobalTensor<Bits> element;
    element.SetGlobalBuffer(reinterpret_cast<__gm__ Bits*>(address));
    AscendC::Duplicate(As<Bits>(lanes), element.GetValue(0), count);
    VectorBarrier();
}

// With the one element at the address. The host gives a list kernel no single elements of other sizes.
template <typename T>
__aicore__ inline void Fill([[maybe_unused]] const AscendC::LocalTensor<T>& lanes,
                            [[maybe_unused]] GM_ADDR address, [[maybe_unused]] uint32_t count)
{
    if constexpr (sizeof(T) == 2) {
        FillWithBits<int16_t>(lanes, address, count);
    } else if constexpr (sizeof(T) == 4) {
        FillWithBits<int32_t>(lanes, address, count);
    }
}

}  // namespace opgen::lists
