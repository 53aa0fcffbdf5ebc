// The rows and tensors of the kernel around a custom body that takes whole rows.
#pragma once

#include "_common/kernel/operands.h"
#include "_common/tiling/body_layout.h"

namespace opgen::body {

struct Tile {
    int64_t row;
};

class Tiles {
public:
    __aicore__ inline void Init(const Tiling& tiling)
    {
        share_ = ShareAmong(tiling.rows, AscendC::GetBlockNum());
    }
    __aicore__ inline int64_t Count() const { return share_.count; }
    __aicore__ inline Tile At(int64_t at) const { return {share_.first + at}; }

private:
    Share share_;
};

template <Direction kDirection>
__aicore__ inline void CopyRow(const Bytes& queued, GM_ADDR address, const Layout& layout, const Tile& tile)
{
    if (const uint32_t bytes = layout.width * BytesOf(layout.operand.stored); bytes > 0) {
        CopyGm<kDirection>(AtBlock(queued, layout.operand.queued),
                           address + (layout.isShared ? 0 : tile.row) * bytes, {1, bytes});
    }
}

template <Form kForm>
class Input : public InputLanes<kForm> {
public:
    __aicore__ inline void Init(GM_ADDR address, const Layout& layout, const Bytes& own, const UbSizes& ub)
    {
        layout_ = layout;
        this->Bind(address, layout.operand, own, ub);
    }

    __aicore__ inline uint32_t Width() const { return layout_.width; }

    __aicore__ inline void CopyIn(const Bytes& inputs, const Tile& tile) const
    {
        CopyRow<Direction::kIn>(inputs, this->address_, layout_, tile);
    }

    __aicore__ inline void Load(const Bytes& inputs, const Staging& staging, const Tile&) const
    {
        if (Width() > 0) {
            this->Convert(AtBlock(inputs, layout_.operand.queued), staging, Width());
        }
    }

private:
    Layout layout_;
};

template <Form kForm>
class Output : public OutputLanes<kForm> {
public:
    __aicore__ inline void Init(GM_ADDR address, const Layout& layout, const Bytes& own)
    {
        layout_ = layout;
        this->Bind(address, layout.operand, own);
    }

    __aicore__ inline uint32_t Width() const { return layout_.width; }

    template <typename T>
    __aicore__ inline void Store(const Bytes& results, const AscendC::LocalTensor<T>& lanes,
                                 const Staging& staging, const Tile&) const
    {
        if (Width() > 0 && layout_.operand.stored == Dtype::kInt64) {
            AscendC::Cast(As<int64_t>(this->Queued(results)), As<int32_t>(lanes), kExact, Width());
        } else if (Width() > 0) {
            this->Convert(results, As<int32_t>(lanes), As<int32_t>(lanes), staging, Width());
        }
    }

    __aicore__ inline void CopyOut(const Bytes& results, const Tile& tile) const
    {
        CopyRow<Direction::kOut>(results, this->address_, layout_, tile);
    }

private:
    Layout layout_;
};

}  // namespace opgen::body
