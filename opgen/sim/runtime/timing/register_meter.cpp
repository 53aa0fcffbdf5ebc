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

void RegisterMeter::Compute(int cycles, bool issues_alone)
{
    arithmetic_ += issues_alone ? cycles : cycles / Chip().register_issue_width;
}

void RegisterMeter::Access(int cycles, bool writes)
{
    EndAccess();
    if (!writes && stores_ > 0) {
        EndRound();
    }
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
    accesses_.conflicts += std::max<int64_t>(0, banks_.Cycles() - least);
    banks_ = {};
    reads_ = stores_ = 0;
}

void RegisterMeter::EndStretch()
{
    EndAccess();
    EndRound();
    const double least = std::max(arithmetic_, accesses_.least);
    total_.least += least;
    total_.conflicts += std::max(0.0, accesses_.least + accesses_.conflicts - least);
    arithmetic_ = 0;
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
