// The copy-in, compute, copy-out loop for dense tensors.
#pragma once

#include "_common/kernel/convert.h"
#include "_common/kernel/dense_map.h"
#include "_common/kernel/gm_copy.h"
#include "_common/kernel/tile_queues.h"

namespace opgen {

template <int kInputs, int kOutputs, int kRegisters, int kMasks>
class DensePipeline : public TileQueues {
public:
    template <int kOperands>
    __aicore__ inline DensePipeline(AscendC::TPipe& pipe,
                                    const DenseNeeds<kInputs, kOutputs, kRegisters, kMasks>& needs,
                                    const DenseSplit<kOperands>& split, GM_ADDR* tensors)
        : tile_(split.tile), map_(needs, split, tensors)
    {
        places_ = map_.places;
        InitBuffers(pipe, map_.ub);

        const uint32_t core = AscendC::GetBlockIdx();
        const uint32_t unit = split.unitLanes * kCompareLanes;
        const bool hasOneMore = core < split.coresWithOneMore;
        next_ = (core * split.unitsPerCore + (hasOneMore ? core : split.coresWithOneMore)) * unit;
        end_ = Smaller(next_ + (split.unitsPerCore + (hasOneMore ? 1 : 0)) * unit, split.elements);
        FetchNext();
    }

    __aicore__ inline bool NextTile()
    {
        first_ = next_;
        count_ = Smaller(tile_, end_ - first_);
        next_ += count_;
        return count_ > 0;
    }

    __aicore__ inline void CopyIn()
    {
        AwaitInputs();
        for (int at = 0; at < kInputs; ++at) {
            if (const DenseStream& input = map_.streams[at]; !input.inQueue) {
                const Bytes lanes = Get<uint8_t>(input.place);
                ToLanes(input, lanes, lanes, At(Region::kInQueue, input.offset), Halves(input), count_);
            }
        }
        // Now, because the scalar unit may have to wait for the computing.
        if (map_.ub.buffers > 1) {
            FetchNext();
        }
        TakeRoomForResults();
    }

    __aicore__ inline void CopyOut()
    {
        for (int at = kInputs; at < kInputs + kOutputs; ++at) {
            if (const DenseStream& output = map_.streams[at]; !output.inQueue) {
                FromLanes(output, At(Region::kOutQueue, output.offset), Get<uint8_t>(output.place),
                          Halves(output), count_);
            }
        }
        AwaitResults();
        for (int at = kInputs; at < kInputs + kOutputs; ++at) {
            const DenseStream& output = map_.streams[at];
            CopyTile<Direction::kOut>(output, At(Region::kOutQueue, output.offset), first_, count_);
        }
        FreeResults();
        if (map_.ub.buffers == 1) {
            FetchNext();
        }
    }

private:
    __aicore__ inline Bytes Halves(const DenseStream& stream) const
    {
        return stream.bytes == 1 ? At(Region::kWork, map_.ub.halves) : Get<uint8_t>(stream.place);
    }

    template <Direction kDirection>
    __aicore__ static inline void CopyTile(const DenseStream& stream, const Bytes& ub, uint32_t first,
                                           uint32_t count)
    {
        CopyGm<kDirection>(ub, stream.address + uint64_t{first} * stream.bytes, {1, count * stream.bytes},
                           stream.bypassesL2);
    }

    __aicore__ inline void FetchNext()
    {
        if (kInputs == 0 || next_ == end_) {
            return;
        }
        const uint32_t count = Smaller(tile_, end_ - next_);
        Bytes buffer = inQueue_.AllocTensor<uint8_t>();
        for (int at = 0; at < kInputs; ++at) {
            const DenseStream& input = map_.streams[at];
            CopyTile<Direction::kIn>(input, buffer[input.offset], next_, count);
        }
        inQueue_.EnQue(buffer);
    }

    const uint32_t tile_;
    const DenseMap<kInputs, kOutputs, kRegisters, kMasks> map_;
    uint32_t first_ = 0;  // of the current tile
    uint32_t next_ = 0;
    uint32_t end_ = 0;
};

template <typename T, size_t kAll, size_t kFirst>
__aicore__ inline void Restore(T (&all)[kAll], const T (&first)[kFirst])
{
    for (size_t at = 0; at < kFirst; ++at) {
        all[at] = first[at];
    }
}

}  // namespace opgen
