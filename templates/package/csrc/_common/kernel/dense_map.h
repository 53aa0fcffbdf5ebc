// Where a dense kernel's tile lies in UB.
//
// The kernel works that out itself, as the host did in _common/host/ub_map.cpp when it chose the tile. Nearly
// all that this takes is constant, so the compiler can leave a few additions of it.
#pragma once

#include "_common/kernel/counts.h"
#include "_common/tiling/dense_split.h"
#include "kernel_operator.h"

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

struct DenseStream {
    GM_ADDR address;
    uint32_t offset;  // in its queue
    uint32_t bytes;   // of an element
    int place;
    Dtype stored;
    Form form;
    bool inQueue;
    bool bypassesL2;
};

template <int kInputs, int kOutputs, int kRegisters, int kMasks>
class DenseMap {
public:
    using Needs = DenseNeeds<kInputs, kOutputs, kRegisters, kMasks>;

    template <int kOperands>
    __aicore__ inline DenseMap(const Needs& needs, const DenseSplit<kOperands>& split, GM_ADDR* tensors)
        : lanes_(PaddedTo<uint32_t>(split.tile, kCompareLanes))
    {
        for (int at = 0; at < kInputs + kOutputs; ++at) {
            const DenseOperand& operand = needs.operands[at];
            const Dtype stored = static_cast<Dtype>(split.operands[at] & kDtypeBits);
            streams[at] = {tensors[operand.tensor],
                           0,
                           BytesOf(stored),
                           operand.place,
                           stored,
                           operand.form,
                           (split.operands[at] & kInQueueBit) != 0,
                           (split.operands[at] & kBypassesL2Bit) != 0};
        }
        ub.buffers = split.buffers;
        LayOut(needs, split.unused);
    }

    UbMap ub{};
    DenseStream streams[kInputs + kOutputs];
    Place places[kInputs + kRegisters + kMasks];

private:
    __aicore__ static inline bool Includes(uint64_t set, int place)
    {
        return place < 64 && (set >> place & 1) != 0;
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
        const uint32_t offset = used;
        used += PaddedTo(bytes, kBlockBytes);
        return offset;
    }

    __aicore__ static inline uint32_t TakeOnSide(uint32_t& used, uint32_t bytes, bool far)
    {
        used += ((far ? kSideBytes : 0) - used) % kBankRowBytes;
        return Take(used, bytes);
    }

    __aicore__ inline Place NewPlane(const Needs& needs, int place)
    {
        if (Includes(needs.idle, place)) {
            return {Take(ub.work, lanes_ * kLaneBytes), Region::kWork};
        }
        const bool far = Includes(needs.far, place);
        return {TakeOnSide(far ? ub.far : ub.near, lanes_ * kLaneBytes, far),
                far ? Region::kFar : Region::kNear};
    }

    __aicore__ inline void LayOut(const Needs& needs, uint32_t unused)
    {
        bool passesHalves = false;
        uint64_t inQueues = 0;
        for (int at = 0; at < kInputs + kOutputs; ++at) {
            DenseStream& stream = streams[at];
            const bool far = stream.inQueue && Includes(needs.far, stream.place);
            stream.offset = TakeOnSide(at < kInputs ? ub.inQueue : ub.outQueue, lanes_ * stream.bytes, far);
            ub.outIsFar = at == kInputs ? far : ub.outIsFar;
            passesHalves = passesHalves || (stream.bytes == 1 && !stream.inQueue);
            if (stream.inQueue) {
                places[stream.place] = {stream.offset, at < kInputs ? Region::kInQueue : Region::kOutQueue};
                inQueues |= uint64_t{1} << stream.place;
            }
        }
        for (int place = 0; place < kInputs + kRegisters; ++place) {
            const int shared = place < kInputs ? kOwnRoom : needs.registers[place - kInputs];
            if (!Includes(inQueues, place)) {
                places[place] = Includes(unused, place) ? Place{0, Region::kOutQueue}
                                : shared == kOwnRoom    ? NewPlane(needs, place)
                                                        : places[shared];
            }
        }
        for (int mask = 0; mask < kMasks; ++mask) {
            places[kInputs + kRegisters + mask] = {Take(ub.work, lanes_ / 8), Region::kWork};
        }
        ub.halves = Take(ub.work, passesHalves ? lanes_ * 2 : 0);
        TakeOnSide(ub.near, 0, false);
        TakeOnSide(ub.inQueue, 0, false);
        TakeOnSide(ub.outQueue, 0, false);
        TakeOnSide(ub.work, 0, false);
        if (ub.far > 0 || ub.outIsFar) {
            const uint32_t others = ub.near + ub.buffers * (ub.inQueue + ub.outQueue) + ub.far;
            ub.work = (needs.ubBudget - others) / kBankRowBytes * kBankRowBytes;
        }
    }

    const uint32_t lanes_;
};

}  // namespace opgen
