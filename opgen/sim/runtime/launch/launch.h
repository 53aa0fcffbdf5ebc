// What the cores of one launch share.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <unordered_map>

#include "../core/core.h"
#include "../gm/write_log.h"
#include "opgen_sim/launch.h"

namespace opgen_sim {

struct Allocation;

// A line of GM that a core has changed by a scalar store.
struct CachedLine {
    int64_t block;
    uint32_t epoch;
    bool dirty;
    Site site;
};

struct Barrier {
    int64_t arrived = 0;
    uint64_t round = 0;
    CoreClock gathering;
    CoreClock passed;
};

// The signals that wait at one flag.
struct Signals {
    std::deque<CoreClock> waiting;
    uint64_t taken = 0;
};

struct Launch {
    LaunchRequest request;
    std::map<const Allocation*, WriteLog> write_logs{};
    std::unordered_map<uintptr_t, CachedLine> cached_lines{};
    std::map<uintptr_t, Barrier> barriers{};                // by workspace; 0 is the hardware's
    std::map<uintptr_t, Signals> signals{};                 // by the address of their flag
    int64_t finished_blocks = 0;

    Cost total{};
    int64_t ub_bytes = 0;
    std::optional<timing::LaunchTrace> trace{};  // if the launch is timed
};

// Lets other cores run until `ready` holds. Fails if none of them can go on.
void WaitUntil(const std::function<bool()>& ready);

// The kernel's name without namespaces and template arguments.
std::string KernelName(const LaunchRequest& request);

void StartProfile(Launch& launch);
void AddToProfile(Launch& launch, Core& finished);
void WriteProfile(Launch& launch);

// The microseconds of all timed launches so far. From the first call on, launches are timed without a
// profile.
double ReadModelledClock();

// Whether FailNextLaunch has asked for it. This then sets the thread's last error.
bool LaunchFails();

// The next synchronisation returns a vector core exception, with this message.
void FailNextSynchronisation(const char* message);

}  // namespace opgen_sim
