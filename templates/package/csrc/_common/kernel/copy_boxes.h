// One tile of the kernel that copies, and the copies that bring it to UB and back.
#pragma once

#include "_common/kernel/gm_copy.h"
#include "_common/tiling/copy_layout.h"

namespace opgen {

template <int kRank>
class CopyBox {
public:
    __aicore__ inline CopyBox(const CopyTilingOf<kRank>& tiling, uint32_t number) : tiling_(tiling)
    {
        for (int dim = 0; dim < tiling.header.rank; ++dim) {
            const CopyDim& own = tiling.dims[dim];
            const uint32_t rest = number / own.tiles;
            const uint32_t at = number - rest * own.tiles;
            number = rest;
            extent_[dim] = at + 1 < own.tiles ? own.extent : own.lastExtent;
            offset_[kSource] += int64_t{at} * own.extent * own.stride[kSource];
            offset_[kTarget] += int64_t{at} * own.extent * own.stride[kTarget];
        }
    }

    // In UB, from its first byte to its last along these dimensions.
    __aicore__ inline uint32_t Span(CopySide side, uint32_t dims = UINT32_MAX) const
    {
        uint32_t bytes = tiling_.header.elementBytes;
        for (int dim = 0; dim < tiling_.header.rank; ++dim) {
            bytes += (dims >> dim & 1) * (extent_[dim] - 1) * tiling_.dims[dim].step[side];
        }
        return bytes;
    }

    __aicore__ inline uint32_t RunBytes(CopySide side) const
    {
        return Span(side, tiling_.header.runs[side].inRun);
    }

    template <Direction kDirection>
    __aicore__ inline void Move(const Bytes& ub, GM_ADDR tensor) const
    {
        constexpr CopySide kSide = kDirection == Direction::kIn ? kSource : kTarget;
        const CopyRunDims& runs = tiling_.header.runs[kSide];
        CopiedPieces pieces{1, RunBytes(kSide)};
        if (runs.along < kRank) {
            const CopyDim& along = tiling_.dims[runs.along];
            pieces.count = extent_[runs.along];
            pieces.gmGapBytes = static_cast<uint32_t>(along.stride[kSide] - pieces.bytes);
            pieces.ubGapBlocks = (along.step[kSide] - pieces.bytes) / kBlockBytes;
        }
        GM_ADDR gm = tensor + offset_[kSide];
        uint32_t index[kRank] = {};
        for (uint32_t at = 0, left = 1; left != 0;) {
            CopyGm<kDirection>(ub[at], gm, pieces, kSide == kSource && tiling_.header.bypassesL2);
            left = runs.looped;
            for (int dim = 0; left != 0; ++dim, left >>= 1) {
                if ((left & 1) == 0) {
                    continue;
                }
                const bool goesOn = ++index[dim] < extent_[dim];
                const int32_t steps = goesOn ? 1 : 1 - static_cast<int32_t>(extent_[dim]);
                gm += steps * tiling_.dims[dim].stride[kSide];
                at += steps * tiling_.dims[dim].step[kSide];
                if (goesOn) {
                    break;
                }
                index[dim] = 0;
            }
        }
    }

private:
    const CopyTilingOf<kRank>& tiling_;
    int64_t offset_[2] = {};
    uint32_t extent_[kRank] = {};
};

}  // namespace opgen
