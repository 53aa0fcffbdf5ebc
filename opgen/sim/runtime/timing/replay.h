// Runs a launch's trace with all cores side by side, and says when everything happened. Times are in cycles.
#pragma once

#include "memory_system.h"
#include "trace.h"

namespace opgen_sim::timing {

struct CoreTimes {
    int64_t blocks = 0;
    int64_t gm_read_bytes = 0;
    int64_t gm_write_bytes = 0;
    double start = 0;
    double end = 0;
    double launching = 0;  // from the launch to its start, and the start of each block
    std::array<double, kPipes> busy{};
    double threads_in_memory = 0;  // the part of pipe V's time in which SIMT waited for GM
};

struct TimelineEvent {
    int core;
    Pipe pipe;
    uint32_t label;
    double start;
    double end;
};

struct LaunchTimes {
    double end = 0;
    std::vector<CoreTimes> cores;
    Traffic traffic;
    double least_memory = 0;
    std::vector<TimelineEvent> timeline;  // of the first and the last core, if the trace has details
    bool is_timeline_truncated = false;
};

// Also adds each instruction's time to its tally.
LaunchTimes Replay(LaunchTrace& trace, int64_t argument_bytes, L2Contents& l2);

}  // namespace opgen_sim::timing
