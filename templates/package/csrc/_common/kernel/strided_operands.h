// The tensors of a pointwise kernel for any strides. Broadcasts and transposes happen within UB.
#pragma once

#include "_common/kernel/strided_tiles.h"

namespace opgen::strided {

// Where each lane of the tile finds its element among an input's runs, once those are in lanes too.
__aicore__ inline void BuildGatherTable(const Ints& table, const Layout& input, const Tile& tile,
                                        const Floats& scratch)
{
    int32_t steps[kMaxRank] = {};
    int32_t step = kLaneBytes;
    for (int at = 0; at < input.dims; ++at) {
        if (at == input.runDims) {
            step = Runs(input, tile).pitch / BytesOf(input.operand.stored) * kLaneBytes;
        }
        steps[input.order[at]] = step;
        step *= tile.extent[input.order[at]];
    }
    // Each time a dimension advances, the one inside it starts again.
    AscendC::Duplicate(table, 0, tile.count);
    int32_t lanesInside = 1;
    int32_t spanInside = 0;
    for (int dim = 0; dim < tile.rank; ++dim) {
        if (tile.extent[dim] > 1) {
            AddQuotients(table, lanesInside, steps[dim] - spanInside, scratch, tile.count);
            lanesInside *= tile.extent[dim];
            spanInside = steps[dim] * tile.extent[dim];
        }
    }
}

// Row i gets value i in every lane. Rows are whole blocks, and `blocks` has room for one block a row.
__aicore__ inline void BroadcastColumn(const Ints& dst, const Ints& values, const Ints& blocks, uint32_t rows,
                                       uint32_t length)
{
    constexpr uint32_t kBlockLanes = kBlockBytes / kLaneBytes;
    AscendC::Brcb(blocks, values, static_cast<uint8_t>(CeilDiv(rows, kBlockLanes)),
                  AscendC::BrcbRepeatParams{1, 8});
    VectorBarrier();
    const AscendC::CopyRepeatParams fromOneBlock{1, 0, 8, 0};
    const uint64_t rest = length % kCompareLanes;
    const uint8_t repeats = static_cast<uint8_t>(length / kCompareLanes);
    for (uint32_t row = 0; row < rows; ++row) {
        const Ints block = blocks[row * kBlockLanes];
        if (repeats > 0) {
            AscendC::Copy(dst[row * length], block, uint64_t{kCompareLanes}, repeats, fromOneBlock);
        }
        if (rest > 0) {
            AscendC::Copy(dst[(row + 1) * length - rest], block, rest, 1, fromOneBlock);
        }
    }
}

template <Form kForm>
class Input : public InputLanes<kForm> {
public:
    __aicore__ inline void Init(GM_ADDR address, const Layout& layout, const Bytes& own, const UbSizes& ub)
    {
        layout_ = layout;
        this->Bind(address, layout.operand, own, ub);
        this->FillIfNumber(layout.bits);
    }

    __aicore__ inline void CopyIn(const Bytes& inputs, const Tile& tile)
    {
        if (Changes(copied_, tile)) {
            CopyRuns<Direction::kIn>(AtBlock(inputs, layout_.operand.queued), this->address_, layout_, tile);
        }
    }

    // Afterwards it is in 32-bit lanes, in the order of the tile.
    __aicore__ inline void Load(const Bytes& inputs, const Staging& staging, const Tile& tile)
    {
        const bool isReshaped = loaded_.shortSides != tile.shortSides;
        if (!Changes(loaded_, tile)) {
            return;
        }
        const Bytes raw = AtBlock(inputs, layout_.operand.queued);
        if (layout_.operand.isInQueue) {
            this->lanes_ = raw;
        } else if (!layout_.isGathered) {
            this->Convert(raw, staging, tile.count);
        } else {
            Rearrange(raw, staging, tile, isReshaped);
        }
    }

private:
    // The part of the tensor that was taken last.
    struct Part {
        int64_t offset = -1;
        uint32_t shortSides = UINT32_MAX;
    };

    // Where it repeats along the outer side, the lanes of a whole tile begin with those of a short one.
    __aicore__ inline bool HasShapeOf(const Part& last, const Tile& tile) const
    {
        return last.shortSides == tile.shortSides ||
               ((last.shortSides | 1u << tile.outerSide) == tile.shortSides &&
                tile.Stride(layout_, tile.outerSide) == 0);
    }

    __aicore__ inline bool Changes(Part& last, const Tile& tile) const
    {
        if (layout_.operand.source != Source::kMemory) {
            return false;
        }
        const int64_t offset = layout_.operand.isLasting ? tile.Offset(layout_) : 0;
        if (layout_.operand.isLasting && offset == last.offset && HasShapeOf(last, tile)) {
            return false;
        }
        last = {offset, tile.shortSides};
        return true;
    }

    __aicore__ inline void Rearrange(const Bytes& raw, const Staging& staging, const Tile& tile,
                                     bool isReshaped) const
    {
        const Ints table = As<int32_t>(staging.At(layout_.table));
        if (isReshaped && !layout_.isColumn) {
            BuildGatherTable(table, layout_, tile, this->template Lanes<float>());
        }
        const Runs runs(layout_, tile);
        this->Stage(raw, staging,
                    ((runs.count - 1) * runs.pitch + runs.bytes) / BytesOf(layout_.operand.stored));
        for (int word = 0; word < kWordsOf<kForm>; ++word) {
            const Ints source = this->Staged(raw, staging, word);
            const Ints lanes = this->template Lanes<int32_t>(word);
            if (word > 0) {
                VectorBarrier();
            }
            if (layout_.isColumn) {
                BroadcastColumn(lanes, source, table, tile.count / tile.extent[0], tile.extent[0]);
            } else {
                AscendC::Gather(lanes, source, As<uint32_t>(table), 0, tile.count);
            }
        }
    }

    Layout layout_;
    Part copied_;
    Part loaded_;
};

template <Form kForm>
class Output : public OutputLanes<kForm> {
public:
    __aicore__ inline void Init(GM_ADDR address, const Layout& layout, const Bytes& own)
    {
        layout_ = layout;
        this->Bind(address, layout.operand, own);
    }

    template <typename T>
    __aicore__ inline void Store(const Bytes& results, const AscendC::LocalTensor<T>& low,
                                 const AscendC::LocalTensor<T>& high, const Staging& staging,
                                 const Tile& tile) const
    {
        if (layout_.operand.source == Source::kMemory) {
            this->Convert(results, As<int32_t>(low), As<int32_t>(high), staging, tile.count);
        }
    }

    template <typename T>
    __aicore__ inline void Store(const Bytes& results, const AscendC::LocalTensor<T>& lanes,
                                 const Staging& staging, const Tile& tile) const
    {
        Store(results, lanes, lanes, staging, tile);
    }

    __aicore__ inline void CopyOut(const Bytes& results, const Tile& tile) const
    {
        if (layout_.operand.source == Source::kMemory) {
            CopyRuns<Direction::kOut>(this->Queued(results), this->address_, layout_, tile);
        }
    }

private:
    Layout layout_;
};

}  // namespace opgen::strided
