// The tiles of one core of a general row kernel.
#pragma once

#include "_common/kernel/operands.h"
#include "_common/kernel/row_strips.h"
#include "_common/tiling/row_layout.h"

namespace opgen::rows {

// Some rows by some columns.
struct Tile : Shape {
    // One for each row, or for each column.
    __aicore__ inline uint32_t ReducedCount() const { return tiling->reducesDown ? cols : rows; }

    // The lanes that go into each reduced value.
    __aicore__ inline float ReducedLanes() const
    {
        return static_cast<float>(static_cast<int32_t>(tiling->reducesDown ? rows : cols));
    }

    // Of the tiles that share reduced values, one stores them.
    __aicore__ inline bool LeadsGroup() const
    {
        return tiling->reducesDown ? firstRow == 0 : firstCol == 0 && (outer == 0 || !tiling->reducesOuter);
    }

    // Where one of its rows starts in a tensor, given that tensor's first stride and its number.
    __aicore__ inline int64_t RowOffset(uint32_t row, int64_t firstStride, uint32_t number) const
    {
        int64_t offset = 0;
        int64_t rest = firstRow + row;
        for (int dim = 0; dim < tiling->dims; ++dim) {
            const int64_t stride = dim == 0 ? firstStride : dims.strides[number * kFurtherDims + dim - 1];
            rest = dim == tiling->rowDims ? outer : rest;
            if (dim + 1 == tiling->rowDims || dim + 1 == tiling->dims) {  // the outermost needs no division
                offset += rest * stride;
            } else {
                offset += rest % dims.shape[dim] * stride;
                rest /= dims.shape[dim];
            }
        }
        return offset;
    }

    // How many rows follow each other by a tensor's first stride.
    __aicore__ inline int64_t RunRows(const Layout& layout) const
    {
        int64_t run = layout.runDims == tiling->rowDims ? tiling->rows : 1;
        for (int dim = 0; layout.runDims < tiling->rowDims && dim < layout.runDims; ++dim) {
            run *= dims.shape[dim];
        }
        return run;
    }

    int64_t firstRow;
    int64_t firstCol;
    int64_t outer;
    int64_t unit;  // among this core's
    int64_t units;
    int64_t allUnits;
    const Tiling* tiling;
    DimsView dims;
    int pass;
    bool startsPass;
    bool startsPeriod;  // within one, the kept inputs stay the same
    bool endsPeriod;
};

__aicore__ inline int64_t CoresOf(const Tiling& tiling) { return AscendC::GetBlockNum() - tiling.idleCores; }

class Tiles {
public:
    __aicore__ inline void Init(const Tiling& tiling, const DimsView& dims)
    {
        tiling_ = tiling;
        dims_ = dims;
        rowTiles_ = CeilDiv(tiling.rows, tiling.tileRows);
        colTiles_ = CeilDiv<int64_t>(tiling.cols > 0 ? tiling.cols : 1, tiling.tileCols);
        // Each tile is a group, unless the reduction runs over several.
        groups_ = (tiling.passes == 0   ? rowTiles_ * colTiles_
                   : tiling.reducesDown ? colTiles_
                                        : rowTiles_) *
                  (tiling.passes > 0 && tiling.reducesOuter ? 1 : tiling.outer);
        // A launch that stores only reduced values has nothing to share.
        parts_ = tiling.launch == tiling.passes && !tiling.storesTiles ? 1 : tiling.parts;
        share_ = ShareAmong(groups_ * parts_, CoresOf(tiling));
    }

    // Of this core's units.
    __aicore__ inline int64_t Count() const { return share_.count; }

    // The outer index changes fastest and then the rows, so that what is broadcast along them stays in UB.
    __aicore__ inline Tile At(int64_t unit) const
    {
        const int64_t number = share_.first + unit;
        const int64_t rest = number / tiling_.outer;
        return Entered(unit, rest % rowTiles_, rest / rowTiles_, number % tiling_.outer);
    }

protected:
    __aicore__ inline Tile Entered(int64_t unit, int64_t rowTile, int64_t colTile, int64_t outer) const
    {
        Tile tile{};
        tile.firstRow = rowTile * tiling_.tileRows;
        tile.firstCol = colTile * tiling_.tileCols;
        tile.outer = outer;
        tile.rows = static_cast<uint32_t>(Min<int64_t>(tiling_.tileRows, tiling_.rows - tile.firstRow));
        tile.cols = static_cast<uint32_t>(Min<int64_t>(tiling_.tileCols, tiling_.cols - tile.firstCol));
        tile.pitch =
            AlignUp(tile.cols > 0 ? tile.cols : 1, tile.cols > kLongRow ? kRepeatLanes : tiling_.pitchStep);
        tile.unit = unit;
        tile.units = share_.count;
        tile.allUnits = groups_ * tiling_.parts;
        tile.tiling = &tiling_;
        tile.dims = dims_;
        const int64_t period = tiling_.outer > 1 ? tiling_.outer : rowTiles_;
        const int64_t phase = tiling_.outer > 1 ? outer : rowTile;
        tile.startsPeriod = unit == 0 || phase == 0;
        tile.endsPeriod = unit + 1 == share_.count || phase + 1 == period;
        return tile;
    }

    Tiling tiling_;
    DimsView dims_;
    Share share_;
    int64_t rowTiles_;
    int64_t colTiles_;
    int64_t groups_;
    int64_t parts_;
};

}  // namespace opgen::rows
