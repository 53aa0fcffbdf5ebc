#include "banks.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "constants.h"

namespace opgen_sim::timing {
namespace {

constexpr size_t kAnswersKept = 1 << 16;

// Two operands at one place are read once.
bool RepeatsEarlierRead(const VectorWork& work, int index)
{
    const Sweep& sweep = work.sweeps[index];
    return !sweep.writes &&
           std::any_of(work.sweeps.begin(), work.sweeps.begin() + index, [&](const Sweep& other) {
               return !other.writes && other.address == sweep.address && other.blocks == sweep.blocks &&
                      other.block_stride == sweep.block_stride && other.repeat_stride == sweep.repeat_stride;
           });
}

// Each repeat's writes meet the reads of the repeat that is `lag` after it.
double ConflictCycles(const VectorWork& work, double least, int lag)
{
    double cycles = 0;
    for (int64_t repeat = 0; repeat < work.repeats; ++repeat) {
        BankLoad load;
        for (int i = 0; i < work.count; ++i) {
            const Sweep& sweep = work.sweeps[i];
            const int64_t own_repeat = sweep.writes ? repeat : repeat + lag;
            const int blocks = own_repeat == work.repeats ? 0 : sweep.block_stride == 0 ? 1 : sweep.blocks;
            for (int64_t block = 0; block < blocks; ++block) {
                const int64_t offset = own_repeat * sweep.repeat_stride + block * sweep.block_stride;
                load.Add(sweep.address + offset * kBlockBytes, sweep.writes);
            }
        }
        cycles += std::max(0.0, load.Cycles() - least);
    }
    return cycles;
}

VectorCycles CountCycles(const VectorWork& work)
{
    VectorWork banked{work.repeats}, reads{1};
    for (int i = 0; i < work.count; ++i) {
        if (const Sweep& sweep = work.sweeps[i]; sweep.blocks > 0 && !RepeatsEarlierRead(work, i)) {
            banked.With(sweep);
            if (!sweep.writes) {
                reads.With(sweep);
            }
        }
    }
    const double least =
        std::max<double>(work.cycles_per_repeat, PortCycles(reads.count, banked.count - reads.count));
    double conflicts = ConflictCycles(banked, least, 0);
    if (conflicts > 0 && Chip().delays_writes) {
        conflicts = std::min(conflicts, ConflictCycles(reads, least, 0) + ConflictCycles(banked, least, 1));
    }
    return {least * work.repeats, conflicts};
}

}  // namespace

void BankLoad::Add(int64_t address, bool writes, int times)
{
    const Constants& chip = Chip();
    const uint32_t group = uint32_t(address / kBlockBytes) % chip.bank_groups;
    const uint32_t bank = uint32_t(address) / uint32_t(chip.bank_turn) % chip.banks_per_group;
    accesses_[writes][group * chip.banks_per_group + bank] += times;
}

// A bank serves one access a cycle. A group serves a read and a write, or on 3510 two reads instead.
int64_t BankLoad::Cycles() const
{
    const Constants& chip = Chip();
    const bool reads_twice = !Is2201();
    int32_t cycles = 0;
    for (int group = 0, bank = 0; group < chip.bank_groups; ++group) {
        int32_t reads = 0, writes = 0;
        for (const int end = bank + chip.banks_per_group; bank < end; ++bank) {
            reads += accesses_[0][bank];
            writes += accesses_[1][bank];
            cycles = std::max(cycles, accesses_[0][bank] + accesses_[1][bank]);
        }
        cycles = std::max({cycles, writes, reads_twice ? (reads + writes + 1) / 2 : reads});
    }
    return cycles;
}

int64_t PortCycles(int64_t reads, int64_t writes)
{
    return std::max(writes, DivideUp(Is2201() ? reads : reads + writes, 2));
}

// Each tile and each core repeats the same few instructions, so the answers are kept.
VectorCycles CyclesOf(const VectorWork& work)
{
    struct Key {
        int64_t repeats;
        double cycles_per_repeat;
        std::array<Sweep, VectorWork::kMostSweeps> sweeps;

        bool operator<(const Key& other) const { return std::memcmp(this, &other, sizeof(Key)) < 0; }
    };
    static_assert(sizeof(Key) == 16 + 20 * VectorWork::kMostSweeps, "padding would be compared too");
    static auto& answers = *new std::map<Key, VectorCycles>;
    if (answers.size() >= kAnswersKept) {
        answers.clear();
    }
    const auto [answer, is_new] = answers.try_emplace({work.repeats, work.cycles_per_repeat, work.sweeps});
    if (is_new) {
        answer->second = CountCycles(work);
    }
    return {answer->second.least, answer->second.conflicts + work.scattered_conflicts};
}

}  // namespace opgen_sim::timing
