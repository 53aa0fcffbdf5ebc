// The copy-in, compute, copy-out loop around a custom body that takes one whole row at a time.
#pragma once

#include "_common/kernel/convert.h"
#include "_common/kernel/gm_copy.h"
#include "_common/tiling/body_rows.h"

namespace opgen::body {

template <typename LayoutType>
class Pipeline {
public:
    __aicore__ inline Pipeline(AscendC::TPipe& pipe, const LayoutType& layout, GM_ADDR* tensors)
        : layout_(layout), tensors_(tensors)
    {
        pipe.InitBuffer(inQueue_, layout.buffers, layout.inQueue);
        pipe.InitBuffer(outQueue_, layout.buffers, layout.outQueue);
        pipe.InitBuffer(workBuffer_, layout.work);
        work_ = workBuffer_.template Get<uint8_t>();

        const int64_t core = AscendC::GetBlockIdx();
        const int64_t share = layout.rows / AscendC::GetBlockNum();
        const int64_t coresWithOneMore = layout.rows % AscendC::GetBlockNum();
        row_ = core * share + Min(core, coresWithOneMore) - 1;
        end_ = row_ + 1 + share + (core < coresWithOneMore ? 1 : 0);
        Fetch(row_ + 1);
    }

    __aicore__ inline bool NextRow() { return ++row_ < end_; }

    __aicore__ inline void CopyIn()
    {
        VectorBarrier();
        Bytes copied = inQueue_.template DeQue<uint8_t>();
        for (int at = 0; at < LayoutType::kInputs; ++at) {
            if (const Operand& input = layout_.operands[at]; input.width > 0) {
                const int high = input.place + PlanesOf(input.form) - 1;
                ToLanes(input, Get<uint8_t>(input.place), Get<uint8_t>(high), copied[input.queueOffset],
                        work_[layout_.halves], input.width);
            }
        }
        VectorBarrier();
        inQueue_.FreeTensor(copied);
        Fetch(row_ + 1);
    }

    __aicore__ inline void CopyOut()
    {
        VectorBarrier();
        Bytes packed = outQueue_.template AllocTensor<uint8_t>();
        for (int at = LayoutType::kInputs; at < LayoutType::kOperands; ++at) {
            if (const Operand& output = layout_.operands[at]; output.width > 0) {
                Pack(output, packed[output.queueOffset]);
            }
        }
        outQueue_.EnQue(packed);
        packed = outQueue_.template DeQue<uint8_t>();
        CopyRows<Direction::kOut>(LayoutType::kInputs, LayoutType::kOperands, row_, packed);
        outQueue_.FreeTensor(packed);
    }

    __aicore__ inline int64_t Row() const { return row_; }
    __aicore__ inline uint32_t Width(int operand) const { return layout_.operands[operand].width; }
    __aicore__ inline uint32_t Count() const { return Width(0); }
    __aicore__ inline uint32_t CompareCount() const { return AlignUp(Count(), kCompareLanes); }

    template <typename T>
    __aicore__ inline AscendC::LocalTensor<T> Get(int place) const
    {
        return As<T>(work_[layout_.places[place]]);
    }

private:
    // One row of each operand from `first` up to `end`.
    template <Direction kDirection>
    __aicore__ inline void CopyRows(int first, int end, int64_t row, const Bytes& buffer) const
    {
        for (int at = first; at < end; ++at) {
            if (const Operand& operand = layout_.operands[at]; operand.width > 0) {
                const uint32_t bytes = operand.width * operand.bytes;
                CopyGm<kDirection>(buffer[operand.queueOffset],
                                   tensors_[at] + (operand.isShared ? 0 : row) * bytes, {1, bytes});
            }
        }
    }

    __aicore__ inline void Fetch(int64_t row)
    {
        if (row >= end_) {
            return;
        }
        Bytes buffer = inQueue_.template AllocTensor<uint8_t>();
        CopyRows<Direction::kIn>(0, LayoutType::kInputs, row, buffer);
        inQueue_.EnQue(buffer);
    }

    __aicore__ inline void Pack(const Operand& output, const Bytes& packed) const
    {
        if (output.stored == Dtype::kInt64) {
            AscendC::Cast(As<int64_t>(packed), Get<int32_t>(output.place), kExact, output.width);
        } else {
            FromLanes(output, packed, Get<uint8_t>(output.place), work_[layout_.halves], output.width);
        }
    }

    const LayoutType& layout_;
    GM_ADDR* tensors_;
    int64_t row_ = 0;
    int64_t end_ = 0;
    Bytes work_;
    AscendC::TQue<AscendC::TPosition::VECIN, 1> inQueue_;
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> outQueue_;
    AscendC::TBuf<AscendC::TPosition::VECCALC> workBuffer_;
};

}  // namespace opgen::body
