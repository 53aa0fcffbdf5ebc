#include "memory_system.h"

#include <algorithm>

#include "../gm/allocations.h"
#include "constants.h"

namespace opgen_sim::timing {
namespace {

constexpr int64_t kSectorsPerLine = kLineBytes / kSectorBytes;

int64_t BytesOf(unsigned sectors) { return __builtin_popcount(sectors) * kSectorBytes; }

}  // namespace

MemorySystem::MemorySystem(int cores, L2Contents& l2) : l2_(l2), in_flight_(cores * kPipes)
{
    for (auto& [tensor, lines] : l2_.lines) {
        for (Line& line : lines) {
            line.touched = line.written = 0;
        }
    }
}

void MemorySystem::MakeRoom(Demand& demand, Line& line)
{
    l2_.resident.push_back(&line);
    if (l2_.resident.size() * kLineBytes <= CurrentSoc().l2_bytes) {
        return;
    }
    Line& oldest = *l2_.resident.front();
    l2_.resident.pop_front();
    traffic_.written_back += BytesOf(oldest.dirty);
    demand.gm_bytes += BytesOf(oldest.dirty) * Chip().gm_write_cost * (1 - Chip().early_write_back);
    oldest.present = oldest.dirty = 0;
}

void MemorySystem::Touch(Demand& demand, const Transfer& transfer, Line& line, uint8_t sectors)
{
    const bool reads = transfer.direction != Direction::kStore,
               writes = transfer.direction != Direction::kLoad;
    first_read_bytes_ += reads ? BytesOf(sectors & ~line.touched) : 0;
    first_missed_bytes_ += reads ? BytesOf(sectors & ~line.touched & ~line.present) : 0;
    first_written_bytes_ += writes ? BytesOf(sectors & ~line.written) : 0;
    line.touched |= sectors;
    line.written |= writes ? sectors : 0;

    const int64_t absent = BytesOf(sectors & ~line.present);
    traffic_.hits += BytesOf(sectors) - absent;
    (transfer.bypasses_l2 ? traffic_.bypassed : traffic_.misses) += absent;
    demand.l2_bytes += BytesOf(sectors);
    const double gm_bytes = absent * (reads + (writes && transfer.bypasses_l2 ? Chip().gm_write_cost : 0));
    demand.gm_bytes += gm_bytes;
    demand.own_gm_bytes += gm_bytes;
    if (!transfer.bypasses_l2) {
        if (line.present == 0) {
            MakeRoom(demand, line);
        }
        line.present |= sectors;
    }
    if (writes) {
        const unsigned dirtied = sectors & line.present & ~line.dirty;
        demand.gm_bytes += BytesOf(dirtied) * Chip().gm_write_cost * Chip().early_write_back;
        line.dirty |= dirtied;
    }
}

void MemorySystem::AddRow(Demand& demand, const Transfer& transfer, Line* lines, int64_t begin)
{
    const int64_t end = begin + transfer.rows.bytes;
    const int64_t first = begin / kSectorBytes, last = DivideUp(end, kSectorBytes);
    const double earlier_gm_bytes = demand.own_gm_bytes;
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
    if (straddles && demand.own_gm_bytes > earlier_gm_bytes) {
        demand.gm_bytes += Chip().gm_misaligned_bytes;
    }
}

bool MemorySystem::MeetsOtherCore(double now, int core, const Flight& own) const
{
    return std::any_of(in_flight_.begin(), in_flight_.end(), [&](const Flight& other) {
        return other.line == own.line && other.tensor == own.tensor && other.end > now &&
               (&other - in_flight_.data()) / kPipes != core;
    });
}

Service MemorySystem::Serve(double start, int core, Pipe pipe, const Transfer* transfers, size_t count)
{
    const Constants& chip = Chip();
    Demand demand;
    for (const Transfer* transfer = transfers; transfer < transfers + count; ++transfer) {
        std::vector<Line>& lines = l2_.lines[{transfer->tensor, transfer->tensor->bytes}];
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
        const double bytes =
            demand.gm_bytes + std::min(chip.gm_copy_bytes, demand.own_gm_bytes * chip.gm_copy_share);
        gm_free_ = std::max(gm_free_, start) + bytes / chip.gm_rate;
        flight.end = std::max(flight.end, gm_free_);
    }
    in_flight_[core * kPipes + int(pipe)] = flight;
    return {own_cycles, flight.end};
}

// Each byte is read from GM once, and what L2 does not keep of the results is written there once.
double MemorySystem::LeastCycles() const
{
    const double kept =
        std::min<double>(first_written_bytes_, CurrentSoc().l2_bytes) * (1 - Chip().early_write_back);
    return std::max(
        (first_missed_bytes_ + (first_written_bytes_ - kept) * Chip().gm_write_cost) / Chip().gm_rate,
        (first_read_bytes_ + first_written_bytes_) / Chip().l2_rate);
}

}  // namespace opgen_sim::timing
