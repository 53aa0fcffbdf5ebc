// The copy-in, compute, copy-out loop for dense tensors.
//
// The kernel lays UB out itself, as the host did in _common/host/ub_map.cpp when it chose the tile. Nearly
// all that this takes is constant, so the compiler leaves a few additions of it.
#pragma once

#include "_common/kernel/convert.h"
#include "_common/kernel/tile_queues.h"
#include "_common/tiling/dense_split.h"

namespace opgen {

struct DenseOperand {
    int tensor;
    Form form;
    int place;
};

// A routine's needs, as in _common/tiling/tiler.h. Each operand is one plane.
template <int kInputs, int kOutputs, int kRegisters, int kMasks>
struct DenseNeeds {
    DenseOperand operands[kInputs + kOutputs];
    int registers[kRegisters];
    uint64_t far;
    uint64_t idle;
    uint32_t ubBudget;
};

template <int kInputs, int kOutputs, int kRegisters, int kMasks>
class DensePipeline : public TileQueues {
public:
    template <int kOperands>
    __aicore__ inline DensePipeline(AscendC::TPipe& pipe,
                                    const DenseNeeds<kInputs, kOutputs, kRegisters, kMasks>& needs,
                                    const DenseSplit<kOperands>& split, GM_ADDR* tensors)
        : tile_(split.tile), lanes_((split.tile + kCompareLanes - 1) / kCompareLanes * kCompareLanes)
    {
        for (int at = 0; at < kInputs + kOutputs; ++at) {
            const DenseOperand& operand = needs.operands[at];
            const Dtype stored = static_cast<Dtype>(split.operands[at] & kDtypeBits);
            streams_[at] = {tensors[operand.tensor],
                            0,
                            BytesOf(stored),
                            operand.place,
                            stored,
                            operand.form,
                            (split.operands[at] & kInQueueBit) != 0,
                            (split.operands[at] & kBypassesL2Bit) != 0};
        }
        ub_.buffers = split.buffers;
        LayOut(needs, split.unused);
        InitBuffers(pipe, ub_);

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
            if (const Stream& input = streams_[at]; !input.inQueue) {
                const Bytes lanes = Get<uint8_t>(input.place);
                ToLanes(input, lanes, lanes, At(Region::kInQueue, input.offset), Halves(input), count_);
            }
        }
        // Now, because the scalar unit may have to wait for the computing.
        if (ub_.buffers > 1) {
            FetchNext();
        }
        TakeRoomForResults();
    }

    __aicore__ inline void CopyOut()
    {
        for (int at = kInputs; at < kInputs + kOutputs; ++at) {
            if (const Stream& output = streams_[at]; !output.inQueue) {
                FromLanes(output, At(Region::kOutQueue, output.offset), Get<uint8_t>(output.place),
                          Halves(output), count_);
            }
        }
        AwaitResults();
        for (int at = kInputs; at < kInputs + kOutputs; ++at) {
            const Stream& output = streams_[at];
            AscendC::DataCopyPad(InGm(output, first_), At(Region::kOutQueue, output.offset),
                                 AscendC::DataCopyExtParams{1, count_ * output.bytes, 0, 0, 0});
        }
        FreeResults();
        if (ub_.buffers == 1) {
            FetchNext();
        }
    }

private:
    struct Stream {
        GM_ADDR address;
        uint32_t offset;  // in its queue
        uint32_t bytes;   // of an element
        int place;
        Dtype stored;
        Form form;
        bool inQueue;
        bool bypassesL2;
    };

    __aicore__ static inline uint32_t Smaller(uint32_t a, uint32_t b) { return a < b ? a : b; }
    __aicore__ static inline bool Includes(uint64_t places, int place)
    {
        return place < 64 && (places >> place & 1) != 0;
    }

    __aicore__ static inline uint32_t BytesOf(Dtype dtype)
    {
        return dtype == Dtype::kFloat32 || dtype == Dtype::kInt32 ? 4
               : dtype == Dtype::kInt64                           ? 8
               : dtype >= Dtype::kInt16                           ? 2
                                                                  : 1;
    }

    __aicore__ static inline uint32_t Take(uint32_t& used, uint32_t bytes)
    {
        used += (bytes + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
        return used - (bytes + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
    }

    __aicore__ static inline uint32_t TakeOnSide(uint32_t& used, uint32_t bytes, bool far)
    {
        used += ((far ? kSideBytes : 0) - used) % kBankRowBytes;
        return Take(used, bytes);
    }

    template <typename Needs>
    __aicore__ inline Place NewPlane(const Needs& needs, int place)
    {
        if (Includes(needs.idle, place)) {
            return {Take(ub_.work, lanes_ * kLaneBytes), Region::kWork};
        }
        const bool far = Includes(needs.far, place);
        return {TakeOnSide(far ? ub_.far : ub_.near, lanes_ * kLaneBytes, far),
                far ? Region::kFar : Region::kNear};
    }

    template <typename Needs>
    __aicore__ inline void LayOut(const Needs& needs, uint32_t unused)
    {
        bool passesHalves = false;
        uint64_t inQueues = 0;
        for (int at = 0; at < kInputs + kOutputs; ++at) {
            Stream& stream = streams_[at];
            const bool far = stream.inQueue && Includes(needs.far, stream.place);
            stream.offset = TakeOnSide(at < kInputs ? ub_.inQueue : ub_.outQueue, lanes_ * stream.bytes, far);
            ub_.outIsFar = at == kInputs ? far : ub_.outIsFar;
            passesHalves = passesHalves || (stream.bytes == 1 && !stream.inQueue);
            if (stream.inQueue) {
                ownPlaces_[stream.place] = {stream.offset,
                                            at < kInputs ? Region::kInQueue : Region::kOutQueue};
                inQueues |= uint64_t{1} << stream.place;
            }
        }
        for (int place = 0; place < kInputs + kRegisters; ++place) {
            const int shared = place < kInputs ? kOwnRoom : needs.registers[place - kInputs];
            if (!Includes(inQueues, place)) {
                ownPlaces_[place] = Includes(unused, place) ? Place{0, Region::kOutQueue}
                                    : shared == kOwnRoom    ? NewPlane(needs, place)
                                                            : ownPlaces_[shared];
            }
        }
        for (int mask = 0; mask < kMasks; ++mask) {
            ownPlaces_[kInputs + kRegisters + mask] = {Take(ub_.work, lanes_ / 8), Region::kWork};
        }
        ub_.halves = Take(ub_.work, passesHalves ? lanes_ * 2 : 0);
        TakeOnSide(ub_.near, 0, false);
        TakeOnSide(ub_.inQueue, 0, false);
        TakeOnSide(ub_.outQueue, 0, false);
        TakeOnSide(ub_.work, 0, false);
        if (ub_.far > 0 || ub_.outIsFar) {
            const uint32_t others = ub_.near + ub_.buffers * (ub_.inQueue + ub_.outQueue) + ub_.far;
            ub_.work = (needs.ubBudget - others) / kBankRowBytes * kBankRowBytes;
        }
        places_ = ownPlaces_;
    }

    __aicore__ inline Bytes Halves(const Stream& stream) const
    {
        return stream.bytes == 1 ? At(Region::kWork, ub_.halves) : Get<uint8_t>(stream.place);
    }

    __aicore__ static inline AscendC::GlobalTensor<uint8_t> InGm(const Stream& stream, uint32_t element)
    {
        AscendC::GlobalTensor<uint8_t> gm;
        gm.SetGlobalBuffer(stream.address + uint64_t{element} * stream.bytes);
        if (stream.bypassesL2) {
            gm.SetL2CacheHint(AscendC::CacheMode::CACHE_MODE_DISABLE);
        }
        return gm;
    }

    __aicore__ inline void FetchNext()
    {
        if (kInputs == 0 || next_ == end_) {
            return;
        }
        const uint32_t count = Smaller(tile_, end_ - next_);
        const AscendC::DataCopyPadExtParams<uint8_t> noPadding{false, 0, 0, 0};
        Bytes buffer = inQueue_.AllocTensor<uint8_t>();
        for (int at = 0; at < kInputs; ++at) {
            const Stream& input = streams_[at];
            AscendC::DataCopyPad(buffer[input.offset], InGm(input, next_),
                                 AscendC::DataCopyExtParams{1, count * input.bytes, 0, 0, 0}, noPadding);
        }
        inQueue_.EnQue(buffer);
    }

    const uint32_t tile_;
    const uint32_t lanes_;
    uint32_t first_ = 0;  // of the current tile
    uint32_t next_ = 0;
    uint32_t end_ = 0;
    UbMap ub_{};
    Stream streams_[kInputs + kOutputs];
    Place ownPlaces_[kInputs + kRegisters + kMasks];
};

template <typename T, size_t kAll, size_t kFirst>
__aicore__ inline void Restore(T (&all)[kAll], const T (&first)[kFirst])
{
    for (size_t at = 0; at < kFirst; ++at) {
        all[at] = first[at];
    }
}

}  // namespace opgen
