// Device memory: host memory whose exact bounds and initialised bytes are known.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "byte_set.h"
#include "opgen_sim/calls/types.h"
#include "opgen_sim/host.h"

namespace opgen_sim {

// Held for the whole of a launch and of each host call, so that nothing else here needs a lock.
std::recursive_mutex& DeviceMutex();

struct Allocation {
    uint8_t* data;
    int64_t bytes;
    ByteSet written;
    bool is_filled = false;  // at first, with a pattern that reads as NaN; otherwise with zeros
    bool freed = false;
    Site last_writer{};        // the last launch that stored here
    bool is_repeated = false;  // all its pages hold one pattern
    bool is_stale = false;     // a store that was skipped would have changed written bytes

    bool IsMapped() const;  // on pages of its own

    // The first byte in [begin, end) that nothing has written, else `end`.
    int64_t FindUninitialised(int64_t begin, int64_t end) const;

    std::string Describe() const;
};

// The allocation, live or lately freed, that holds this address or has it in the unused margin around it.
Allocation* AllocationNear(const void* address);

// What the innermost ScopedLaunchBounds of this thread holds.
const std::vector<ByteRange>& LaunchBounds();

}  // namespace opgen_sim
