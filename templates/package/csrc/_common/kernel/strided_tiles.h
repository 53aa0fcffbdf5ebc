// The tiles of one core of a pointwise kernel for any strides, and the copies of a tensor's part of one.
#pragma once

#include "_common/kernel/operands.h"
#include "_common/tiling/strided_layout.h"

namespace opgen::strided {

struct Tile {
    __aicore__ inline uint32_t Count() const { return count; }

    // In elements.
    __aicore__ inline int64_t Stride(const Layout& layout, int dim) const
    {
        return dim < kFirstDims ? layout.stride[dim]
                                : strides[layout.operand.number * kFurtherDims + dim - kFirstDims];
    }

    // Of its first element in a tensor.
    __aicore__ inline int64_t Offset(const Layout& layout) const
    {
        int64_t offset = 0;
        for (int dim = 0; dim < rank; ++dim) {
            offset += origin[dim] * Stride(layout, dim);
        }
        return offset;
    }

    int64_t origin[kMaxRank];
    uint32_t extent[kMaxRank];
    uint32_t count;
    uint32_t shortSides;  // a bit for each, so that tiles of one shape agree in this
    int rank;
    int outerSide;  // the last that is longer than 1
    const int64_t* strides;
};

class Tiles {
public:
    __aicore__ inline void Init(const Tiling& tiling, const DimsView& dims)
    {
        tiling_ = tiling;
        dims_ = dims;
        share_ = ShareOf(tiling.unitsPerCore, tiling.coresWithOneMore);
        if (tiling.rank == 1) {
            end_ = Min((share_.first + share_.count) * tiling.unitElems, tiling.shape[0]);
            share_.first *= tiling.unitElems;
            share_.count = CeilDiv(end_ - share_.first, tiling.tile[0]);
            return;
        }
        for (int dim = 0; dim < tiling.rank; ++dim) {
            shape_[dim] = dim < kFirstDims ? tiling.shape[dim] : dims.shape[dim];
            counts_[dim] = tiling.tile[dim] == shape_[dim] ? 1 : CeilDiv(shape_[dim], tiling.tile[dim]);
            outerSide_ = tiling.tile[dim] > 1 ? dim : outerSide_;
        }
    }

    __aicore__ inline int64_t Count() const { return share_.count; }

    __aicore__ inline Tile At(int64_t at) const
    {
        Tile tile{{}, {}, 1, 0, tiling_.rank, outerSide_, dims_.strides};
        if (tiling_.rank == 1) {
            Enter(tile, 0, share_.first + at * tiling_.tile[0], end_);
            return tile;
        }
        // The outermost dimension changes fastest, so that a row that is broadcast along it stays in UB.
        int64_t rest = share_.first + at;
        for (int dim = tiling_.rank - 1; dim >= 0; --dim) {
            const int64_t count = counts_[dim];
            const int64_t further = count == 1     ? rest
                                    : rest < count ? 0
                                                   : rest / count;  // divisions are slow
            Enter(tile, dim, (rest - further * count) * tiling_.tile[dim], shape_[dim]);
            rest = further;
        }
        return tile;
    }

private:
    __aicore__ inline void Enter(Tile& tile, int dim, int64_t origin, int64_t end) const
    {
        tile.origin[dim] = origin;
        tile.extent[dim] = static_cast<uint32_t>(Min<int64_t>(tiling_.tile[dim], end - origin));
        tile.count *= tile.extent[dim];
        tile.shortSides |= (tile.extent[dim] < tiling_.tile[dim] ? 1u : 0u) << dim;
    }

    Tiling tiling_;
    DimsView dims_;
    Share share_;
    int64_t end_;
    int64_t shape_[kMaxRank];
    int64_t counts_[kMaxRank];  // of tiles
    int outerSide_ = 0;
};

// A tensor's part of a tile, as contiguous runs. In UB each starts a block.
struct Runs {
    __aicore__ inline Runs(const Layout& layout, const Tile& tile)
        : count(1), bytes(BytesOf(layout.operand.stored))
    {
        for (int at = 0; at < layout.dims; ++at) {
            (at < layout.runDims ? bytes : count) *= tile.extent[layout.order[at]];
        }
        pitch = AlignUp(bytes, kBlockBytes);
    }

    uint32_t count;
    uint32_t bytes;
    uint32_t pitch;
};

template <Direction kDirection>
__aicore__ inline void CopyRuns(const Bytes& ub, GM_ADDR address, const Layout& layout, const Tile& tile)
{
    const Runs runs(layout, tile);
    const uint32_t size = BytesOf(layout.operand.stored);
    const int64_t first = tile.Offset(layout);
    for (uint32_t run = 0; run < runs.count;) {
        int64_t offset = first;
        uint32_t together = 1;
        uint32_t gap = 0;
        uint32_t rest = run;
        for (int at = layout.runDims; at < layout.dims; ++at) {
            const int dim = layout.order[at];
            const uint32_t further = rest < tile.extent[dim] ? 0 : rest / tile.extent[dim];
            const uint32_t index = rest - further * tile.extent[dim];
            rest = further;
            offset += index * tile.Stride(layout, dim);
            if (at == layout.runDims && layout.stridesRuns) {
                together = Min(tile.extent[dim] - index, kMaxCopyBlocks);
                gap = static_cast<uint32_t>(tile.Stride(layout, dim) * size) - runs.bytes;
            }
        }
        CopyGm<kDirection>(ub[run * runs.pitch], address + offset * size, {together, runs.bytes, gap},
                           layout.operand.bypassesL2);
        run += together;
    }
}

}  // namespace opgen::strided
