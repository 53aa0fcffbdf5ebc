// Between what a row kernel's queues hold and the 32-bit lanes of a tile.
#pragma once

#include "_common/kernel/convert.h"
#include "_common/kernel/gather_tables.h"
#include "_common/kernel/row_tile.h"
#include "_common/kernel/row_transfer.h"

namespace opgen::rows {

class TileConverter : public TileBuffers {
public:
    __aicore__ inline TileConverter(const Space& space, const Split& split, const UbMap& ub)
        : TileBuffers(space, split, ub)
    {
    }

protected:
    __aicore__ inline uint32_t BandLanes() const
    {
        return Min(kWeightLanes / Tile().pitch, Tile().rows) * Tile().pitch;
    }

    __aicore__ inline void FillNumber(const Operand& input, const Tensor& tensor) const
    {
        const uint32_t lanes = (tensor.narrow ? ub_.narrowPlane : ub_.plane) / kLaneBytes;
        for (int plane = 0; plane < PlanesOf(input.form); ++plane) {
            if (tensor.origin == 0) {  // all zeros share a plane
                VectorBarrier();
            }
            if (input.form == Form::kFloat) {
                AscendC::Duplicate(Get<float>(input.place[0]), tensor.real, lanes);
            } else {
                AscendC::Duplicate(Get<int32_t>(input.place[plane]),
                                   static_cast<int32_t>(tensor.origin >> (32 * plane)), lanes);
            }
        }
    }

    __aicore__ inline void FillCounter(const Operand& input, const Tensor& tensor) const
    {
        const uint32_t pitch = Tile().pitch;
        const uint32_t seeded = Min(pitch, kRepeatLanes);
        for (Run run; run.Next(tensor, Tile());) {
            const int64_t first = Offset(space_, tensor, Tile(), run.row);
            const Ints low = Get<int32_t>(input.place[0])[run.row * pitch];
            if (tensor.colStride == 0) {
                AscendC::Duplicate(low, static_cast<int32_t>(first), pitch);
            } else {
                CountFrom(low, 0, seeded);
                AscendC::Muls(low, low, static_cast<int32_t>(tensor.colStride), seeded);
                VectorBarrier();
                AscendC::Adds(low, low, static_cast<int32_t>(first), seeded);
                Repeat(low, seeded, pitch, static_cast<uint32_t>(tensor.colStride * seeded));
            }
            Repeat(low, pitch, run.rows * pitch, static_cast<uint32_t>(tensor.stride[0]));
            if (input.form != Form::kInt64) {
                continue;
            }
            // A run moves by less than 2^31, so a word has carried if its top bit has gone from 1 to 0.
            const Ints high = Get<int32_t>(input.place[1])[run.row * pitch];
            if (static_cast<int32_t>(first) >= 0) {
                AscendC::Duplicate(high, static_cast<int32_t>(first >> 32), run.rows * pitch);
            } else {
                VectorBarrier();
                AscendC::ShiftRight(high, low, 31, run.rows * pitch);
                VectorBarrier();
                AscendC::Adds(high, high, static_cast<int32_t>(first >> 32) + 1, run.rows * pitch);
            }
        }
    }

    __aicore__ inline void Widen(const Operand& input, const Tensor& tensor, const Bytes& raw) const
    {
        if (tensor.narrow) {
            WidenNarrow(input, tensor, raw);
        } else if (tensor.colStride == 1 && (tensor.stride[0] != 0 || tensor.run == 1 || Tile().rows == 1)) {
            ToPlanes(input, tensor, raw, Count());
        } else if (input.repeats == Repetition::kBand) {
            ToPlanes(input, tensor, raw, Tile().pitch);
            Repeat(Get<int32_t>(input.place[0]), Tile().pitch, BandLanes(), 0);
        } else if (input.repeats == Repetition::kRows) {
            ToPlanes(input, tensor, raw, QueuedElements(tensor, Tile()));
        } else {
            WidenAndSpread(input, tensor, raw);
        }
    }

    // To its place in the queue. The lanes are spent.
    __aicore__ inline void Pack(const Operand& output, const Tensor& tensor, const Operand& partner) const
    {
        const Bytes packed = out_[tensor.raw];
        const Bytes low = Get<uint8_t>(output.place[0]);
        const Bytes halves = Halves(tensor, low);
        const uint32_t count = tensor.narrow ? NarrowCount() : Count();
        if (!tensor.paired && output.stored != Dtype::kInt64) {
            const uint32_t piece = tensor.elementBytes == 1 ? kBytePiece : count;
            for (uint32_t at = 0; at < count; at += piece) {
                Convert(output, packed[at], low[at * kLaneBytes], halves, Min(piece, count - at));
            }
            return;
        }
        const Ints pieces = As<int32_t>(work_[ub_.join]);
        const Ints second = Get<int32_t>(tensor.paired ? partner.place[0] : output.place[1]);
        for (uint32_t at = 0; at < count; at += kJoinLanes) {
            const uint32_t lanes = Min(kJoinLanes, count - at);
            const Ints joined = tensor.paired ? pieces[2 * kJoinLanes] : As<int32_t>(packed)[2 * at];
            VectorBarrier();
            JoinWords(joined, As<int32_t>(low)[at], second[at], pieces, As<uint32_t>(JoinTable()), kJoinLanes,
                      lanes);
            if (tensor.paired) {
                VectorBarrier();
                Convert(output, packed[2 * at * tensor.elementBytes], As<uint8_t>(joined), halves, 2 * lanes);
            }
        }
    }

    __aicore__ inline Ints JoinTable() const { return As<int32_t>(work_[ub_.join])[4 * kJoinLanes]; }

private:
    // Only 8-bit types use them.
    __aicore__ inline Bytes Halves(const Tensor& tensor, const Bytes& otherwise) const
    {
        return tensor.elementBytes == 1 ? work_[ub_.halves] : otherwise;
    }

    __aicore__ inline void ToPlanes(const Operand& input, const Tensor& tensor, const Bytes& raw,
                                    uint32_t count) const
    {
        const Bytes low = Get<uint8_t>(input.place[0]);
        const Bytes high = Get<uint8_t>(input.place[PlanesOf(input.form) - 1]);
        ToLanes(input, low, high, raw, Halves(tensor, low), count);
    }

    __aicore__ inline void WidenNarrow(const Operand& input, const Tensor& tensor, const Bytes& raw) const
    {
        const uint32_t elements = NarrowElements(space_, tensor, Tile());
        ToPlanes(input, tensor, raw, elements);
        for (int plane = 0; elements < NarrowCount() && plane < PlanesOf(input.form); ++plane) {
            const Ints lanes = Get<int32_t>(input.place[plane]);
            Wait<AscendC::HardEvent::V_S>();
            const int32_t value = lanes.GetValue(0);
            Wait<AscendC::HardEvent::S_V>();
            AscendC::Duplicate(lanes, value, NarrowCount());
        }
    }

    // What is not in the order of the tile is converted first, and spread from there.
    __aicore__ inline void WidenAndSpread(const Operand& input, const Tensor& tensor, const Bytes& raw) const
    {
        const int planes = PlanesOf(input.form);
        const Bytes staged = IsStoredAsLanes(input) ? raw : work_[ub_.staging];
        if (!IsStoredAsLanes(input)) {
            VectorBarrier();  // the inputs share the staging
            ToLanes(input, staged, staged[(planes - 1) * ub_.stagedPlane], raw, Halves(tensor, staged),
                    QueuedElements(tensor, Tile()));
        }
        for (int plane = 0; plane < planes; ++plane) {
            const Ints lanes = Get<int32_t>(input.place[plane]);
            const Ints source = As<int32_t>(staged[plane * ub_.stagedPlane]);
            for (Run run; run.Next(tensor, Tile());) {
                SpreadRun(lanes[run.row * Tile().pitch], source[run.element], tensor, run);
            }
        }
    }

    // Whole floats saturate on their way to int8.
    __aicore__ static inline void Convert(const Operand& output, const Bytes& dst, const Bytes& lanes,
                                          const Bytes& halves, uint32_t count)
    {
        if (output.form == Form::kTruth && output.stored == Dtype::kInt8) {
            VectorBarrier();
            AscendC::Cast(As<half>(halves), As<float>(lanes), kNearest, count);
            VectorBarrier();
            AscendC::Cast(As<int8_t>(dst), As<half>(halves), kNearest, count);
        } else {
            FromLanes(output, dst, lanes, halves, count);
        }
    }

    __aicore__ inline void SpreadRun(const Ints& dst, const Ints& src, const Tensor& tensor,
                                     const Run& run) const
    {
        const uint32_t pitch = Tile().pitch;
        VectorBarrier();
        const uint32_t distinct = run.DistinctRows(tensor);
        if (tensor.colStride == 0) {
            BroadcastRows(dst, src, Room(), {distinct, pitch, pitch});
        } else if (tensor.colStride == 2) {
            TakeWords(dst, src, tensor.phase, distinct * pitch);
        } else {
            opgen::Copy(dst, src, distinct * pitch);
        }
        Repeat(dst, distinct * pitch, run.rows * pitch, 0);
    }
};

}  // namespace opgen::rows
