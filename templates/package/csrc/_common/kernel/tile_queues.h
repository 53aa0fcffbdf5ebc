// The UB of a pointwise kernel, and the queues through which its tiles pass.
//
// A queue buffer holds a tile of every input, or of every result, so two queues serve any number of tensors.
#pragma once

#include "_common/kernel/basics.h"
#include "_common/tiling/layout.h"

namespace opgen {

// The current tile in UB, as a compute function sees it.
class TileBuffers {
public:
    __aicore__ inline uint32_t Count() const { return count_; }
    // The lanes past the count hold anything, and no result depends on them.
    __aicore__ inline uint32_t CompareCount() const { return AlignUp(Count(), kCompareLanes); }

    template <typename T>
    __aicore__ inline AscendC::LocalTensor<T> Get(int place) const
    {
        return As<T>(At(places_[place].region, places_[place].offset));
    }

protected:
    __aicore__ inline Bytes At(Region region, uint32_t offset) const
    {
        return regions_[static_cast<int>(region)][offset];
    }

    uint32_t count_ = 0;
    const Place* places_ = nullptr;
    Bytes regions_[kRegions];
};

class TileQueues : public TileBuffers {
protected:
    // In the order in which the host has placed them.
    __aicore__ inline void InitBuffers(AscendC::TPipe& pipe, const UbMap& ub)
    {
        hasInputs_ = ub.inQueue > 0;
        Reserve(pipe, nearBuffer_, Region::kNear, ub.near);
        if (hasInputs_) {
            pipe.InitBuffer(inQueue_, ub.buffers, ub.inQueue);
        }
        if (!ub.outIsFar) {
            pipe.InitBuffer(outQueue_, ub.buffers, ub.outQueue);
        }
        Reserve(pipe, workBuffer_, Region::kWork, ub.work);
        if (ub.outIsFar) {
            pipe.InitBuffer(outQueue_, ub.buffers, ub.outQueue);
        }
        Reserve(pipe, farBuffer_, Region::kFar, ub.far);
    }

    __aicore__ inline void AwaitInputs()
    {
        if (hasInputs_) {
            In() = inQueue_.DeQue<uint8_t>();
        }
    }

    __aicore__ inline void TakeRoomForResults() { Out() = outQueue_.AllocTensor<uint8_t>(); }

    __aicore__ inline void AwaitResults()
    {
        outQueue_.EnQue(Out());
        if (hasInputs_) {
            inQueue_.FreeTensor(In());
        }
        Out() = outQueue_.DeQue<uint8_t>();
    }

    __aicore__ inline void FreeResults() { outQueue_.FreeTensor(Out()); }

    AscendC::TQue<AscendC::TPosition::VECIN, 1> inQueue_;
    bool hasInputs_ = false;

private:
    using Scratch = AscendC::TBuf<AscendC::TPosition::VECCALC>;

    __aicore__ inline Bytes& In() { return regions_[static_cast<int>(Region::kInQueue)]; }
    __aicore__ inline Bytes& Out() { return regions_[static_cast<int>(Region::kOutQueue)]; }

    __aicore__ inline void Reserve(AscendC::TPipe& pipe, Scratch& buffer, Region region, uint32_t bytes)
    {
        if (bytes > 0) {
            pipe.InitBuffer(buffer, bytes);
            regions_[static_cast<int>(region)] = buffer.Get<uint8_t>();
        }
    }

    AscendC::TQue<AscendC::TPosition::VECOUT, 1> outQueue_;
    Scratch nearBuffer_;
    Scratch workBuffer_;
    Scratch farBuffer_;
};

}  // namespace opgen
