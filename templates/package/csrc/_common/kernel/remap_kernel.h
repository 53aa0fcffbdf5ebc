// Padding, flipping and rolling in one pass. It moves bits, and reads and writes each element once.
#pragma once

#include "_common/kernel/gm_copy.h"
#include "_common/kernel/remap_offsets.h"
#include "_common/kernel/shared_queues.h"

namespace opgen {

// It lies within one run of each dimension, from the cut one outwards.
struct RemapTile {
    // Of the cut dimension, `tiles` take part, which come after `skipped` others.
    __aicore__ inline RemapTile(const RemapHeader& header, const RemapDim* dims, uint32_t number,
                                uint32_t skipped, uint32_t tiles)
    {
        for (int dim = header.cut; dim < header.rank; ++dim) {
            const RemapRun* run = dims[dim].runs;
            if (dim > header.cut) {
                skipped = 0;
                tiles = run[0].tiles + run[1].tiles + run[2].tiles;
            }
            const uint32_t rest = number / tiles;
            uint32_t at = number - rest * tiles + skipped;
            number = rest;
            int32_t start = 0;
            for (; at >= run->tiles; ++run) {
                at -= run->tiles;
                start += run->length;
            }
            const int32_t index = at * run->extent;
            const int32_t own = Min<int32_t>(run->extent, run->length - index);
            sourceOffset +=
                (run->first + run->step * (run->step < 0 ? index + own - 1 : index)) * dims[dim].sourceStride;
            targetOffset += (start + index) * dims[dim].targetStride;
            isFilled |= run->first == kFilledRun;
            if (dim == header.cut) {
                count = own;
            } else if (dim == 1) {
                rows = own;
                rowStep = run->step;
            }
        }
    }

    int64_t sourceOffset = 0;  // of its lowest element
    int64_t targetOffset = 0;
    uint32_t count = 0;  // along the cut dimension
    uint32_t rows = 1;
    int32_t rowStep = 1;
    bool isFilled = false;
};

// Each core takes neighbours, so that it has its share of the narrow tiles at the margins.
__aicore__ inline uint32_t FirstRemapTile(const RemapHeader& header, uint32_t tiles, uint32_t core)
{
    return static_cast<uint32_t>(uint64_t{tiles} * header.outerTiles * core / header.cores);
}

// Rows that come in another order leave one by one. The vector unit only makes a tile of filled elements.
__aicore__ inline void RemapByCopies(SharedPipe& pipe, GM_ADDR source, GM_ADDR target,
                                     const RemapHeader& header, const RemapDim* dims)
{
    PassingQueue queue(pipe, header.targetBytes);
    SharedResults fillQueue;
    Bytes filled;
    if (header.fills) {
        pipe.InitBuffer(fillQueue, 1, header.targetBytes);
        filled = fillQueue.AllocTensor<uint8_t>();
        AscendC::Duplicate(As<int32_t>(filled), header.fill[0], header.targetBytes / kLaneBytes);
        if (header.fill[1] != header.fill[0]) {
            uint64_t oddLanes[4] = {0xAAAAAAAAAAAAAAAA};  // dav-3510 reads four words
            const auto repeats = static_cast<uint8_t>(header.targetBytes / (kCompareLanes * kLaneBytes));
            VectorBarrier();
            AscendC::Duplicate(As<int32_t>(filled), header.fill[1], oddLanes, repeats, 1, 8);
        }
        fillQueue.EnQue(filled);
        filled = fillQueue.DeQue<uint8_t>();
    }
    const uint32_t tiles = dims[0].runs[0].tiles + dims[0].runs[1].tiles + dims[0].runs[2].tiles;
    const uint32_t end = FirstRemapTile(header, tiles, AscendC::GetBlockIdx() + 1);
    for (uint32_t number = FirstRemapTile(header, tiles, AscendC::GetBlockIdx()); number < end; ++number) {
        const RemapTile tile(header, dims, number, 0, tiles);
        const uint32_t bytes = tile.count * header.elementBytes;
        const uint32_t pitch = AlignUp(bytes, kBlockBytes);
        Bytes rows = filled;
        if (!tile.isFilled) {
            rows = queue.Take();
            CopyPieces<Direction::kIn>(rows, source + tile.sourceOffset, tile.rowStep == 0 ? 1 : tile.rows,
                                       bytes, dims[1].sourceStride, pitch, header.bypassesL2);
            queue.Turn(rows);
        }
        const uint32_t together = tile.isFilled || tile.rowStep == 1 ? tile.rows : 1;
        for (uint32_t row = 0; row < tile.rows; row += together) {
            CopyPieces<Direction::kOut>(rows[tile.rowStep < 0 ? (tile.rows - together - row) * pitch : 0],
                                        target + tile.targetOffset + row * dims[1].targetStride, together,
                                        bytes, dims[1].targetStride, pitch);
        }
        if (!tile.isFilled) {
            queue.Free(rows);
        }
    }
    if (header.fills) {
        fillQueue.FreeTensor(filled);
    }
}

// The runs of the cut dimension come one after another, since each has its own table.
class RemapByGather {
public:
    __aicore__ inline RemapByGather(SharedPipe& pipe, const RemapHeader& header, const RemapDim* dims)
        : header_(header), dims_(dims)
    {
        const uint32_t lanes = header.targetBytes / header.elementBytes;
        pipe.InitBuffer(inQueue_, 2, header.sourceBytes);
        pipe.InitBuffer(outQueue_, 2, header.targetBytes);
        pipe.InitBuffer(buffer_, lanes * kLaneBytes + header.scratchBytes);
        offsets_ = buffer_.Get<int32_t>();
        scratch_ = offsets_[lanes];
    }

    __aicore__ inline void Process(GM_ADDR source, GM_ADDR target)
    {
        const RemapDim& cut = dims_[header_.cut];
        uint32_t skipped = 0;
        for (int at = 0; at < kRemapRuns && cut.runs[at].tiles > 0; skipped += cut.runs[at++].tiles) {
            const RemapRun& run = cut.runs[at];
            const uint32_t first = FirstRemapTile(header_, run.tiles, AscendC::GetBlockIdx());
            const uint32_t end = FirstRemapTile(header_, run.tiles, AscendC::GetBlockIdx() + 1);
            hasOffsets_ = false;
            for (uint32_t number = first; number < end; ++number) {
                const RemapTile tile(header_, dims_, number, skipped, run.tiles);
                const uint32_t bytes = (tile.count - 1) * header_.target.pitch + header_.target.span;
                Bytes out = outQueue_.AllocTensor<uint8_t>();
                if (tile.isFilled) {
                    AscendC::Duplicate(As<int32_t>(out), header_.fill[0], CeilDiv(bytes, kLaneBytes));
                } else {
                    Reorder(out, bytes, source + tile.sourceOffset, run, tile.count);
                }
                outQueue_.EnQue(out);
                out = outQueue_.DeQue<uint8_t>();
                CopyPieces<Direction::kOut>(out, target + tile.targetOffset, tile.count, header_.target.span,
                                            cut.targetStride, header_.target.pitch);
                outQueue_.FreeTensor(out);
            }
        }
    }

private:
    __aicore__ inline void Reorder(const Bytes& out, uint32_t bytes, GM_ADDR source, const RemapRun& run,
                                   uint32_t count)
    {
        const RemapSlab& slab = header_.source;
        const int64_t stride = dims_[header_.cut].sourceStride;
        const uint32_t slabs = run.step == 0 ? 1 : count;
        const uint32_t span = (slabs - 1) * slab.pitch + slab.span;
        // A short tile that runs backwards ends where a whole one would, or just after.
        const uint32_t missing = run.step < 0 ? (run.extent - count) * slab.pitch : 0;
        const uint32_t place = AlignUp(missing, kBlockBytes);
        const bool isOneRun = stride == slab.pitch;
        Bytes in = inQueue_.AllocTensor<uint8_t>();
        CopyPieces<Direction::kIn>(in[kBlockBytes + place], source, isOneRun ? 1 : slabs,
                                   isOneRun ? span : slab.span, stride, slab.pitch, header_.bypassesL2);
        inQueue_.EnQue(in);
        const bool isInOrder = header_.cut == 0 && run.step == 1 && header_.elementBytes > 1;
        if (!hasOffsets_ && !isInOrder) {
            RemapOffsets(header_, offsets_, scratch_).Build(dims_, run);
            hasOffsets_ = true;
        }
        in = inQueue_.DeQue<uint8_t>();
        if (header_.fills) {
            AscendC::Duplicate(As<int32_t>(in), header_.fill[0], kBlockBytes / kLaneBytes);
        }
        VectorBarrier();
        const auto offsets = As<uint32_t>(offsets_);
        if (isInOrder) {
            AscendC::Adds(As<int16_t>(out), As<int16_t>(in[kBlockBytes]), int16_t{0}, bytes / 2);
        } else if (header_.elementBytes == sizeof(float)) {
            AscendC::Gather(As<float>(out), As<float>(in), offsets, place - missing, bytes / sizeof(float));
            if (header_.swapsHalves) {
                SwapHalves(As<uint32_t>(out), bytes / kLaneBytes);
            }
        } else if (header_.elementBytes == sizeof(half)) {
            AscendC::Gather(As<half>(out), As<half>(in), offsets, place - missing, bytes / sizeof(half));
        } else {  // dav-2201 gathers no bytes, and a half holds one exactly
            const auto staged = As<half>(scratch_);
            const auto gathered = staged[header_.sourceBytes];
            AscendC::Cast(staged, in, AscendC::RoundMode::CAST_NONE, kBlockBytes + place + span);
            VectorBarrier();
            AscendC::Gather(gathered, staged, offsets, (place - missing) * sizeof(half), bytes);
            VectorBarrier();
            AscendC::Cast(out, gathered, AscendC::RoundMode::CAST_RINT, bytes);
        }
        inQueue_.FreeTensor(in);
    }

    __aicore__ inline void SwapHalves(const AscendC::LocalTensor<uint32_t>& words, uint32_t count) const
    {
        VectorBarrier();
        AscendC::ShiftLeft(As<uint32_t>(scratch_), words, 16u, count);
        VectorBarrier();
        AscendC::ShiftRight(words, words, 16u, count);
        VectorBarrier();
        AscendC::Add(As<int32_t>(words), As<int32_t>(words), scratch_, count);
    }

    const RemapHeader& header_;
    const RemapDim* dims_;
    SharedInputs inQueue_;
    SharedResults outQueue_;
    SharedBuffer buffer_;
    Ints offsets_;
    Ints scratch_;
    bool hasOffsets_ = false;
};

template <int kRank>
__aicore__ inline void RunRemap(GM_ADDR source, GM_ADDR target, const RemapTilingOf<kRank>& tiling)
{
    SharedPipe pipe;
    if (tiling.header.gathers) {
        RemapByGather(pipe, tiling.header, tiling.dims).Process(source, target);
    } else {
        RemapByCopies(pipe, source, target, tiling.header, tiling.dims);
    }
}

}  // namespace opgen
