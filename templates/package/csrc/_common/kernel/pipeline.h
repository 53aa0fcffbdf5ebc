// The copy-in, compute, copy-out loop of a pointwise kernel, less the computing, for tensors of any layout.
#pragma once

#include "_common/kernel/convert.h"
#include "_common/kernel/gather_tables.h"
#include "_common/kernel/tile_queues.h"

namespace opgen {

template <typename LayoutType>
class Pipeline : public TileQueues {
public:
    __aicore__ inline Pipeline(AscendC::TPipe& pipe, const LayoutType& layout, GM_ADDR* tensors)
        : layout_(layout), tensors_(tensors), walk_(layout.split), ahead_(layout.split)
    {
        const UbMap& ub = layout.ub;
        places_ = layout.places;
        InitBuffers(pipe, ub);
        FetchNext();

        if (ub.joinsInt64) {
            const Floats scratch = As<float>(At(Region::kWork, ub.staging));
            BuildJoinTable(As<int32_t>(At(Region::kWork, ub.joinTable)), ub.stagedPlane, scratch,
                           2 * ub.plane / kLaneBytes);
        }
        for (int at = 0; at < layout.inputCount; ++at) {
            const Operand& input = layout.inputs[at];
            for (int plane = 0; input.access == Access::kFill && plane < PlanesOf(input.form); ++plane) {
                AscendC::Duplicate(Get<int32_t>(input.place[plane]), input.fill[plane],
                                   ub.plane / kLaneBytes);
            }
        }
    }

    __aicore__ inline bool NextTile()
    {
        walk_ = ahead_;
        count_ = walk_.Count();
        return hasNext_;
    }

    // Afterwards each input is in 32-bit lanes, in the order of the tile. No vector instruction is running.
    __aicore__ inline void CopyIn()
    {
        AwaitInputs();
        VectorBarrier();
        for (int at = 0; at < layout_.inputCount; ++at) {
            if (isNew_[at] && !layout_.inputs[at].inQueue) {
                Widen(layout_.inputs[at], layout_.ub);
            }
        }
        VectorBarrier();
        // Now, because the scalar unit may have to wait for the computing.
        if (layout_.ub.buffers > 1) {
            FetchNext();
        }
        TakeRoomForResults();
    }

    __aicore__ inline void CopyOut()
    {
        VectorBarrier();
        for (int at = 0; at < layout_.outputCount; ++at) {
            if (layout_.outputs[at].access != Access::kSkip && !layout_.outputs[at].inQueue) {
                Pack(layout_.outputs[at], layout_.ub);
            }
        }
        AwaitResults();
        for (int at = 0; at < layout_.outputCount; ++at) {
            const Operand& output = layout_.outputs[at];
            if (output.access != Access::kSkip) {
                Transfer<Direction::kOut>(output, walk_, At(Region::kOutQueue, output.queueOffset),
                                          tensors_[output.tensor]);
            }
        }
        FreeResults();
        if (layout_.ub.buffers == 1) {
            FetchNext();
        }
    }

private:
    __aicore__ inline void Widen(const Operand& input, const UbMap& ub) const
    {
        const int planes = PlanesOf(input.form);
        const Bytes copied = At(Region::kInQueue, input.queueOffset);
        const Bytes low = Get<uint8_t>(input.place[0]);
        const Bytes halves = input.elementBytes == 1 ? At(Region::kWork, ub.halves) : low;
        if (input.access == Access::kDense) {
            ToLanes(input, low, Get<uint8_t>(input.place[planes - 1]), copied, halves, Count());
            return;
        }
        const Ints table = As<int32_t>(At(Region::kWork, input.tableOffset));
        VectorBarrier();  // the inputs share the staging
        if (walk_.Reshaped() && !input.isColumn) {
            BuildSpreadTable(table, input, walk_, As<float>(low));
        }
        const bool isLanes = IsStoredAsLanes(input);
        const Bytes staged = isLanes ? copied : At(Region::kWork, ub.staging);
        if (!isLanes) {
            const Runs runs(input, walk_);
            const uint32_t elements = ((runs.count - 1) * runs.pitch + runs.bytes) / input.elementBytes;
            ToLanes(input, staged, staged[(planes - 1) * ub.stagedPlane], copied, halves, elements);
        }
        for (int plane = 0; plane < planes; ++plane) {
            const Ints source = As<int32_t>(staged[plane * ub.stagedPlane]);
            const Ints lanes = Get<int32_t>(input.place[plane]);
            VectorBarrier();
            if (input.isColumn) {
                SpreadColumn(lanes, source, table, Count() / walk_.Extent(0), walk_.Extent(0));
            } else {
                AscendC::Gather(lanes, source, As<uint32_t>(table), 0, Count());
            }
        }
    }

    __aicore__ inline void Pack(const Operand& output, const UbMap& ub) const
    {
        const Bytes packed = At(Region::kOutQueue, output.queueOffset);
        const Bytes low = Get<uint8_t>(output.place[0]);
        if (output.stored != Dtype::kInt64) {
            FromLanes(output, packed, low, output.elementBytes == 1 ? At(Region::kWork, ub.halves) : low,
                      Count());
            return;
        }
        VectorBarrier();  // the results share the staging
        JoinWords(As<int32_t>(packed), As<int32_t>(low), Get<int32_t>(output.place[1]),
                  As<int32_t>(At(Region::kWork, ub.staging)), As<uint32_t>(At(Region::kWork, ub.joinTable)),
                  ub.stagedPlane / kLaneBytes, Count());
    }

    __aicore__ inline void FetchNext()
    {
        hasNext_ = ahead_.Next();
        if (!hasNext_ || !hasInputs_) {
            return;
        }
        Bytes buffer = inQueue_.AllocTensor<uint8_t>();
        for (int at = 0; at < layout_.inputCount; ++at) {
            const Operand& input = layout_.inputs[at];
            isNew_[at] = Changes(input, at);
            if (isNew_[at]) {
                Transfer<Direction::kIn>(input, ahead_, buffer[input.queueOffset], tensors_[input.tensor]);
            }
        }
        inQueue_.EnQue(buffer);
    }

    __aicore__ inline bool Changes(const Operand& input, int at)
    {
        if (input.access == Access::kFill || !input.resident) {
            return input.access != Access::kFill;
        }
        const int64_t before = residentOffsets_[at];
        residentOffsets_[at] = ahead_.Offset(input);
        return ahead_.Reshaped() || residentOffsets_[at] != before;
    }

    const LayoutType& layout_;
    GM_ADDR* tensors_;
    TileWalk walk_;
    TileWalk ahead_;  // at the tile that is being fetched
    bool hasNext_ = false;
    bool isNew_[LayoutType::kInputs] = {};
    int64_t residentOffsets_[LayoutType::kInputs] = {};
};

}  // namespace opgen
