// What the blocks of a launch asked of their pipes. It is recorded as they run one by one, and replayed side
// by side afterwards.
#pragma once

#include <array>
#include <map>
#include <tuple>
#include <vector>

#include "../core/pipe_order.h"
#include "../gm/write_log.h"
#include "ub_map.h"

namespace opgen_sim {
struct Allocation;
}

namespace opgen_sim::timing {

enum class Direction : uint8_t { kLoad, kStore, kAtomic };

struct Transfer {
    const Allocation* tensor;
    Rows rows;
    Direction direction;
    bool bypasses_l2;
};

// An instruction of pipe V, MTE2 or MTE3.
struct Step {
    float cycles;                        // for which it holds the pipe, unless its transfers take longer
    float start_up;                      // for which its result is on its way after that
    float waiting;                       // the least that its transfers take
    std::array<uint32_t, kPipes> after;  // how many steps of each pipe must have ended
    uint32_t first_transfer;
    uint32_t transfers;
    uint32_t label;
};

// The scalar unit works for some cycles, and then does one thing.
struct ScalarStep {
    enum Action : uint8_t { kNothing, kIssue, kAwaitPipe, kArrive, kAwaitMeeting };

    float cycles;
    uint32_t label;
    uint32_t number;  // of steps to wait for, or of the meeting
    Action action;
    Pipe pipe;
};

struct BlockTrace {
    std::vector<ScalarStep> scalar;
    std::array<std::vector<Step>, kPipes> steps;
    std::vector<Transfer> transfers;
    int64_t gm_read_bytes = 0;
    int64_t gm_write_bytes = 0;
};

// One round of a barrier, or one signal.
struct Meeting {
    int64_t arrivals;
    double latency;
};

// The sums for one line of the source.
struct Tally {
    Call call;
    Pipe pipe;
    int64_t calls = 0;
    double cycles = 0;
    double conflict_cycles = 0;
    int64_t bytes = 0;
};

struct LaunchTrace {
    std::vector<BlockTrace> blocks;
    std::vector<Meeting> meetings;
    std::map<std::pair<uintptr_t, uint64_t>, uint32_t> meeting_numbers;  // by place and round
    int64_t steps = 0;
    bool is_too_long = false;  // then steps have been dropped, and it cannot be replayed
    double least_vector_cycles = 0;
    double conflict_cycles = 0;

    // Without details there is one tally, and every label is 0.
    bool has_details = false;
    std::vector<Tally> tallies{1};
    std::map<std::tuple<int, Pipe, const char*, const char*>, uint32_t> labels;
    UbMap ub_map;  // of block 0
};

}  // namespace opgen_sim::timing
