// The copy-in, compute, copy-out loop of a pointwise kernel, less the computing.
//
// A queue buffer holds a tile of every input, or of every result, so two queues serve any number of tensors.
#pragma once

#include "_common/kernel/convert.h"
#include "_common/kernel/gather_tables.h"

namespace opgen {

// The current tile in UB, as a compute function sees it.
class TileBuffers {
public:
    __aicore__ inline TileBuffers(const Split& split, const Place* places) : walk_(split), places_(places) {}

    __aicore__ inline uint32_t Count() const { return walk_.Count(); }
    // The lanes past the count hold anything, and no result depends on them.
    __aicore__ inline uint32_t CompareCount() const
    {
        return (Count() + kCompareLanes - 1) / kCompareLanes * kCompareLanes;
    }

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

    __aicore__ inline void Widen(const Operand& input, const UbMap& ub) const
    {
        const int planes = input.form == Form::kInt64 ? 2 : 1;
        const Bytes copied = At(Region::kInQueue, input.queueOffset);
        const Bytes low = Get<uint8_t>(input.place[0]);
        const Bytes halves = input.elementBytes == 1 ? At(Region::kWork, ub.halves) : low;
        if (input.access == Access::kDense) {
            ToLanes(input, low, Get<uint8_t>(input.place[planes - 1]), copied, halves, Count());
            return;
        }
        const Ints table = As<int32_t>(At(Region::kWork, input.tableOffset));
        if (walk_.Reshaped()) {
            BuildSpreadTable(table, input, walk_, As<float>(low));
        }
        const bool isLanes =
            input.stored == (input.form == Form::kFloat ? Dtype::kFloat32 : Dtype::kInt32) && planes == 1;
        const Bytes staged = isLanes ? copied : At(Region::kWork, ub.staging);
        if (!isLanes) {
            const Runs runs(input, walk_);
            const uint32_t elements = ((runs.count - 1) * runs.pitch + runs.bytes) / input.elementBytes;
            ToLanes(input, staged, staged[(planes - 1) * ub.stagedPlane], copied, halves, elements);
        }
        for (int plane = 0; plane < planes; ++plane) {
            const Ints source = As<int32_t>(staged[plane * ub.stagedPlane]);
            AscendC::Gather(Get<int32_t>(input.place[plane]), source, As<uint32_t>(table), 0, Count());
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
        const Ints staged = As<int32_t>(At(Region::kWork, ub.staging));
        opgen::Copy(staged, As<int32_t>(low), Count());
        opgen::Copy(As<int32_t>(At(Region::kWork, ub.staging + ub.stagedPlane)),
                    Get<int32_t>(output.place[1]), Count());
        AscendC::Gather(As<int32_t>(packed), staged, As<uint32_t>(At(Region::kWork, ub.joinTable)), 0,
                        2 * Count());
    }

    TileWalk walk_;
    const Place* places_;
    Bytes regions_[kRegions];
};

template <typename LayoutType>
class Pipeline : public TileBuffers {
public:
    __aicore__ inline Pipeline(AscendC::TPipe& pipe, const LayoutType& layout, GM_ADDR* tensors)
        : TileBuffers(layout.split, layout.places), layout_(layout), tensors_(tensors), ahead_(layout.split)
    {
        const UbMap& ub = layout.ub;
        // In the order in which the host has placed them.
        Reserve(pipe, nearBuffer_, Region::kNear, ub.near);
        if (ub.inQueue > 0) {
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
        FetchNext();

        if (ub.joinsInt64) {
            const Floats scratch = As<float>(At(Region::kWork, ub.staging));
            BuildJoinTable(As<int32_t>(At(Region::kWork, ub.joinTable)), ub.stagedPlane, scratch,
                           2 * ub.plane / kLaneBytes);
        }
        for (int at = 0; at < layout.inputCount; ++at) {
            const Operand& input = layout.inputs[at];
            for (int plane = 0; input.access == Access::kFill && plane < (input.form == Form::kInt64 ? 2 : 1);
                 ++plane) {
                AscendC::Duplicate(Get<int32_t>(input.place[plane]), input.fill[plane],
                                   ub.plane / kLaneBytes);
            }
        }
    }

    __aicore__ inline bool NextTile()
    {
        walk_ = ahead_;
        return hasNext_;
    }

    // Afterwards each input is in 32-bit lanes, in the order of the tile.
    __aicore__ inline void CopyIn()
    {
        if (layout_.ub.inQueue > 0) {
            In() = inQueue_.template DeQue<uint8_t>();
            for (int at = 0; at < layout_.inputCount; ++at) {
                if (isNew_[at] && !layout_.inputs[at].inQueue) {
                    Widen(layout_.inputs[at], layout_.ub);
                }
            }
        }
        // Now, because the scalar unit may have to wait for the computing.
        if (layout_.ub.buffers > 1) {
            FetchNext();
        }
        Out() = outQueue_.template AllocTensor<uint8_t>();
    }

    __aicore__ inline void CopyOut()
    {
        for (int at = 0; at < layout_.outputCount; ++at) {
            if (layout_.outputs[at].access != Access::kSkip && !layout_.outputs[at].inQueue) {
                Pack(layout_.outputs[at], layout_.ub);
            }
        }
        outQueue_.EnQue(Out());
        if (layout_.ub.inQueue > 0) {
            inQueue_.FreeTensor(In());
        }
        Out() = outQueue_.template DeQue<uint8_t>();
        for (int at = 0; at < layout_.outputCount; ++at) {
            const Operand& output = layout_.outputs[at];
            if (output.access != Access::kSkip) {
                Transfer<Direction::kOut>(output, walk_, At(Region::kOutQueue, output.queueOffset),
                                          tensors_[output.tensor]);
            }
        }
        outQueue_.FreeTensor(Out());
        if (layout_.ub.buffers == 1) {
            FetchNext();
        }
    }

private:
    using Scratch = AscendC::TBuf<AscendC::TPosition::VECCALC>;

    __aicore__ inline Bytes& In() { return regions_[static_cast<int>(Region::kInQueue)]; }
    __aicore__ inline Bytes& Out() { return regions_[static_cast<int>(Region::kOutQueue)]; }

    __aicore__ inline void Reserve(AscendC::TPipe& pipe, Scratch& buffer, Region region, uint32_t bytes)
    {
        if (bytes > 0) {
            pipe.InitBuffer(buffer, bytes);
            regions_[static_cast<int>(region)] = buffer.template Get<uint8_t>();
        }
    }

    __aicore__ inline void FetchNext()
    {
        hasNext_ = ahead_.Next();
        if (!hasNext_ || layout_.ub.inQueue == 0) {
            return;
        }
        Bytes buffer = inQueue_.template AllocTensor<uint8_t>();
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
    AscendC::TQue<AscendC::TPosition::VECIN, 1> inQueue_;
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> outQueue_;
    Scratch nearBuffer_;
    Scratch workBuffer_;
    Scratch farBuffer_;
    TileWalk ahead_;  // at the tile that is being fetched
    bool hasNext_ = false;
    bool isNew_[LayoutType::kInputs] = {};
    int64_t residentOffsets_[LayoutType::kInputs] = {};
};

}  // namespace opgen
