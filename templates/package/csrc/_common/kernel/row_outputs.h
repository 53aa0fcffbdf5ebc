// The results of a general row kernel.
#pragma once

#include "_common/kernel/row_runs.h"

namespace opgen::rows {

template <Form kForm>
class Output : public OutputLanes<kForm> {
public:
    __aicore__ inline void Init(GM_ADDR address, const Layout& layout, const Bytes& own)
    {
        layout_ = layout;
        this->Bind(address, layout.operand, own);
    }

    // To its place among the results, unless it is paired. The lanes are spent.
    template <typename T>
    __aicore__ inline void Store(const Bytes& results, const AscendC::LocalTensor<T>& low,
                                 const AscendC::LocalTensor<T>& high, const Staging& staging,
                                 const Tile& tile) const
    {
        if (IsDue(tile) && !layout_.isPaired) {
            this->Convert(results, As<int32_t>(low), As<int32_t>(high), staging, Count(tile));
        }
    }

    template <typename T>
    __aicore__ inline void Store(const Bytes& results, const AscendC::LocalTensor<T>& lanes,
                                 const Staging& staging, const Tile& tile) const
    {
        Store(results, lanes, lanes, staging, tile);
    }

    // If its partner's elements lie between its own, the two go out in one copy. `all` has each result's
    // lanes.
    template <typename T>
    __aicore__ inline void StorePaired(const Bytes& results, const AscendC::LocalTensor<T>& lanes,
                                       const Bytes* all, const Staging& staging, const Tile& tile) const
    {
        if (layout_.isPaired) {
            staging.Interleave<kForm>(this->Queued(results), As<int32_t>(lanes),
                                      As<int32_t>(all[layout_.partner]), layout_.operand.stored,
                                      tile.Count());
        }
    }

    __aicore__ inline void CopyOut(const Bytes& results, const Tile& tile) const
    {
        if (IsDue(tile)) {
            CopyRuns<Direction::kOut>(results, this->address_, layout_, tile, NoLookup{});
        }
    }

protected:
    __aicore__ inline uint32_t Count(const Tile& tile) const
    {
        return layout_.isReduced ? tile.ReducedCount() : tile.Count();
    }

    Layout layout_;

private:
    __aicore__ inline bool IsDue(const Tile& tile) const
    {
        return layout_.isCopied && (!layout_.isReduced || tile.LeadsGroup());
    }
};

}  // namespace opgen::rows
