// How many cycles UB needs to serve a set of accesses, from the banks that they fall in.
//
// On dav-2201 a group serves a read and a write in a cycle. On dav-3510 it may serve two reads instead. A
// bank serves one access, and two operands at one place are read once. On dav-3510 a register's gather or
// scatter meets four subbanks of 8 B in each bank.
#pragma once

#include <array>
#include <cstdint>

namespace opgen_sim::timing {

// The accesses that an instruction would make at once.
class BankLoad {
public:
    void Add(int64_t address, bool writes, int times = 1);
    int64_t Cycles() const;

private:
    static constexpr int kMostBanks = 48;
    int32_t accesses_[2][kMostBanks] = {};  // reads, then writes
};

// The least cycles for so many reads and writes of 256 B, wherever they lie.
int64_t PortCycles(int64_t reads, int64_t writes);

// One operand's way through UB. Strides count 32 B blocks.
struct Sweep {
    int32_t address;
    int32_t bytes;  // to the end of the last that it touches
    int32_t block_stride;
    int32_t repeat_stride;
    int16_t blocks;  // of each repeat. 0 for an operand too small or too scattered to count in the banks.
    int16_t writes;
};

inline Sweep Contiguous(int64_t address, int64_t bytes, bool writes)
{
    return {int32_t(address), int32_t(bytes), 1, 8, 8, writes};
}

inline Sweep Aside(int64_t address, int64_t bytes, bool writes)
{
    return {int32_t(address), int32_t(bytes), 0, 0, 0, writes};
}

// An instruction on tensors.
struct VectorWork {
    static constexpr int kMostSweeps = 4;

    int64_t repeats = 0;
    double cycles_per_repeat = 1;
    bool reduces = false;
    int count = 0;
    std::array<Sweep, kMostSweeps> sweeps{};
    double scattered_conflicts = 0;  // the cycles lost by blocks that no sweep describes

    VectorWork& With(const Sweep& sweep)
    {
        sweeps.at(count++) = sweep;
        return *this;
    }
};

struct VectorCycles {
    double least = 0;      // with no bank conflict
    double conflicts = 0;  // on top of that
    double stalls = 0;     // and what a vector function waits for its results and loops
};

VectorCycles CyclesOf(const VectorWork& work);

}  // namespace opgen_sim::timing
