#include "register_meter.h"

#include <algorithm>

#include "constants.h"

namespace opgen_sim::timing {
namespace {

// A gather or scatter sees each bank as four subbanks of this width.
constexpr int kWordBytes = 8;
constexpr int kWordsPerBlock = kBlockBytes / kWordBytes;
constexpr int kBanks = 16;

}  // namespace

void RegisterMeter::Enter(int cycles)
{
    const Constants& chip = Chip();
    left_[last_ % kKept] = std::max(left_[(last_ - 1) % kKept], done_[last_ % kKept]);
    ++last_;
    if (last_ > uint64_t(chip.register_window)) {
        entered_ = std::max(entered_, left_[(last_ - chip.register_window) % kKept]);
    }
    latency_ = cycles == 0 ? 0 : chip.register_latency + (cycles - 1) * chip.further_latency;
}

void RegisterMeter::Needs(uint64_t distance)
{
    if (distance > 0 && distance < std::min(last_, kKept)) {
        double& done = done_[last_ % kKept];
        done = std::max(done, done_[(last_ - distance) % kKept] + latency_);
    }
}

void RegisterMeter::EnterLoops(int loops) { entered_ += loops * Chip().register_loop; }

void RegisterMeter::Compute(int cycles, bool issues_alone)
{
    Enter(cycles);
    const double held = issues_alone ? cycles : cycles / Chip().register_issue_width;
    const double start = std::max(arithmetic_free_, entered_);
    done_[last_ % kKept] = cycles == 0 ? entered_ : start + latency_;
    arithmetic_free_ = start + held;
    arithmetic_ += held;
}

void RegisterMeter::Access(int cycles, bool writes)
{
    EndAccess();
    if (!writes && stores_ > 0) {
        EndRound();
    }
    Enter(cycles);
    if (reads_ + stores_ == 0) {
        accesses_free_ = std::max(accesses_free_, entered_);
    }
    done_[last_ % kKept] = std::max(entered_, accesses_free_ + PortCycles(reads_, stores_)) + latency_;
    writes_ = writes;
    if (writes) {
        stores_ += cycles;
    } else {
        reads_ += cycles == 1 ? 1 : 2 * cycles;  // the slower loads issue alone, and so hold both ports
    }
}

void RegisterMeter::Touch(int64_t address, int64_t bytes)
{
    for (int64_t word = address / kWordBytes; word * kWordBytes < address + bytes; ++word) {
        words_.push_back(int32_t(word));
    }
}

void RegisterMeter::EndAccess()
{
    if (!std::is_sorted(words_.begin(), words_.end())) {
        std::sort(words_.begin(), words_.end());
    }
    words_.erase(std::unique(words_.begin(), words_.end()), words_.end());
    int rows[kBanks * kWordsPerBlock] = {};
    for (const uint32_t word : words_) {
        ++rows[word % std::size(rows)];
    }
    for (int bank = 0; bank < kBanks; ++bank) {
        const int* subbanks = rows + bank * kWordsPerBlock;
        if (const int most = *std::max_element(subbanks, subbanks + kWordsPerBlock); most > 0) {
            banks_.Add(bank * kBlockBytes, writes_, most);
        }
    }
    words_.clear();
}

void RegisterMeter::EndRound()
{
    const int64_t least = PortCycles(reads_, stores_);
    accesses_.least += least;
    const int64_t conflicts = std::max<int64_t>(0, banks_.Cycles() - least);
    accesses_.conflicts += conflicts;
    accesses_free_ += least + conflicts;
    banks_ = {};
    reads_ = stores_ = 0;
}

void RegisterMeter::EndStretch()
{
    EndAccess();
    EndRound();
    const double least = std::max(arithmetic_, accesses_.least);
    const double busy = std::max(least, accesses_.least + accesses_.conflicts);
    // The start-up already has the way of one load, one instruction and one store.
    const double drained =
        std::max(left_[(last_ - 1) % kKept], done_[last_ % kKept]) - 3 * Chip().register_latency;
    total_.least += least;
    total_.conflicts += busy - least;
    total_.stalls += std::max({busy, drained, arithmetic_free_, accesses_free_}) - busy;
    arithmetic_ = entered_ = arithmetic_free_ = accesses_free_ = 0;
    last_ = 0;
    done_[0] = left_[kKept - 1] = 0;
    accesses_ = {};
}

void RegisterMeter::Barrier()
{
    EndStretch();
    total_.least += Chip().vector_start;
}

VectorCycles RegisterMeter::Finish()
{
    EndStretch();
    return total_;
}

}  // namespace opgen_sim::timing
