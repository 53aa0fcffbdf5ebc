// The sort between the two routines of a general row kernel.
#pragma once

#include "_common/kernel/row_tiles.h"
#include "_common/kernel/sorts.h"

namespace opgen::rows {

class Sorter {
public:
    // `sorted` has a buffer for each word that Sorted() gives, and one more.
    __aicore__ inline void Init(const Floats& scratch, const Floats& sorted, const sorts::RowTiling& tiling)
    {
        tiling_ = tiling;
        offsets_ = As<int32_t>(sorted);
        batchRows_ = tiling.batchLength / tiling.pitch;
        batches_.Init(scratch, tiling.batchLength, tiling.pitch);
    }

    // The same rows, with the columns that the sort keeps.
    __aicore__ inline Tile Kept(Tile tile) const
    {
        tile.cols = tiling_.keptCols;
        tile.pitch = tiling_.keptPitch;
        return tile;
    }

    // Word 0 has the positions, and the others what Take has put there.
    template <typename T>
    __aicore__ inline AscendC::LocalTensor<T> Sorted(uint32_t word) const
    {
        return As<T>(offsets_)[(word + 1) * tiling_.sortedLength];
    }

    // By the digits of a key, from its score on.
    template <typename... Digits>
    __aicore__ inline void Sort(const Tile& tile, const Digits&... each)
    {
        const Floats digits[sorts::kMostDigits] = {each...};
        const uint32_t needed = batches_.NeededDigits(digits, sizeof...(each), tile);
        const uint32_t pitch = tiling_.keptPitch;
        const uint32_t kept = tiling_.first < pitch ? pitch : tiling_.first + 1u;
        const Ints indices = Sorted<int32_t>(0);
        for (uint32_t row = 0; row < tile.rows; row += batchRows_) {
            const Shape batch{Min(batchRows_, tile.rows - row), tile.cols, tile.pitch};
            batches_.Sort(digits, needed, row * tile.pitch, batch, kept);
            batches_.TakeIndices(indices[row * pitch], pitch, tiling_.first, batch);
        }
        VectorBarrier();
        sorts::IndicesToOffsets(offsets_, indices, tile.rows * pitch);
        sorts::IndicesToColumns(indices, tile.rows * pitch);
        VectorBarrier();
    }

    // The lanes of a tile at the positions that the sort keeps.
    template <typename T>
    __aicore__ inline void Take(uint32_t word, const AscendC::LocalTensor<T>& lanes, const Tile& tile) const
    {
        const uint32_t pitch = tiling_.keptPitch;
        for (uint32_t row = 0; row < tile.rows; row += batchRows_) {
            AscendC::Gather(Sorted<T>(word)[row * pitch], lanes[row * tile.pitch],
                            As<uint32_t>(offsets_)[row * pitch], 0, Min(batchRows_, tile.rows - row) * pitch);
        }
    }

private:
    sorts::BatchSorter batches_;
    sorts::RowTiling tiling_;
    Ints offsets_;
    uint32_t batchRows_;
};

}  // namespace opgen::rows
