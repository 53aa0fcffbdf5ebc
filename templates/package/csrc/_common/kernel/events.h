// Events, by which one pipe waits for all that another has been given.
#pragma once

#include "kernel_operator.h"

namespace opgen {

// A kernel with no TPipe says so, and then its queues have at most five buffers a side.
template <AscendC::HardEvent kEvent, bool kHasPipe = true>
__aicore__ inline void Wait()
{
    // No queue holds an event of the scalar unit, so a kernel needs no TPipe to find one that is free.
    event_t id = EVENT_ID5;
    if constexpr (kHasPipe && kEvent != AscendC::HardEvent::V_S && kEvent != AscendC::HardEvent::S_V) {
        id = static_cast<event_t>(GetTPipePtr()->FetchEventID(kEvent));
    }
    // A FixedPipe keeps these set, for buffers that are free.
    constexpr bool kIsKeptSet =
        !kHasPipe && (kEvent == AscendC::HardEvent::V_MTE2 || kEvent == AscendC::HardEvent::MTE3_V);
    if constexpr (kIsKeptSet) {
        AscendC::WaitFlag<kEvent>(id);
    }
    AscendC::SetFlag<kEvent>(id);
    AscendC::WaitFlag<kEvent>(id);
    if constexpr (kIsKeptSet) {
        AscendC::SetFlag<kEvent>(id);
    }
}

}  // namespace opgen
