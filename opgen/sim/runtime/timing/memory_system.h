// L2 and GM, which all cores share. Each serves whole copies in the order in which they come.
#pragma once

#include <deque>
#include <unordered_map>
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

class MemorySystem {
public:
    explicit MemorySystem(int cores) : in_flight_(cores * kPipes) {}

    // Returns when the transfers of one instruction end. Call in the order of `start`.
    double Serve(double start, int core, Pipe pipe, const Transfer* transfers, size_t count);

    const Traffic& traffic() const { return traffic_; }

    // No kernel that touches these bytes could take less.
    double LeastCycles() const;

private:
    // Each has a bit for each sector.
    struct Line {
        uint8_t present : 4;
        uint8_t dirty : 4;
        uint8_t ever_touched : 4;
        uint8_t ever_written : 4;
    };

    // What one instruction asks for.
    struct Demand {
        double core_cycles[2] = {};  // loading, storing
        int64_t l2_bytes = 0;
        double gm_bytes = 0;  // a written one weighs more
        bool reaches_gm = false;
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

    std::unordered_map<const Allocation*, std::vector<Line>> lines_;
    std::deque<Line*> resident_;  // oldest first
    std::vector<Flight> in_flight_;
    double gm_free_ = 0;
    double l2_free_ = 0;
    Traffic traffic_;
    int64_t first_read_bytes_ = 0;
    int64_t first_written_bytes_ = 0;
};

}  // namespace opgen_sim::timing
