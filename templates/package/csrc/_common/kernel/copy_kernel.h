// Copying between any two strided layouts. It moves bits, and reads and writes GM in runs that are as long as
// each side allows.
#pragma once

#include "_common/kernel/copy_boxes.h"
#include "_common/kernel/shared_queues.h"
#include "_common/kernel/transposes.h"
#include "_common/kernel/words.h"

namespace opgen {

// Where both sides have the same long runs, the vector unit has nothing to do.
template <int kRank>
__aicore__ inline void CopyInOrder(SharedPipe& pipe, GM_ADDR source, GM_ADDR target,
                                   const CopyTilingOf<kRank>& tiling)
{
    const CopyHeader& header = tiling.header;
    PassingQueue queue(pipe, header.runs[kSource].bufferBytes);
    for (uint32_t number = AscendC::GetBlockIdx(); number < header.tiles; number += header.cores) {
        const CopyBox<kRank> box(tiling, number);
        Bytes tile = queue.Take();
        box.template Move<Direction::kIn>(tile, source);
        queue.Turn(tile);
        box.template Move<Direction::kOut>(tile, target);
        queue.Free(tile);
    }
}

template <int kRank>
class ReorderKernel {
public:
    __aicore__ inline explicit ReorderKernel(const CopyTilingOf<kRank>& tiling)
        : tiling_(tiling), header_(tiling.header)
    {
    }

    __aicore__ inline void Init(SharedPipe& pipe)
    {
        const uint32_t inBytes = header_.runs[kSource].bufferBytes;
        const uint32_t outBytes = header_.runs[kTarget].bufferBytes;
        // A buffer for results also has room for the floats from which the offsets are made.
        const uint32_t laneBytes = outBytes / header_.elementBytes * kLaneBytes;
        pipe.InitBuffer(inQueue_, 2, inBytes);
        pipe.InitBuffer(outQueue_, 2, Gathers() ? laneBytes : outBytes);
        if (Gathers()) {
            pipe.InitBuffer(buffer_, laneBytes + (header_.elementBytes == 1 ? inBytes * sizeof(half) : 0));
            offsets_ = buffer_.Get<int32_t>();
        }
    }

    __aicore__ inline void Process(GM_ADDR source, GM_ADDR target)
    {
        for (uint32_t number = AscendC::GetBlockIdx(); number < header_.tiles; number += header_.cores) {
            const CopyBox<kRank> box(tiling_, number);
            Bytes in = inQueue_.AllocTensor<uint8_t>();
            box.template Move<Direction::kIn>(in, source);
            inQueue_.EnQue(in);
            Bytes out = outQueue_.AllocTensor<uint8_t>();
            if (Gathers() && number < header_.cores) {
                BuildOffsets(As<float>(out));
            }
            in = inQueue_.DeQue<uint8_t>();
            Gathers() ? GatherTile(out, in, box) : TransposeTile(out, in, box);
            inQueue_.FreeTensor(in);
            outQueue_.EnQue(out);
            out = outQueue_.DeQue<uint8_t>();
            box.template Move<Direction::kOut>(out, target);
            outQueue_.FreeTensor(out);
        }
    }

private:
    __aicore__ inline bool Gathers() const { return header_.reordering == Reordering::kGather; }

    __aicore__ inline void TransposeTile(const Bytes& out, const Bytes& in, const CopyBox<kRank>& box) const
    {
        const UbMatrix src{in, header_.pitch[kSource]};
        const UbMatrix dst{out, header_.pitch[kTarget]};
        const uint32_t rowBytes = box.RunBytes(kTarget);
        const uint32_t colBytes = box.RunBytes(kSource);
        if (header_.elementBytes == sizeof(float)) {
            TransposeMatrix<float>(dst, src, rowBytes / sizeof(float), colBytes / sizeof(float));
        } else if (header_.elementBytes == sizeof(half)) {
            TransposeMatrix<half>(dst, src, rowBytes / sizeof(half), colBytes / sizeof(half));
        } else {
            TransposeMatrix<uint8_t>(dst, src, rowBytes, colBytes);
        }
    }

    // For each lane of a whole tile of the target, where it lies in the source's. A smaller tile has the same
    // steps.
    __aicore__ inline void BuildOffsets(const Floats& scratch) const
    {
        const int32_t widening = header_.elementBytes == 1 ? sizeof(half) : 1;
        const uint32_t inRun = header_.runs[kTarget].inRun;
        uint32_t lanes = header_.pitch[kTarget] / header_.elementBytes;
        AscendC::Duplicate(offsets_, 0, lanes);
        int32_t lanesInside = 1;
        int32_t spanInside = 0;
        int32_t last = 0;
        for (int dim = 0; (inRun >> dim) != 0; ++dim) {
            const CopyDim& own = tiling_.dims[dim];
            const int32_t step = own.step[kSource] * widening;
            AddQuotients(offsets_, lanesInside, step - spanInside, scratch, lanes);
            lanesInside *= own.extent;
            spanInside = step * own.extent;
            last += spanInside - step;
        }
        VectorBarrier();
        AscendC::Mins(offsets_, offsets_, last, lanes);  // those that pad a run
        for (int dim = 0; dim < header_.rank; ++dim) {
            const CopyDim& own = tiling_.dims[dim];
            const uint32_t extent = (inRun >> dim & 1) != 0 ? 1 : own.extent;
            for (uint32_t done = 1; done < extent; done *= 2) {
                VectorBarrier();
                AscendC::Adds(offsets_[done * lanes], offsets_,
                              static_cast<int32_t>(done * own.step[kSource] * widening),
                              Min(done, extent - done) * lanes);
            }
            lanes *= extent;
        }
        VectorBarrier();
    }

    __aicore__ inline void GatherTile(const Bytes& out, const Bytes& in, const CopyBox<kRank>& box) const
    {
        const auto offsets = As<uint32_t>(offsets_);
        const uint32_t bytes = box.Span(kTarget);
        if (header_.elementBytes == sizeof(float)) {
            AscendC::Gather(As<float>(out), As<float>(in), offsets, 0, bytes / sizeof(float));
        } else if (header_.elementBytes == sizeof(half)) {
            AscendC::Gather(As<half>(out), As<half>(in), offsets, 0, bytes / sizeof(half));
        } else {  // dav-2201 gathers no bytes, and a half holds one exactly
            const uint32_t lanes = header_.runs[kTarget].bufferBytes;
            const auto staged = As<half>(offsets_[lanes]);
            const auto gathered = As<half>(out)[lanes];
            VectorBarrier();
            AscendC::Cast(staged, in, AscendC::RoundMode::CAST_NONE, box.Span(kSource));
            VectorBarrier();
            AscendC::Gather(gathered, staged, offsets, 0, bytes);
            VectorBarrier();
            AscendC::Cast(out, gathered, AscendC::RoundMode::CAST_RINT, bytes);
        }
    }

    const CopyTilingOf<kRank>& tiling_;
    const CopyHeader& header_;
    SharedInputs inQueue_;
    SharedResults outQueue_;
    SharedBuffer buffer_;
    Ints offsets_;
};

template <int kRank>
__aicore__ inline void RunCopy(GM_ADDR source, GM_ADDR target, const CopyTilingOf<kRank>& tiling)
{
    SharedPipe pipe;
    if (tiling.header.reordering == Reordering::kInOrder) {
        CopyInOrder(pipe, source, target, tiling);
        return;
    }
    ReorderKernel<kRank> op(tiling);
    op.Init(pipe);
    op.Process(source, target);
}

}  // namespace opgen
