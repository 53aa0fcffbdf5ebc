// A result of a general row kernel whose rows go to the rows of a table that indices pick.
#pragma once

#include "_common/kernel/last_writes.h"
#include "_common/kernel/row_outputs.h"

namespace opgen::rows {

template <Form kForm>
class IndexedOutput : public Output<kForm> {
public:
    __aicore__ inline void Init(GM_ADDR table, const Layout& layout, const Bytes& own, const Staging& staging,
                                GM_ADDR indices, const IndexedStore& store)
    {
        Output<kForm>::Init(table, layout, own);
        store_ = store;
        if (store.count > 0) {
            rows_.Init(As<int32_t>(staging.At(layout.operand.spare)), indices, store);
        }
    }

    // Before the first tile's copies, which those of the indices would otherwise wait for.
    __aicore__ inline void FetchIndices(const Tile& tile)
    {
        if (store_.count > 0) {
            rows_.Resume();
            Find(0, tile);
        }
    }

    // Runs whose indices count up go in one copy.
    __aicore__ inline void CopyOut(const Bytes& results, const Tile& tile)
    {
        const Layout& layout = this->layout_;
        if (store_.count == 0) {
            Output<kForm>::CopyOut(results, tile);
            return;
        }
        rows_.Resume();
        const int64_t span = (tile.cols - 1) * layout.colStride + (layout.isPaired ? 2 : 1);
        const bool mayJoin =
            tile.RunRows(layout) == 1 && store_.tableStride >= span && store_.tableStride < kLongestStep;
        Piece piece{};
        for (Run run; run.Next(layout, tile);) {
            const int64_t row = rows_.RowAt(Find(run.row, tile));
            const int64_t offset =
                row * store_.tableStride + tile.RowOffset(run.row, layout.stride, layout.operand.number);
            if (row >= 0 && mayJoin && piece.rows > 0 &&
                offset == piece.offset + piece.rows * store_.tableStride) {
                ++piece.rows;
                continue;
            }
            CopyPiece(results, piece, span, mayJoin, tile);
            piece = {offset, run.row, row < 0 ? 0 : run.distinctRows};
        }
        CopyPiece(results, piece, span, mayJoin, tile);
    }

private:
    static constexpr int64_t kLongestStep = UINT32_MAX / sizeof(int64_t);

    struct Piece {
        int64_t offset;  // in the table
        uint32_t row;    // in the tile
        uint32_t rows;
    };

    // The position of a row's index, which is then in UB.
    __aicore__ inline int64_t Find(uint32_t row, const Tile& tile)
    {
        const int64_t position = store_.firstIndex + tile.RowOffset(row, store_.indexStride, store_.number);
        if (!rows_.Has(position)) {
            rows_.Start(position, (tile.units - tile.unit) * tile.tiling->tileRows - row);
        }
        return position;
    }

    __aicore__ inline void CopyPiece(const Bytes& results, const Piece& piece, int64_t span, bool isJoined,
                                     const Tile& tile) const
    {
        if (piece.rows == 0) {
            return;
        }
        const Layout& layout = this->layout_;
        const uint32_t size = BytesOf(layout.operand.stored);
        const uint32_t pitch = tile.pitch * layout.colStride * size;
        const int64_t step = isJoined ? store_.tableStride : layout.stride;
        CopyPieces<Direction::kOut>(this->Queued(results)[piece.row * pitch],
                                    this->address_ + (piece.offset + tile.firstCol * layout.colStride) * size,
                                    piece.rows, static_cast<uint32_t>(span * size),
                                    static_cast<uint32_t>(step * size), pitch);
    }

    LastWrites<> rows_;
    IndexedStore store_;
};

}  // namespace opgen::rows
