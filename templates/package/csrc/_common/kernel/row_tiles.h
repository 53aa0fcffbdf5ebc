// The tiles of one core of a general row kernel.
#pragma once

#include "_common/kernel/operands.h"
#include "_common/kernel/row_strips.h"
#include "_common/tiling/row_layout.h"

namespace opgen::rows {

// Some rows by some columns.
struct Tile : Shape {
    // One for each line.
    __aicore__ inline uint32_t ReducedCount() const { return lines; }

    // The lanes that go into each reduced value.
    __aicore__ inline float ReducedLanes() const
    {
        return static_cast<float>(static_cast<int32_t>(tiling->reducesDown ? rows : lineRows * cols));
    }

    // Across the columns: each line as one row, with the padding between its own.
    __aicore__ inline Shape JoinedRows() const { return {lines, lineRows * pitch, lineRows * pitch}; }

    // Where it starts along the one dimension that is reduced. With a single column, that is the outer index.
    __aicore__ inline int32_t FirstInLine() const
    {
        return static_cast<int32_t>(tiling->reducesDown    ? firstRow
                                    : tiling->reducesOuter ? firstCol + outer
                                                           : firstCol);
    }

    // Of the tiles that share reduced values, one stores them.
    __aicore__ inline bool LeadsGroup() const
    {
        return tiling->reducesDown ? firstRow == 0
                                   : firstCol == 0 && firstRow == firstLine * tiling->lineRows &&
                                         (outer == 0 || !tiling->reducesOuter);
    }

    // Where one of its rows starts in a tensor.
    __aicore__ inline int64_t RowOffset(uint32_t row, const Layout& layout) const
    {
        if (dims.strides != nullptr) {
            return RowOffset(row, layout.stride, layout.operand.number);
        }
        const int64_t at = firstRow + row;
        if (layout.isOneRun || tiling->rowDims == 1) {
            return at * layout.stride + outer * layout.nextStride;
        }
        const int64_t next = at / tiling->innerRows;
        return (at - next * tiling->innerRows) * layout.stride + next * layout.nextStride;
    }

    // The same, given the tensor's first stride and its number, for a call of one dimension or with
    // FurtherDims.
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
        if (layout.isOneRun || layout.runDims == 0) {
            return layout.isOneRun ? tiling->rows : 1;
        }
        if (dims.shape == nullptr) {
            return tiling->innerRows;
        }
        int64_t run = dims.shape[0];
        for (int dim = 1; dim < layout.runDims; ++dim) {
            run *= dims.shape[dim];
        }
        return run;
    }

    uint32_t lines;
    uint32_t lineRows;  // those that it holds of each line that runs across
    int64_t firstLine;  // of those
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
    bool endsPass;
    bool startsPeriod;  // within one, the kept inputs stay the same
    bool endsPeriod;
};

__aicore__ inline int64_t CoresOf(const Tiling& tiling) { return AscendC::GetBlockNum() - tiling.idleCores; }

// A division takes the scalar unit long, and most of these have nothing to divide by.
struct Quotient {
    __aicore__ inline Quotient(int64_t dividend, int64_t divisor)
        : whole(divisor == 1 ? dividend : dividend / divisor), rest(dividend - whole * divisor)
    {
    }

    int64_t whole;
    int64_t rest;
};

class Tiles {
public:
    __aicore__ inline void Init(const Tiling& tiling, const DimsView& dims)
    {
        CountTiles(tiling, dims);
        units_ = rowTiles_ * colTiles_ * tiling.outer;
        share_ = ShareAmong(units_, CoresOf(tiling));
    }

    // Of this core's units.
    __aicore__ inline int64_t Count() const { return share_.count; }

    // Where inputs are kept, the outer index changes fastest and then the rows, so that they stay in UB.
    __aicore__ inline Tile At(int64_t unit) const
    {
        const Quotient byCols(share_.first + unit, tiling_.colsFirst ? colTiles_ : 1);
        const Quotient byOuter(byCols.whole, tiling_.outer);
        int64_t rowTile = byOuter.whole;
        int64_t colTile = byCols.rest;
        if (colTiles_ > 1 && !tiling_.colsFirst) {
            const Quotient byRows(rowTile, rowTiles_);
            rowTile = byRows.rest;
            colTile = byRows.whole;
        }
        Tile tile = Entered(unit, rowTile, colTile, byOuter.rest);
        SetPeriod(tile, rowTile);
        return tile;
    }

protected:
    __aicore__ inline void CountTiles(const Tiling& tiling, const DimsView& dims)
    {
        tiling_ = tiling;
        dims_ = dims;
        if (tiling.tileRows < tiling.lineRows) {
            lineTiles_ = CeilDiv(tiling.lineRows, tiling.tileRows);
            rowTiles_ = tiling.rows / tiling.lineRows * lineTiles_;
        } else {
            rowTiles_ = CeilDiv(tiling.rows, tiling.tileRows);
        }
        if (tiling.cols > tiling.tileCols) {
            colTiles_ = CeilDiv(tiling.cols, tiling.tileCols);
        }
    }

    __aicore__ inline Tile Entered(int64_t unit, int64_t rowTile, int64_t colTile, int64_t outer) const
    {
        Tile tile{};
        tile.firstCol = colTile * tiling_.tileCols;
        tile.cols = static_cast<uint32_t>(Min<int64_t>(tiling_.tileCols, tiling_.cols - tile.firstCol));
        // Both steps are powers of two.
        const uint32_t spare = (tile.cols > kLongRow ? kRepeatLanes : tiling_.pitchStep) - 1;
        tile.pitch = ((tile.cols > 0 ? tile.cols - 1 : 0) | spare) + 1;
        SetRows(tile, rowTile);
        tile.outer = outer;
        tile.unit = unit;
        tile.units = share_.count;
        tile.allUnits = units_;
        tile.tiling = &tiling_;
        tile.dims = dims_;
        return tile;
    }

    __aicore__ inline void SetPeriod(Tile& tile, int64_t rowTile) const
    {
        const bool isOuter = tiling_.outer > 1;
        const int64_t phase = isOuter ? tile.outer : rowTile;
        tile.startsPeriod = tile.unit == 0 || phase == 0;
        tile.endsPeriod = tile.unit + 1 == share_.count || phase + 1 == (isOuter ? tiling_.outer : rowTiles_);
    }

    Tiling tiling_;
    DimsView dims_;
    Share share_;
    int64_t units_;
    int64_t rowTiles_;
    int64_t colTiles_ = 1;
    uint32_t lineTiles_ = 1;  // those among which a line's rows are cut

private:
    __aicore__ inline void SetRows(Tile& tile, int64_t rowTile) const
    {
        if (lineTiles_ > 1) {
            const Quotient byLine(rowTile, lineTiles_);
            const uint32_t skipped = static_cast<uint32_t>(byLine.rest) * tiling_.tileRows;
            tile.firstLine = byLine.whole;
            tile.firstRow = byLine.whole * tiling_.lineRows + skipped;
            tile.rows = tile.lineRows = Min<uint32_t>(tiling_.tileRows, tiling_.lineRows - skipped);
            tile.lines = 1;
            return;
        }
        tile.firstLine = tile.firstRow = rowTile * tiling_.tileRows;
        tile.rows = static_cast<uint32_t>(Min<int64_t>(tiling_.tileRows, tiling_.rows - tile.firstRow));
        tile.lines = tiling_.reducesDown ? tile.cols : tile.rows;
        tile.lineRows = tiling_.lineRows;
        if (tile.lineRows > 1) {
            tile.firstLine /= tile.lineRows;
            tile.lines /= tile.lineRows;
        }
    }
};

}  // namespace opgen::rows
