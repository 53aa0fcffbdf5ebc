// The tiles of one core, one after another.
#pragma once

#include "_common/kernel/basics.h"
#include "_common/tiling/layout.h"
#include "kernel_operator.h"

namespace opgen {

class TileWalk {
public:
    __aicore__ inline explicit TileWalk(const Split& split) : split_(&split)
    {
        const int64_t core = AscendC::GetBlockIdx();
        const bool hasOneMore = core < split.coresWithOneMore;
        next_ = core * split.unitsPerCore + (hasOneMore ? core : split.coresWithOneMore);
        end_ = next_ + split.unitsPerCore + (hasOneMore ? 1 : 0);
        if (split.rank == 1) {
            next_ *= split.unitElems;
            end_ = Min(end_ * split.unitElems, split.shape[0]);
        }
    }

    __aicore__ inline bool Next()
    {
        if (next_ >= end_) {
            return false;
        }
        reshaped_ = false;
        count_ = 1;
        if (split_->rank == 1) {
            Enter(0, next_, end_);
            next_ += count_;
            return true;
        }
        // The outermost dimension changes fastest, so that a row that is broadcast along it stays in UB.
        int64_t rest = next_++;
        for (int dim = split_->rank - 1; dim >= 0; --dim) {
            const int64_t tiles = CeilDiv<int64_t>(split_->shape[dim], split_->tile[dim]);
            Enter(dim, rest % tiles * split_->tile[dim], split_->shape[dim]);
            rest /= tiles;
        }
        return true;
    }

    __aicore__ inline int Rank() const { return split_->rank; }
    __aicore__ inline uint32_t Count() const { return count_; }
    __aicore__ inline uint32_t Extent(int dim) const { return extent_[dim]; }
    // Whether its sides differ from those of the tile before.
    __aicore__ inline bool Reshaped() const { return reshaped_; }

    // Of the tile's first element in a tensor, in elements.
    __aicore__ inline int64_t Offset(const Operand& operand) const
    {
        int64_t offset = 0;
        for (int dim = 0; dim < split_->rank; ++dim) {
            offset += origin_[dim] * operand.stride[dim];
        }
        return offset;
    }

private:
    __aicore__ inline void Enter(int dim, int64_t origin, int64_t end)
    {
        const uint32_t extent = static_cast<uint32_t>(Min<int64_t>(split_->tile[dim], end - origin));
        reshaped_ = reshaped_ || extent != extent_[dim];
        origin_[dim] = origin;
        extent_[dim] = extent;
        count_ *= extent;
    }

    const Split* split_;
    int64_t next_ = 0;
    int64_t end_ = 0;
    int64_t origin_[kMaxRank] = {};
    uint32_t extent_[kMaxRank] = {};
    uint32_t count_ = 0;
    bool reshaped_ = false;
};

}  // namespace opgen
