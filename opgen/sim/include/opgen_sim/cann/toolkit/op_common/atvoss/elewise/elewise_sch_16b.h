#pragma once

#include "opgen_sim/cann/dag/elementwise.h"

namespace Ops::Base {

template <uint64_t mode, typename Dag>
class ElementwiseSch16B : public opgen_sim::dag::ElementwiseBase<Dag> {
public:
    explicit ElementwiseSch16B(const EleBaseTilingData16B* tiling)
        : opgen_sim::dag::ElementwiseBase<Dag>(
              opgen_sim::dag::SplitElements(tiling->dim0, tiling->coreNum, tiling->ubFormer))
    {
    }

    // The inputs, and then the outputs.
    template <typename... Addresses>
    void Init(Addresses... addresses)
    {
        this->InitAtFixedAddress(addresses...);
    }
};

}  // namespace Ops::Base
