// L2 and GM, which all cores share. Each serves whole copies in the order in which they come.
//
// Before each timed call, cann-bench reads 192 MiB to clear L2, and waits. So a call starts with L2 empty,
// its later launches find what the earlier ones left, and what it leaves is written back outside its time.
// With CACHE_MODE_DISABLE a copy takes no room in L2, and a store goes to GM at once. A shared address slows
// only the core and not GM itself, so on all cores of a 910b it looks almost free.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "trace.h"

namespace opgen_sim::timing {

// In bytes of whole sectors.
struct Traffic {
    int64_t hits = 0;
    int64_t misses = 0;
    int64_t bypassed = 0;
    int64_t written_back = 0;
};

// What L2 holds, which may outlast a launch.
struct L2Contents {
    // Each has a bit for each sector.
    struct Line {
        uint8_t present : 4;
        uint8_t dirty : 4;
        uint8_t touched : 4;  // by this launch, as is the next
        uint8_t written : 4;
    };

    std::map<std::pair<const Allocation*, int64_t>, std::vector<Line>> lines;  // by tensor and its size
    std::deque<Line*> resident;                                                // oldest first
};

struct Service {
    double own_cycles;  // at the core's rate
    double end;         // without the latency
};

class MemorySystem {
public:
    MemorySystem(int cores, L2Contents& l2);

    // For the transfers of one instruction. Call in the order of `start`.
    Service Serve(double start, int core, Pipe pipe, const Transfer* transfers, size_t count);

    const Traffic& traffic() const { return traffic_; }

    // No kernel that touches these bytes could take less.
    double LeastCycles() const;

private:
    using Line = L2Contents::Line;

    // What one instruction asks for.
    struct Demand {
        double core_cycles[2] = {};  // loading, storing
        int64_t l2_bytes = 0;
        double gm_bytes = 0;      // a written one weighs more
        double own_gm_bytes = 0;  // without those that it pushes out of L2
    };

    struct Flight {
        const Allocation* tensor = nullptr;
        int64_t line = 0;
        double end = 0;
    };

    void AddRow(Demand& demand, const Transfer& transfer, Line* lines, int64_t begin);
    void Touch(Demand& demand, const Transfer& transfer, Line& line, uint8_t sectors);
    void MakeRoom(Demand& demand, Line& line);
    bool MeetsOtherCore(double now, int core, const Flight& own) const;

    L2Contents& l2_;
    std::vector<Flight> in_flight_;
    double gm_free_ = 0;
    double l2_free_ = 0;
    Traffic traffic_;
    int64_t first_read_bytes_ = 0;
    int64_t first_missed_bytes_ = 0;
    int64_t first_written_bytes_ = 0;
};

}  // namespace opgen_sim::timing
