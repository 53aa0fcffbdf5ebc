// Tiling an ATVOSS graph with the library's elementwise schedule.
#pragma once

#include "_common/registry/tiling_call.h"
#include "atvoss/elewise/elewise_tiling.h"

namespace opgen::registry {

struct DagPlan {
    uint32_t key;
    uint32_t cores;
};

// The library's own check lets a tensor of one element through, and its schedule would read past the end.
inline void RequireWhole(const TilingCall& call, std::initializer_list<int> inputs)
{
    for (int input : inputs) {
        if (call.Has(input) && ElementsIn(call.ShapeOf(input)) != ElementsIn(call.ResultShape())) {
            call.Refuse(std::string("an ATVOSS kernel does not broadcast; expand '") +
                        call.Parameters()[input].name + "' from " + TextOf(call.ShapeOf(input)) + " to " +
                        TextOf(call.ResultShape()) + " first");
        }
    }
}

template <typename Dag>
DagPlan Split(const TilingCall& call, Ops::Base::ElewiseBaseTiling& tiling,
              Ops::Base::EleBaseTilingData& data, uint32_t key)
{
    call.Require(tiling.DoTiling<Dag, /*CheckShape=*/false>(data) == ge::GRAPH_SUCCESS,
                 "ATVOSS cannot tile this call");
    return {key, static_cast<uint32_t>(data.blockNum)};  // this DoTiling leaves GetBlockDim() unset
}

}  // namespace opgen::registry
