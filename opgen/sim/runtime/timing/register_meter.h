// The cycles of one vector function: its arithmetic, dual issued, beside its loads and stores.
//
// Instructions enter a window in order, run when their operands are ready, and leave it in order.
#pragma once

#include <vector>

#include "banks.h"

namespace opgen_sim::timing {

class RegisterMeter {
public:
    // `cycles` are those of the vendor's table, for one instruction alone.
    void Compute(int cycles, bool issues_alone);
    void Access(int cycles, bool writes);
    void Touch(int64_t address, int64_t bytes);  // by the last Access
    void Needs(uint64_t distance);  // the last instruction reads the result of one so many before it
    void EnterLoops(int loops);
    void Barrier();
    VectorCycles Finish();

private:
    void Enter(int cycles);
    void EndAccess();
    void EndRound();
    void EndStretch();

    bool writes_ = false;
    std::vector<int32_t> words_;  // of 8 B, that the last access touched

    // A round is some loads and the stores after them. It meets the banks as one repeat does.
    BankLoad banks_;
    int64_t reads_ = 0;
    int64_t stores_ = 0;

    // A stretch lies between two barriers.
    double arithmetic_ = 0;
    VectorCycles accesses_;

    // Times since the stretch began. The arrays have the last instructions, by their number.
    static constexpr uint64_t kKept = 128;  // more than the window
    uint64_t last_ = 0;
    double latency_ = 0;
    double entered_ = 0;
    double arithmetic_free_ = 0;
    double accesses_free_ = 0;
    double done_[kKept] = {};
    double left_[kKept] = {};

    VectorCycles total_;
};

}  // namespace opgen_sim::timing
