#pragma once

#include "kernel_operator.h"

namespace opgen {

// The second pipe waits for all that the first has been given. The compiler cannot see through raw pointers.
template <AscendC::HardEvent kEvent>
__aicore__ inline void Wait()
{
    const auto id = static_cast<event_t>(GetTPipePtr()->FetchEventID(kEvent));
    AscendC::SetFlag<kEvent>(id);
    AscendC::WaitFlag<kEvent>(id);
}

}  // namespace opgen
