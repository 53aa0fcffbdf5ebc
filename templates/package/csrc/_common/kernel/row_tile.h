// The current tile of a row kernel in UB, as a compute function sees it.
#pragma once

#include "_common/kernel/row_fills.h"
#include "_common/kernel/row_means.h"
#include "_common/kernel/row_trees.h"
#include "_common/kernel/row_walk.h"

namespace opgen::rows {

class TileBuffers {
public:
    __aicore__ inline TileBuffers(const Space& space, const Split& split, const UbMap& ub)
        : walk_(space, split), space_(space), ub_(ub)
    {
    }

    // With the padding between rows, which holds anything.
    __aicore__ inline uint32_t Count() const { return Tile().rows * Tile().pitch; }
    __aicore__ inline uint32_t NarrowCount() const
    {
        return (walk_.PartsAbreast() - 1) * walk_.PartLanes() + ValueCount();
    }
    __aicore__ inline uint32_t CompareCount() const { return AlignUp(Count(), kCompareLanes); }
    __aicore__ inline uint32_t NarrowCompareCount() const { return AlignUp(NarrowCount(), kCompareLanes); }
    // The lanes that go into each narrow value.
    __aicore__ inline float FoldedCount() const
    {
        return static_cast<float>(static_cast<int32_t>(space_.reducesDown ? Tile().rows : Tile().cols));
    }

    template <typename T>
    __aicore__ inline AscendC::LocalTensor<T> Get(int place) const
    {
        const auto region = static_cast<Region>(places_[place].region);
        const Bytes& buffer = region == Region::kWork       ? work_
                              : region == Region::kInQueue  ? in_
                              : region == Region::kOutQueue ? out_
                                                            : kept_;
        return As<T>(buffer[places_[place].block * kBlockBytes]);
    }

    template <Operation kOperation, typename T>
    __aicore__ inline void Reduce(const AscendC::LocalTensor<T>& narrow, const AscendC::LocalTensor<T>& wide,
                                  const AscendC::LocalTensor<T>& scratch) const
    {
        Fold<kOperation>(narrow, wide, scratch, Lanes());
    }

    __aicore__ inline void SumSquares(const Floats& narrow, const Floats& wide, const Floats& scratch) const
    {
        if (!space_.reducesDown && Tile().cols > 0) {
            rows::SumSquares(narrow, wide, scratch, Room(), Lanes());
            return;
        }
        AscendC::Mul(scratch, wide, wide, Count());
        VectorBarrier();
        Reduce<kAdd>(narrow, scratch, scratch);
    }

    __aicore__ inline void RoughMean(const Floats& narrow, const Floats& wide, const Floats& scratch) const
    {
        if (!space_.reducesDown && Tile().cols > 0) {
            rows::RoughMean(narrow, wide, Lanes());
            return;
        }
        const Shape sample{space_.reducesDown ? Min(Tile().rows, kBlockLanes) : Tile().rows, Tile().cols,
                           Tile().pitch};
        Fold<kAdd>(narrow, wide, scratch, sample);
        VectorBarrier();
        AscendC::Muls(narrow, narrow, 1.0f / static_cast<float>(static_cast<int32_t>(sample.rows)),
                      NarrowCount());
    }

    template <typename T>
    __aicore__ inline void Spread(const AscendC::LocalTensor<T>& wide,
                                  const AscendC::LocalTensor<T>& narrow) const
    {
        if (space_.reducesDown) {
            opgen::Copy(wide, narrow, Tile().pitch);
            Repeat(As<int32_t>(wide), Tile().pitch, Count(), 0);
        } else {
            BroadcastRows(wide, narrow, Room(), Lanes());
        }
    }

    // As an instruction on two planes, of which one would hold spread narrow values.
    template <Operation kOperation, bool kWideFirst = true, typename T>
    __aicore__ inline void Apply(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& wide,
                                 const AscendC::LocalTensor<T>& narrow) const
    {
        if (space_.reducesDown) {
            ApplyToColumns<kOperation, kWideFirst>(dst, wide, narrow, Lanes().Padded());
        } else {
            ApplyToRows<kOperation, kWideFirst>(dst, wide, narrow, Room(), Lanes());
        }
    }

    // Before the scalar unit looks at a wide value.
    template <typename T>
    __aicore__ inline void ClearPadding(const AscendC::LocalTensor<T>& wide) const
    {
        FillPadding(wide, Lanes());
    }

    // One word of each 64-bit product, on the scalar unit.
    __aicore__ inline void MultiplyWide(const Ints& narrow, const Ints& low, const Ints& high,
                                        uint32_t word) const
    {
        const bool down = space_.reducesDown;
        Wait<AscendC::HardEvent::V_S>();
        for (uint32_t result = 0; result < NarrowCount(); ++result) {
            uint64_t product = 1;
            for (uint32_t at = 0; at < (down ? Tile().rows : Tile().cols); ++at) {
                const uint32_t lane = down ? at * Tile().pitch + result : result * Tile().pitch + at;
                product *= static_cast<uint64_t>(high.GetValue(lane)) << 32 |
                           static_cast<uint32_t>(low.GetValue(lane));
            }
            narrow.SetValue(result, static_cast<int32_t>(product >> (32 * word)));
        }
        Wait<AscendC::HardEvent::S_V>();
    }

protected:
    __aicore__ inline uint32_t ValueCount() const { return space_.reducesDown ? Tile().cols : Tile().rows; }
    __aicore__ inline const Box& Tile() const { return walk_.Tile(); }
    __aicore__ inline Shape Lanes() const { return {Tile().rows, Tile().cols, Tile().pitch}; }
    __aicore__ inline Scratch Room() const
    {
        return {As<float>(work_[ub_.slabs]), As<float>(work_[ub_.blocks])};
    }

    Walk walk_;
    const Space& space_;
    const UbMap& ub_;
    const Place* places_ = nullptr;
    Bytes in_;
    Bytes kept_;
    Bytes out_;
    Bytes work_;

private:
    template <Operation kOperation, typename T>
    __aicore__ inline void Fold(const AscendC::LocalTensor<T>& narrow, const AscendC::LocalTensor<T>& wide,
                                const AscendC::LocalTensor<T>& scratch, const Shape& box) const
    {
        if (space_.reducesDown) {
            ReduceColumns<kOperation>(narrow, wide, scratch, box);
        } else {
            ReduceRows<kOperation>(narrow, wide, scratch, Room(), box);
        }
    }
};

}  // namespace opgen::rows
