// The cycles of one vector function: its arithmetic, dual issued, beside its loads and stores.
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
    void Barrier();
    VectorCycles Finish();

private:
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

    VectorCycles total_;
};

}  // namespace opgen_sim::timing
