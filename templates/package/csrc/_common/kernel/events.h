// Events, by which one pipe waits for all that another has been given.
#pragma once

#include "kernel_operator.h"

namespace opgen {

template <AscendC::HardEvent kEvent>
__aicore__ inline void Wait()
{
    const auto id = static_cast<event_t>(GetTPipePtr()->FetchEventID(kEvent));
    AscendC::SetFlag<kEvent>(id);
    AscendC::WaitFlag<kEvent>(id);
}

}  // namespace opgen
