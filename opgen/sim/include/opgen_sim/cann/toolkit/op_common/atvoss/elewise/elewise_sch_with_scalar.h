#pragma once

#include "opgen_sim/cann/dag/elementwise.h"

namespace Ops::Base {

// The Vars come in the tiling data, from ElewiseBaseTiling::SetScalar.
template <typename TilingData, uint64_t mode, typename Dag>
class ElementwiseSchWithScalar : public opgen_sim::dag::ElementwiseBase<Dag> {
public:
    explicit ElementwiseSchWithScalar(const TilingData* tiling)
        : opgen_sim::dag::ElementwiseBase<Dag>(
              opgen_sim::dag::SplitElements(tiling->dim0, tiling->coreNum, tiling->ubFormer)),
          tiling_(tiling)
    {
    }

    // The inputs, and then the outputs.
    template <typename... Addresses>
    void Init(Addresses... addresses)
    {
        this->InitAtFixedAddress(addresses...);
        this->runner_.SetPackedVars(tiling_->scalarData, sizeof(tiling_->scalarData));
    }

private:
    const TilingData* tiling_;
};

}  // namespace Ops::Base
