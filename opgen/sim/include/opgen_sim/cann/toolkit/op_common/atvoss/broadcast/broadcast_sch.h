#pragma once

#include "atvoss/broadcast/broadcast_base_struct.h"
#include "opgen_sim/cann/dag/tile_runner.h"

namespace opgen_sim::dag {

// CANN spreads an input with instructions that the simulator lacks. The scalar unit stands in for them.
struct BroadcastLoad {
    const BroadcastPlan& plan;

    template <int input, Role role, typename T>
    void Load(Tile<T> dst, const AscendC::GlobalTensor<T>& src, int64_t offset, uint32_t count) const
    {
        if (!plan.is_spread[input]) {
            return PlainLoad{}.Load<input, Role::kLoad>(dst, src, offset, count);
        }
        if (role != Role::kBroadcastLoad) {
            cann::launch_state.fail_graph(
                "an input that is broadcast comes in through CopyIn, and not CopyInBrc");
        }
        int64_t last_read = -1;
        T value{};
        for (uint32_t i = 0; i < count; ++i) {
            int64_t from = 0;
            for (int64_t dim = plan.rank - 1, rest = offset + i; dim >= 0; rest /= plan.sizes[dim--]) {
                from += rest % plan.sizes[dim] * plan.strides[input][dim];
            }
            value = from == std::exchange(last_read, from) ? value : src.GetValue(from, kCaller);
            dst.SetValue(i, value, kCaller);
        }
    }
};

template <typename... Nodes>
constexpr bool HasBroadcastLoad(Elems<Nodes...>)
{
    return (... || (Nodes::kRole == Role::kBroadcastLoad));
}

}  // namespace opgen_sim::dag

namespace Ops::Base {

template <uint64_t mode, typename Dag>
class BroadcastSch {
    static_assert(mode > 2 || opgen_sim::dag::HasBroadcastLoad(typename Dag::FunList{}),
                  "[atvoss] modes 1 and 2 need a CopyInBrc node");

public:
    explicit BroadcastSch(GM_ADDR& tiling) : tiling_(tiling) {}

    // The inputs, and then the outputs. It makes a TPipe of its own.
    template <typename... Addresses>
    void Process(Addresses... addresses)
    {
        using namespace opgen_sim::dag;
        const BroadcastPlan& plan =
            *opgen_sim::cann::TilingAt<BroadcastPlan>(tiling_, "BroadcastSch's tiling data", {});
        if (plan.mode != mode || plan.input_count < Dag::InputSize) {
            opgen_sim::cann::launch_state.fail_graph(
                "BroadcastSch has another mode, or more inputs, than BroadcastBaseTiling planned for");
        }
        TileRunner<Dag, Dag::template GetBufferNum<!SpreadsInUb(mode), true>()> runner;
        TPipe pipe;
        TBuf<TPosition::VECCALC> tiles;
        pipe.InitBuffer(tiles, runner.UbBytes(plan.tile), kCaller);
        runner.Init(tiles.Get<uint8_t>(), plan.tile, addresses...);
        runner.SetPackedVars(plan.scalars, plan.scalar_bytes);
        const int64_t begin = GetBlockIdx() * plan.tiles_per_block * plan.tile;
        const int64_t end = std::min(begin + plan.tiles_per_block * plan.tile, plan.elements);
        for (int64_t offset = begin; offset < end; offset += plan.tile) {
            runner.Run(offset, std::min(plan.tile, end - offset), BroadcastLoad{plan});
        }
    }

private:
    GM_ADDR tiling_;
};

}  // namespace Ops::Base
