// Where a step's views begin.
#pragma once

#include "_common/registry/address.h"
#include "kernel_operator.h"

namespace opgen::registry {

template <int kCount>
__aicore__ inline void FindViews(GM_ADDR (&views)[kCount], const Address (&addresses)[kCount],
                                 GM_ADDR const* parameters)
{
    for (int at = 0; at < kCount; ++at) {
        const Address address = addresses[at];
        views[at] =
            address == 0 ? nullptr : parameters[(address >> kOffsetBits) - 1] + (address & kOffsetMask);
    }
}

}  // namespace opgen::registry
