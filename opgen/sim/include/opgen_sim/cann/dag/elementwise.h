// What the three elementwise schedulers share.
#pragma once

#include "atvoss/elewise/elewise_base_struct.h"
#include "opgen_sim/cann/dag/tile_runner.h"

namespace opgen_sim::dag {

template <typename Dag>
class ElementwiseBase {
public:
    template <typename T, int index>
    void SetVar(T value)
    {
        runner_.template SetVar<index>(value);
    }

    // As in CANN, a block beyond blockNum does not stand aside.
    void Process()
    {
        const bool is_last = AscendC::GetBlockIdx() == split_.blockNum - 1;
        const int64_t tiles = is_last ? split_.ubLoopOfTailBlock : split_.ubLoopOfFormerBlock;
        const int64_t last_tile = is_last ? split_.ubTailOfTailBlock : split_.ubTailOfFormerBlock;
        if (tiles < 1) {
            cann::launch_state.fail_graph("the tiling data gives this block no tile");
        }
        for (int64_t tile = 0; tile < tiles; ++tile) {
            runner_.Run(AscendC::GetBlockIdx() * split_.blockFormer + tile * split_.ubFormer,
                        tile == tiles - 1 ? last_tile : split_.ubFormer, PlainLoad{});
        }
    }

protected:
    explicit ElementwiseBase(const Ops::Base::EleBaseTilingData& split) : split_(split) {}

    // The short forms have no TPipe, and take UB from its first byte.
    template <typename... Addresses>
    void InitAtFixedAddress(Addresses... addresses)
    {
        AscendC::InitSocState();
        runner_.Init({AscendC::TPosition::VECCALC, 0, uint32_t(runner_.UbBytes(split_.ubFormer)), kCaller},
                     split_.ubFormer, addresses...);
    }

    Ops::Base::EleBaseTilingData split_;
    TileRunner<Dag, Dag::BufferNum> runner_;
};

}  // namespace opgen_sim::dag
