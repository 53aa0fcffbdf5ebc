#include "memory_system.h"

#include <algorithm>

#include "../gm/allocations.h"
#include "constants.h"

namespace opgen_sim::timing {
namespace {

constexpr int64_t kSectorsPerLine = kLineBytes / kSectorBytes;

int64_t BytesOf(unsigned sectors) { return __builtin_popcount(sectors) * kSectorBytes; }

}  // namespace

void MemorySystem::MakeRoom(Demand& demand, Line& line)
{
    resident_.push_back(&line);
    if (resident_.size() * kLineBytes <= CurrentSoc().l2_bytes) {
        return;
    }
    Line& oldest = *resident_.front();
    resident_.pop_front();
    traffic_.written_back += BytesOf(oldest.dirty);
    demand.gm_bytes += BytesOf(oldest.dirty) * Chip().gm_write_cost;
    oldest.present = oldest.dirty = 0;
}

void MemorySystem::Touch(Demand& demand, const Transfer& transfer, Line& line, uint8_t sectors)
{
    const bool reads = transfer.direction != Direction::kStore,
               writes = transfer.direction != Direction::kLoad;
    first_read_bytes_ += reads ? BytesOf(sectors & ~line.ever_touched) : 0;
    first_written_bytes_ += writes ? BytesOf(sectors & ~line.ever_written) : 0;
    line.ever_touched |= sectors;
    line.ever_written |= writes ? sectors : 0;

    const int64_t absent = BytesOf(sectors & ~line.present);
    traffic_.hits += BytesOf(sectors) - absent;
    (transfer.bypasses_l2 ? traffic_.bypassed : traffic_.misses) += absent;
    demand.l2_bytes += BytesOf(sectors);
    const double gm_bytes = absent * (reads + (writes && transfer.bypasses_l2 ? Chip().gm_write_cost : 0));
    demand.gm_bytes += gm_bytes;
    demand.reaches_gm |= gm_bytes > 0;
    if (!transfer.bypasses_l2) {
        if (line.present == 0) {
            MakeRoom(demand, line);
        }
        line.present |= sectors;
    }
    line.dirty |= writes ? sectors & line.present : 0;
}

void MemorySystem::AddRow(Demand& demand, const Transfer& transfer, Line* lines, int64_t begin)
{
    const int64_t end = begin + transfer.rows.bytes;
    const int64_t first = begin / kSectorBytes, last = DivideUp(end, kSectorBytes);
    for (int64_t sector = first; sector < last;) {
        const int64_t line = sector / kSectorsPerLine, stop = std::min(last, (line + 1) * kSectorsPerLine);
        Touch(demand, transfer, lines[line],
              uint8_t(((1 << (stop - sector)) - 1) << sector % kSectorsPerLine));
        sector = stop;
    }
    const bool stores = transfer.direction != Direction::kLoad;
    const bool straddles = begin % kLineBytes != 0 && begin / kLineBytes != (end - 1) / kLineBytes;
    const double rate = (stores ? Chip().store_rate : Chip().load_rate) * (straddles ? Chip().misaligned : 1);
    demand.core_cycles[stores] += (last - first) * kSectorBytes / rate;
}

bool MemorySystem::MeetsOtherCore(double now, int core, const Flight& own) const
{
    return std::any_of(in_flight_.begin(), in_flight_.end(), [&](const Flight& other) {
        return other.line == own.line && other.tensor == own.tensor && other.end > now &&
               (&other - in_flight_.data()) / kPipes != core;
    });
}

double MemorySystem::Serve(double start, int core, Pipe pipe, const Transfer* transfers, size_t count)
{
    const Constants& chip = Chip();
    Demand demand;
    for (const Transfer* transfer = transfers; transfer < transfers + count; ++transfer) {
        std::vector<Line>& lines = lines_[transfer->tensor];
        lines.resize(DivideUp(transfer->tensor->bytes, kLineBytes));
        for (int64_t row = 0; row < transfer->rows.count; ++row) {
            AddRow(demand, *transfer, lines.data(), transfer->rows.Start(row));
        }
    }
    Flight flight{transfers->tensor, transfers->rows.offset / kLineBytes};
    const double own_cycles = std::max(demand.core_cycles[0], demand.core_cycles[1]) /
                              (MeetsOtherCore(start, core, flight) ? chip.same_address : 1);
    l2_free_ = std::max(l2_free_, start) + demand.l2_bytes / chip.l2_rate;
    flight.end = std::max(start + own_cycles, l2_free_);
    if (demand.gm_bytes > 0) {
        const double bytes = demand.gm_bytes + (demand.reaches_gm ? chip.gm_copy_bytes : 0);
        gm_free_ = std::max(gm_free_, start) + bytes / chip.gm_rate;
        flight.end = std::max(flight.end, gm_free_);
    }
    in_flight_[core * kPipes + int(pipe)] = flight;
    return flight.end;
}

// Each byte is read from GM once, and what L2 cannot hold of the results is written there once.
double MemorySystem::LeastCycles() const
{
    const int64_t spilled = std::max<int64_t>(0, first_written_bytes_ - int64_t(CurrentSoc().l2_bytes));
    return std::max((first_read_bytes_ + spilled * Chip().gm_write_cost) / Chip().gm_rate,
                    (first_read_bytes_ + first_written_bytes_) / Chip().l2_rate);
}

}  // namespace opgen_sim::timing
