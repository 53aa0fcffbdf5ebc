// Summing a few weighted rows of a table for each result, as a mixture of experts or an embedding bag does.
// Rows come one by one and whole, and the scalar unit reads their indices and weights.
#pragma once

#include "_common/kernel/convert.h"
#include "_common/kernel/gm_copy.h"
#include "_common/kernel/table_rows.h"
#include "_common/tiling/bag_layout.h"

#include "_common/kernel/float_bits.h"
#include "_common/kernel/saturation.h"

namespace opgen {

class BagKernel {
public:
    __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR table, GM_ADDR indices, GM_ADDR weights,
                                GM_ADDR addend, GM_ADDR result, const BagTiling& tiling)
    {
        constexpr int kRowBuffers = 4;
        constexpr uint32_t kHalfBankRow = 256;  // so that a row and the sum lie in different banks
        table_ = table;
        indices_ = indices;
        weights_ = weights;
        addend_ = addend;
        result_ = result;
        tiling_ = tiling;
        const uint32_t lanes = AlignUp(tiling.slabWidth, 2 * kCompareLanes);
        pipe.InitBuffer(lanesBuffer_, 2 * lanes * sizeof(float) + kHalfBankRow);
        pipe.InitBuffer(inQueue_, kRowBuffers, kBagSlabBytes);
        pipe.InitBuffer(outQueue_, 2, kBagSlabBytes);
        row_ = lanesBuffer_.Get<float>();
        sum_ = row_[lanes + kHalfBankRow / sizeof(float)];
    }

    __aicore__ inline void Process()
    {
        const int64_t slabs = CeilDiv(tiling_.width, tiling_.slabWidth);
        const int64_t units = tiling_.bags * slabs;
        const int64_t core = AscendC::GetBlockIdx();
        for (int64_t unit = units * core / tiling_.cores; unit < units * (core + 1) / tiling_.cores; ++unit) {
            const int64_t firstCol = unit % slabs * tiling_.slabWidth;
            const auto cols =
                static_cast<uint32_t>(Min<int64_t>(tiling_.slabWidth, tiling_.width - firstCol));
            Compute(unit / slabs, firstCol, cols);
            CopyOut(unit / slabs, firstCol, cols);
        }
    }

private:
    __aicore__ inline void Compute(int64_t bag, int64_t firstCol, uint32_t cols)
    {
        VectorBarrier();
        AscendC::Duplicate(sum_, 0.0f, cols);
        for (uint32_t at = 0; at < tiling_.bagSize; ++at) {
            const int64_t position = bag * tiling_.indexStrides[0] + int64_t{at} * tiling_.indexStrides[1];
            const int64_t index = rows::IndexAt(indices_, tiling_.hasLongIndices, position);
            const int64_t row = rows::CheckedRow(index, tiling_.tableRows, tiling_.wraps);
            const float weight =
                Weight(bag * tiling_.weightStrides[0] + int64_t{at} * tiling_.weightStrides[1]);
            if (index >= 0 || tiling_.mask == BagMask::kNothing) {
                AddRow(table_, row * tiling_.tableStride + firstCol, tiling_.table, weight, cols);
            } else if (tiling_.mask == BagMask::kRow && MagnitudeBits(weight) >= kInfinityBits) {
                // Zero times such a weight is NaN.
                VectorBarrier();
                AscendC::Duplicate(sum_, kNan, cols);
            }
        }
        if (tiling_.hasAddend) {
            AddRow(addend_, bag * tiling_.addendStride + firstCol, tiling_.addend, 1.0f, cols);
        }
    }

    __aicore__ inline void AddRow(GM_ADDR tensor, int64_t offset, Dtype stored, float weight, uint32_t cols)
    {
        Bytes raw = inQueue_.AllocTensor<uint8_t>();
        CopyGm<Direction::kIn>(raw, tensor + offset * BytesOf(stored), {1, cols * BytesOf(stored)},
                               tiling_.bypassesL2);
        inQueue_.EnQue(raw);
        raw = inQueue_.DeQue<uint8_t>();
        VectorBarrier();
        ToFloats(row_, raw, stored, /*halves=*/raw, cols);
        inQueue_.FreeTensor(raw);
        VectorBarrier();
        AscendC::Axpy(sum_, row_, weight, static_cast<int32_t>(cols));
    }

    __aicore__ inline float Weight(int64_t at) const
    {
        if (!tiling_.hasWeights) {
            return 1.0f;
        }
        if (tiling_.weights == Dtype::kBfloat16) {  // the high half of a float
            return FloatBits{static_cast<uint32_t>(ValueInGm<uint16_t>(weights_, at)) << 16}.real;
        }
        return tiling_.weights == Dtype::kFloat16 ? static_cast<float>(ValueInGm<half>(weights_, at))
                                                  : ValueInGm<float>(weights_, at);
    }

    __aicore__ inline void CopyOut(int64_t bag, int64_t firstCol, uint32_t cols)
    {
        const uint32_t size = BytesOf(tiling_.result);
        Bytes raw = outQueue_.AllocTensor<uint8_t>();
        VectorBarrier();
        FromLanes<Form::kFloat>(raw, As<uint8_t>(sum_), tiling_.result, /*halves=*/raw, cols);
        outQueue_.EnQue(raw);
        raw = outQueue_.DeQue<uint8_t>();
        CopyGm<Direction::kOut>(raw, result_ + (bag * tiling_.resultStride + firstCol) * size,
                                {1, cols * size});
        outQueue_.FreeTensor(raw);
    }

    AscendC::TQue<AscendC::TPosition::VECIN, 1> inQueue_;
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> outQueue_;
    AscendC::TBuf<> lanesBuffer_;
    Floats row_;
    Floats sum_;
    GM_ADDR table_;
    GM_ADDR indices_;
    GM_ADDR weights_;
    GM_ADDR addend_;
    GM_ADDR result_;
    BagTiling tiling_;
};

__aicore__ inline void RunBag(GM_ADDR table, GM_ADDR indices, GM_ADDR weights, GM_ADDR addend, GM_ADDR result,
                              const BagTiling& tiling)
{
    AscendC::TPipe pipe;
    const KeepInfinities keepInfinities;
    BagKernel op;
    op.Init(pipe, table, indices, weights, addend, result, tiling);
    op.Process();
}

}  // namespace opgen
