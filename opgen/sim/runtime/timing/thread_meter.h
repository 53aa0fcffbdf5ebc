// The cycles of one SIMT call, from its threads' accesses and arithmetic.
#pragma once

#include <algorithm>
#include <vector>

#include "constants.h"

namespace opgen_sim::timing {

class ThreadMeter {
public:
    // The n-th accesses of a warp's threads are one instruction, which makes a request for each sector.
    void Access(int thread, uintptr_t address, bool reads_gm, bool writes)
    {
        if (threads_.size() <= size_t(thread)) {
            threads_.resize(thread + 1);
            warps_.resize(thread / kWarpThreads + 1);
        }
        Thread& own = threads_[thread];
        std::vector<uintptr_t>& sectors = warps_[thread / kWarpThreads];
        if (own.accesses == sectors.size()) {
            sectors.push_back(UINTPTR_MAX);
        }
        uintptr_t& neighbours = sectors[own.accesses];
        own.accesses = (own.accesses + 1) % kAccessesKept;
        requests_ += neighbours != address / kSectorBytes;
        neighbours = address / kSectorBytes;

        // Loads are sent together until a store needs their values.
        own.waits += reads_gm && !own.is_loading;
        own.is_loading = !writes && (own.is_loading || reads_gm);
        most_waits_ = std::max(most_waits_, own.waits);
    }

    void Compute(double operators) { operators_ += operators; }
    void CallFunction() { ++functions_; }

    void PassBarrier()
    {
        earlier_waits_ += most_waits_;
        most_waits_ = 0;
        threads_.clear();
        warps_.clear();
    }

    double Cycles() const
    {
        return std::max(requests_ * Chip().thread_request,
                        operators_ * Chip().thread_operator + functions_ * Chip().thread_function);
    }

    // What the slowest thread spends on the latency of GM.
    double WaitingCycles() const { return (earlier_waits_ + most_waits_) * Chip().load_latency; }

private:
    static constexpr int kWarpThreads = 32;
    static constexpr size_t kAccessesKept = 1 << 20;  // bounds the memory that an endless loop takes

    struct Thread {
        size_t accesses = 0;
        int64_t waits = 0;
        bool is_loading = false;
    };

    std::vector<Thread> threads_;
    std::vector<std::vector<uintptr_t>> warps_;  // for each instruction, the sector of the last thread
    int64_t requests_ = 0;
    double operators_ = 0;
    int64_t functions_ = 0;
    int64_t most_waits_ = 0;
    int64_t earlier_waits_ = 0;
};

}  // namespace opgen_sim::timing
