// A result of a general row kernel that is a partial gradient. It may go to the same place as another, and
// for a broadcast tensor its rows are added up.
#pragma once

#include "_common/kernel/row_outputs.h"
#include "_common/kernel/row_trees.h"

namespace opgen::rows {

template <Form kForm>
class GradientOutput : public Output<kForm> {
public:
    __aicore__ inline void AddToPartner(const Floats& lanes, const Bytes* all, const Tile& tile) const
    {
        if (this->layout_.isAdded) {
            const Floats total = As<float>(all[this->layout_.partner]);
            AscendC::Add(total, total, lanes, this->Count(tile));
        }
    }

    // The lanes are spent.
    __aicore__ inline void Store(const Bytes& results, const Floats& lanes, const Staging& staging,
                                 const Tile& tile) const
    {
        if (!this->layout_.isSummed) {
            Output<kForm>::Store(results, lanes, staging, tile);
            return;
        }
        const Floats sum = As<float>(AtBlock(this->own_, this->operand_.spare));
        const Floats next = EndsSum(tile) ? As<float>(this->Queued(results)) : sum;
        const bool startsSum = tile.unit == 0 || SumNumber(tile, -1) != SumNumber(tile, 0);
        ReduceColumns<kAdd>(startsSum ? next : lanes, lanes, lanes, tile);
        if (!startsSum) {
            VectorBarrier();
            AscendC::Add(next, sum, lanes, tile.cols);
        }
    }

    __aicore__ inline void CopyOut(const Bytes& results, const Tile& tile) const
    {
        Output<kForm>::CopyOut(results, tile);
        if (this->layout_.isSummed && EndsSum(tile)) {
            const int64_t sum = AscendC::GetBlockIdx() * SumsPerCore(tile) + SumNumber(tile, 0);
            const uint32_t bytes = tile.cols * kLaneBytes;
            CopyGm<Direction::kOut>(this->Queued(results), this->address_ + sum * bytes, {1, bytes});
        }
    }

private:
    __aicore__ static inline int64_t SumsPerCore(const Tile& tile)
    {
        return CeilDiv(tile.allUnits / CoresOf(*tile.tiling), kTilesPerSum);
    }
    // Which of the core's sums the tile this far ahead goes into.
    __aicore__ static inline int64_t SumNumber(const Tile& tile, int ahead)
    {
        return (tile.unit + ahead) * SumsPerCore(tile) / tile.units;
    }
    __aicore__ static inline bool EndsSum(const Tile& tile)
    {
        return SumNumber(tile, 1) != SumNumber(tile, 0);
    }
};

}  // namespace opgen::rows
