#pragma once

#include "opgen_sim/cann/dag/elementwise.h"

namespace Ops::Base {

template <uint64_t mode, typename Dag>
class ElementwiseSch : public opgen_sim::dag::ElementwiseBase<Dag> {
public:
    ElementwiseSch(const EleBaseTilingData* tiling, TPipe* pipe)
        : opgen_sim::dag::ElementwiseBase<Dag>(*tiling), pipe_(pipe)
    {
    }

    // The inputs, and then the outputs.
    template <typename... Addresses>
    void Init(Addresses... addresses)
    {
        pipe_->InitBuffer(tiles_, this->runner_.UbBytes(this->split_.ubFormer), opgen_sim::dag::kCaller);
        this->runner_.Init(tiles_.template Get<uint8_t>(), this->split_.ubFormer, addresses...);
    }

private:
    TPipe* pipe_;
    TBuf<TPosition::VECCALC> tiles_;
};

}  // namespace Ops::Base
