// Summing a few weighted rows of a table for each result, as a mixture of experts or an embedding bag does.
// Rows come one by one and whole, and the scalar unit reads their indices and weights.
#pragma once

#include "_common/kernel/convert.h"
#include "_common/kernel/gm_copy.h"
#include "_common/kernel/shared_queues.h"
#include "_common/kernel/table_rows.h"
#include "_common/tiling/bag_layout.h"

#include "_common/kernel/float_bits.h"
#include "_common/kernel/saturation.h"

namespace opgen {

struct BagTensors {
    GM_ADDR tables[2];
    GM_ADDR indices[2];
    GM_ADDR weights;
    GM_ADDR addends[2];
    GM_ADDR result;
};

// A tile is a slab of several bags. Their first rows come together, then their second ones, and so on.
class BagKernel {
public:
    __aicore__ inline BagKernel(const BagTensors& tensors, const BagTiling& tiling)
        : tensors_(tensors), tiling_(tiling)
    {
    }

    __aicore__ inline void Init(SharedPipe& pipe)
    {
        constexpr int kRowBuffers = 4;
        // With half a row of banks more, neighbours lie in different banks.
        const uint32_t lanes =
            AlignUp<uint32_t>(tiling_.tileBags * tiling_.slabWidth, 2 * kCompareLanes) + kCompareLanes;
        pipe.InitBuffer(inQueue_, kRowBuffers, kBagTileBytes);
        pipe.InitBuffer(outQueue_, 2, kBagTileBytes);
        pipe.InitBuffer(lanesBuffer_, (HasTwoTables() ? 3 : 2) * lanes * sizeof(float));
        rows_ = lanesBuffer_.Get<float>();
        sums_ = rows_[lanes];
        otherRows_ = rows_[HasTwoTables() ? 2 * lanes : 0];
    }

    __aicore__ inline void Process()
    {
        const uint32_t slabs = CeilDiv(tiling_.width, tiling_.slabWidth);
        const int64_t tiles = int64_t{CeilDiv(tiling_.bags, tiling_.tileBags)} * slabs;
        for (int64_t number = AscendC::GetBlockIdx(); number < tiles; number += tiling_.cores) {
            firstBag_ = static_cast<uint32_t>(number / slabs) * tiling_.tileBags;
            firstCol_ = static_cast<uint32_t>(number % slabs) * tiling_.slabWidth;
            bags_ = Min<uint32_t>(tiling_.tileBags, tiling_.bags - firstBag_);
            cols_ = Min<uint32_t>(tiling_.slabWidth, tiling_.width - firstCol_);
            count_ = (bags_ - 1) * tiling_.slabWidth + cols_;
            VectorBarrier();
            AscendC::Duplicate(sums_, 0.0f, count_);
            uint64_t masked = 0;
            for (uint32_t entry = 0, table = 0; entry < uint32_t{tiling_.bagSize} + tiling_.addendCount;) {
                const bool isFirstOfTwo = table == 0 && HasTwoTables() && entry < tiling_.bagSize;
                Add(entry, table, isFirstOfTwo, masked);
                table = isFirstOfTwo ? 1 : 0;
                entry += 1 - table;
            }
            CopyOut();
        }
    }

private:
    __aicore__ inline bool HasTwoTables() const { return tiling_.tables[1].rows > 0; }

    __aicore__ inline int64_t Position(const BagStrides& strides, uint32_t entry) const
    {
        return int64_t{firstBag_} * strides.bag + int64_t{entry} * strides.entry;
    }

    // Returns a bit for each bag whose row is masked.
    __aicore__ inline uint64_t CopyRows(const Bytes& raw, uint32_t number, uint32_t entry,
                                        uint64_t masked) const
    {
        const BagTable table = tiling_.tables[number];
        const bool masks = number == 0 && tiling_.mask != BagMask::kNothing;
        const uint32_t size = BytesOf(table.dtype);
        const int64_t stride = int64_t{table.stride} * size;
        const CopiedPieces piece{1, cols_ * size};
        const uint32_t pitch = tiling_.slabWidth * size;
        GM_ADDR slab = tensors_.tables[number] + int64_t{firstCol_} * size;
        GM_ADDR indices = tensors_.indices[number];
        int64_t at = Position(table.indices, entry);
        for (uint32_t bag = 0, bags = bags_; bag < bags; ++bag, at += table.indices.bag) {
            int64_t row = rows::IndexAt(indices, table.hasLongIndices, at);
            if (static_cast<uint64_t>(row) >= static_cast<uint64_t>(table.rows)) {
                masked |= uint64_t{masks} << bag;
                row = rows::CheckedRow(row, table.rows, table.wraps);
            }
            if ((masked >> bag & 1) == 0) {
                CopyGm<Direction::kIn>(raw[bag * pitch], slab + row * stride, piece, table.bypassesL2);
            }
        }
        return masked;
    }

    // The addends count as further entries.
    __aicore__ inline void Add(uint32_t entry, uint32_t table, bool isFirstOfTwo, uint64_t& masked)
    {
        const bool isAddend = entry >= tiling_.bagSize;
        const uint32_t addend = entry - tiling_.bagSize;
        const Dtype stored = isAddend ? tiling_.addends[addend] : tiling_.tables[table].dtype;
        Bytes raw = inQueue_.AllocTensor<uint8_t>();
        if (isAddend) {
            CopyTile<Direction::kIn>(raw, tensors_.addends[addend], stored, tiling_.addendStrides[addend]);
        } else {
            masked = CopyRows(raw, table, entry, table == 0 ? 0 : masked);
        }
        inQueue_.EnQue(raw);
        raw = inQueue_.DeQue<uint8_t>();
        Floats terms = As<float>(raw);
        VectorBarrier();
        if (stored != Dtype::kFloat32 || isFirstOfTwo) {
            terms = table == 0 ? rows_ : otherRows_;
            ToFloats(terms, raw, stored, /*halves=*/raw, count_);
            VectorBarrier();
        }
        if (table == 1) {
            AscendC::Add(rows_, rows_, terms, count_);
            terms = rows_;
            VectorBarrier();
        }
        if (isAddend || (!isFirstOfTwo && !tiling_.hasWeights && masked == 0)) {
            AscendC::Add(sums_, sums_, terms, count_);
        } else if (!isFirstOfTwo) {
            AddWeighted(terms, entry, masked);
        }
        inQueue_.FreeTensor(raw);
    }

    __aicore__ inline void AddWeighted(const Floats& terms, uint32_t entry, uint64_t masked) const
    {
        const uint32_t pitch = tiling_.slabWidth;
        int64_t at = Position(tiling_.weightStrides, entry);
        for (uint32_t first = 0; first < count_;
             first += pitch, at += tiling_.weightStrides.bag, masked >>= 1) {
            const float weight = Weight(at);
            if ((masked & 1) == 0) {
                AscendC::Axpy(sums_[first], terms[first], weight, static_cast<int32_t>(cols_));
            } else if (tiling_.mask == BagMask::kRow && MagnitudeBits(weight) >= kInfinityBits) {
                AscendC::Duplicate(sums_[first], kNan, cols_);  // zero times such a weight
            }
        }
    }

    __aicore__ inline float Weight(int64_t at) const
    {
        if (!tiling_.hasWeights) {
            return 1.0f;
        }
        if (tiling_.weights == Dtype::kBfloat16) {  // the high half of a float
            return FloatBits{static_cast<uint32_t>(ValueInGm<uint16_t>(tensors_.weights, at)) << 16}.real;
        }
        return tiling_.weights == Dtype::kFloat16 ? static_cast<float>(ValueInGm<half>(tensors_.weights, at))
                                                  : ValueInGm<float>(tensors_.weights, at);
    }

    template <Direction kDirection>
    __aicore__ inline void CopyTile(const Bytes& raw, GM_ADDR tensor, Dtype stored, uint32_t stride) const
    {
        const uint32_t size = BytesOf(stored);
        GM_ADDR first = tensor + (int64_t{firstBag_} * stride + firstCol_) * size;
        const uint32_t together = stride < cols_ ? 1 : bags_;  // one copy cannot repeat a row
        for (uint32_t bag = 0; bag < bags_; bag += together) {
            CopyPieces<kDirection>(raw[bag * tiling_.slabWidth * size], first + bag * stride * size, together,
                                   cols_ * size, stride * size, tiling_.slabWidth * size);
        }
    }

    __aicore__ inline void CopyOut()
    {
        Bytes raw = outQueue_.AllocTensor<uint8_t>();
        VectorBarrier();
        FromLanes<Form::kFloat>(raw, As<uint8_t>(sums_), tiling_.result, /*halves=*/raw, count_);
        outQueue_.EnQue(raw);
        raw = outQueue_.DeQue<uint8_t>();
        CopyTile<Direction::kOut>(raw, tensors_.result, tiling_.result, tiling_.resultStride);
        outQueue_.FreeTensor(raw);
    }

    const BagTensors& tensors_;
    const BagTiling& tiling_;
    SharedInputs inQueue_;
    SharedResults outQueue_;
    SharedBuffer lanesBuffer_;
    Floats rows_;
    Floats otherRows_;
    Floats sums_;
    // The tile
    uint32_t firstBag_;
    uint32_t bags_;
    uint32_t firstCol_;
    uint32_t cols_;
    uint32_t count_;
};

__aicore__ inline void RunBag(GM_ADDR table, GM_ADDR otherTable, GM_ADDR indices, GM_ADDR otherIndices,
                              GM_ADDR weights, GM_ADDR addend, GM_ADDR otherAddend, GM_ADDR result,
                              const BagTiling& tiling)
{
    SharedPipe pipe;
    const KeepInfinities keepInfinities;
    const BagTensors tensors{
        {table, otherTable}, {indices, otherIndices}, weights, {addend, otherAddend}, result};
    BagKernel op(tensors, tiling);
    op.Init(pipe);
    op.Process();
}

}  // namespace opgen
