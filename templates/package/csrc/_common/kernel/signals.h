// An event in two halves, between which the first pipe can be given more.
#pragma once

#include "kernel_operator.h"

namespace opgen {

template <AscendC::HardEvent kEvent>
__aicore__ inline event_t Signal()
{
    const auto id = static_cast<event_t>(GetTPipePtr()->AllocEventID<kEvent>());
    AscendC::SetFlag<kEvent>(id);
    return id;
}

template <AscendC::HardEvent kEvent>
__aicore__ inline void Await(event_t id)
{
    AscendC::WaitFlag<kEvent>(id);
    GetTPipePtr()->ReleaseEventID<kEvent>(id);
}

}  // namespace opgen
