#include "thread_memory.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "../launch/launch.h"

namespace opgen_sim {
namespace {

constexpr int kWarpThreads = 32;
constexpr size_t kReadingsKept = 1 << 20;  // bounds the memory that an endless loop takes

const char* VerbOf(Access access) { return access == Access::kRead ? "reads" : "writes"; }
StoreKind KindOf(Access access) { return access == Access::kAtomic ? StoreKind::kAtomic : StoreKind::kPlain; }
const void* Pointer(uintptr_t address) { return reinterpret_cast<const void*>(address); }

uint64_t ValueAt(uintptr_t address, int bytes)
{
    uint64_t value = 0;
    bytes == 4 ? std::memcpy(&value, Pointer(address), 4) : std::memcpy(&value, Pointer(address), bytes);
    return value;
}

}  // namespace

void ThreadMemory::Start(Core& core, const void* arguments, size_t bytes)
{
    core_ = &core;
    accesses_ = 0;
    reachable_.clear();
    tensors_.clear();
    readings_.clear();
    lines_.clear();
    for (size_t at = 0; at + sizeof(uint64_t) <= bytes; at += sizeof(uint64_t)) {
        Allow(*reinterpret_cast<const uint64_t*>(static_cast<const char*>(arguments) + at));
    }
}

// An argument, or a word that a thread has loaded, may be an address. A tensor that none leads to is out of
// bounds.
void ThreadMemory::Allow(uint64_t word)
{
    const Allocation* allocation = AllocationNear(Pointer(word));
    if (allocation != nullptr && std::count(reachable_.begin(), reachable_.end(), allocation) == 0) {
        reachable_.push_back(allocation);
    }
}

// The program's own data, such as a table of constants.
bool ThreadMemory::IsConstant(uintptr_t address)
{
    Dl_info module;
    return constant_lines_.count(address / kLineBytes) != 0 ||
           (dladdr(Pointer(address), &module) != 0 && constant_lines_.insert(address / kLineBytes).second);
}

ThreadMemory::Line* ThreadMemory::FindLine(uintptr_t address, Access access)
{
    const uintptr_t start = address - address % kLineBytes;
    if (const auto found = lines_.find(start); found != lines_.end()) {
        return &found->second;
    }
    if (core_->ub.Holds(Pointer(address))) {
        return &lines_[start];
    }
    if (AllocationNear(Pointer(address)) == nullptr && access == Access::kRead && IsConstant(address)) {
        return nullptr;
    }
    Allocation& allocation = CheckGmRows(*core_, {Pointer(address)}, 1, 1, 0, VerbOf(access)).allocation;
    if (std::count(reachable_.begin(), reachable_.end(), &allocation) == 0) {
        Fail(
            rules::kThreadBounds,
            Format("%s %s a tensor that none of its arguments points into", core_->call.name, VerbOf(access)),
            allocation.Describe());
    }
    const int64_t begin = int64_t(start - uintptr_t(allocation.data));
    const int64_t end = std::min(begin + kLineBytes, allocation.bytes);
    const auto log = core_->launch->write_logs.find(&allocation);
    Line& line = lines_[start];
    line.allocation = &allocation;
    line.end = IsInLaunchBounds(allocation, begin, end) ? int(end - begin) : 0;
    line.is_quiet = core_->launch->cached_lines.empty() &&
                    (log == core_->launch->write_logs.end() || !log->second.Touches(begin, end));
    line.is_defined = allocation.FindUninitialised(begin, end) == end;
    return &line;
}

void ThreadMemory::CheckGm(Line& line, uintptr_t address, int bytes, Access access)
{
    const int offset = int(address % kLineBytes);
    (access == Access::kRead ? line.was_read : line.was_written)[offset / kSectorBytes] = true;
    if (offset + bytes <= line.end && line.is_quiet && (line.is_defined || access == Access::kWrite)) {
        return;
    }
    const GmRows place = CheckGmRows(*core_, {Pointer(address)}, bytes, 1, 0, VerbOf(access));
    if (access != Access::kRead) {
        CheckGmWrite(*core_, place, KindOf(access));
    }
    if (access == Access::kWrite) {
        return;
    }
    VisitUndefinedGm(
        *core_, place, 0, access == Access::kAtomic, [&](int64_t first, int64_t last, PoisonOrigin origin) {
            if (std::count(line.stored + offset + first, line.stored + offset + last, Access::kRead) != 0) {
                Fail(origin.kind == PoisonOrigin::kOtherCore ? rules::kCoreRace : origin.BrokenRule(),
                     Format("%s reads an undefined value, at byte %ld of the tensor. It stems from %s",
                            core_->call.name, place.rows.offset,
                            origin.kind == PoisonOrigin::kUnwrittenGm ? "GM that nothing has written"
                                                                      : origin.Describe().c_str()),
                     place.allocation.Describe());
            }
        });
}

void ThreadMemory::CheckUb(uintptr_t pointer, int bytes, Access access)
{
    UnifiedBuffer& ub = core_->ub;
    const int64_t address = ub.AddressOf(Pointer(pointer));
    const UbRef& tensor = core_->buffers.TensorAt(address, tensors_);
    if (access == Access::kAtomic && bytes == 8) {
        Fail(rules::kWideAtomic, Format("%s on a 64-bit type works only in GM", core_->call.name));
    }
    if (access != Access::kWrite) {
        ub.NoteRead(*core_, tensor, address, bytes);
        CheckDefined(*core_, tensor, address, bytes, "reads");
    }
    if (access != Access::kRead) {
        ub.NoteWrite(*core_, tensor, address, bytes);
        ub.Store(address, bytes, ub.data(address), nullptr, 0);
    }
}

void ThreadMemory::CheckOtherThreads(Line& line, uint16_t thread, uintptr_t address, int bytes, Access access)
{
    if (line.phase != phase_) {
        line.phase = phase_;
        std::fill(std::begin(line.reader), std::end(line.reader), kNobody);
        std::fill(std::begin(line.writer), std::end(line.writer), kNobody);
    }
    const auto fail = [&](uint16_t other, const char* verb) {
        const std::string who = other != kSeveral ? Format("thread %d", other - 1) : "another thread";
        Fail(rules::kThreadRace,
             Format("%s %s bytes that %s %s, with no barrier in between", core_->call.name, VerbOf(access),
                    who.c_str(), verb),
             line.allocation != nullptr ? line.allocation->Describe()
                                        : core_->buffers.Describe(core_->buffers.TensorAt(
                                              core_->ub.AddressOf(Pointer(address)), tensors_)));
    };
    for (int at = int(address % kLineBytes), end = at + bytes; at < end; ++at) {
        uint16_t &reader = line.reader[at], &writer = line.writer[at];
        const bool among_atomics = access == Access::kAtomic && line.stored[at] == Access::kAtomic;
        if (writer != kNobody && writer != thread && !among_atomics) {
            fail(writer, "writes");
        }
        if (access == Access::kRead) {
            reader = reader == kNobody || reader == thread ? thread : kSeveral;
            continue;
        }
        if (reader != kNobody && reader != thread) {
            fail(reader, "reads");
        }
        writer = writer == kNobody || writer == thread ? thread : kSeveral;
        line.stored[at] = access;
    }
}

void ThreadMemory::NoteValues(const Line& line, uintptr_t address, int bytes)
{
    for (int at = 0; at < bytes; at += 8) {
        const int part = std::min(bytes - at, 8);
        const uint64_t value = ValueAt(address + at, part);
        if (readings_.size() < kReadingsKept) {
            readings_.push_back({&line, address + at, part, value});
        }
        if (part == 8) {
            Allow(value);
        }
    }
}

void ThreadMemory::EndTurn(Site function)
{
    for (const Reading& reading : readings_) {
        if (ValueAt(reading.address, reading.bytes) != reading.value &&
            reading.line->writer[reading.address % kLineBytes] == kNobody) {
            core_->call.site = function;
            Note(reading.address, reading.bytes, Access::kWrite);
            core_->call.site = {};
        }
    }
    readings_.clear();
}

void ThreadMemory::Note(uintptr_t address, int64_t bytes, Access access)
{
    for (const uintptr_t end = address + bytes; address < end;) {
        const int part = int(std::min(end - address, kSectorBytes - address % kSectorBytes));
        if (Line* line = FindLine(address, access)) {
            ++accesses_;
            if (core_->recorder) {
                const bool in_gm = line->allocation != nullptr;
                core_->recorder->threads.Access(core_->thread,
                                                in_gm ? address : core_->ub.AddressOf(Pointer(address)),
                                                in_gm && access != Access::kWrite, access != Access::kRead);
            }
            line->allocation != nullptr ? CheckGm(*line, address, part, access)
                                        : CheckUb(address, part, access);
            CheckOtherThreads(*line, uint16_t(core_->thread + 1), address, part, access);
            if (access == Access::kRead) {
                NoteValues(*line, address, part);
            }
        }
        address += part;
    }
}

void ThreadMemory::PassBarrier()
{
    ++phase_;
    if (core_->recorder) {
        core_->recorder->threads.PassBarrier();
    }
}

// The sectors of GM that the threads touched, as runs: loads and then stores, each by tensor and place.
std::vector<timing::Transfer> ThreadMemory::Transfers() const
{
    std::vector<std::tuple<bool, size_t, int64_t>> sectors;
    for (const auto& [start, line] : lines_) {
        for (int sector = 0; sector < kSectors && line.allocation != nullptr; ++sector) {
            const size_t tensor =
                std::find(reachable_.begin(), reachable_.end(), line.allocation) - reachable_.begin();
            const int64_t offset = int64_t(start - uintptr_t(line.allocation->data)) + sector * kSectorBytes;
            for (const bool writes : {false, true}) {
                if ((writes ? line.was_written : line.was_read)[sector]) {
                    sectors.emplace_back(writes, tensor, offset);
                }
            }
        }
    }
    std::sort(sectors.begin(), sectors.end());
    std::vector<timing::Transfer> runs;
    for (const auto& [writes, tensor, offset] : sectors) {
        const auto direction = writes ? timing::Direction::kStore : timing::Direction::kLoad;
        if (runs.empty() || runs.back().direction != direction || runs.back().tensor != reachable_[tensor] ||
            runs.back().rows.End() != offset) {
            runs.push_back({reachable_[tensor], {offset, 0}, direction, false});
        }
        runs.back().rows.bytes += kSectorBytes;
    }
    return runs;
}

void ThreadMemory::Finish(Site function)
{
    Cost cost = core_->cost;
    core_->call.site = function;
    std::vector<std::pair<uintptr_t, const Line*>> written;
    for (const auto& [start, line] : lines_) {
        if (line.allocation == nullptr) {
            continue;
        }
        for (int sector = 0; sector < kSectors; ++sector) {
            const int64_t left = int64_t(uintptr_t(line.allocation->data) + line.allocation->bytes - start);
            const int64_t bytes = std::min<int64_t>(kSectorBytes, left - sector * kSectorBytes);
            cost.gm_read_bytes += line.was_read[sector] * bytes;
            cost.gm_write_bytes += line.was_written[sector] * bytes;
        }
        if (std::count(std::begin(line.was_written), std::end(line.was_written), true) != 0) {
            written.emplace_back(start, &line);
        }
    }
    std::sort(written.begin(), written.end());
    struct {
        Allocation* allocation;
        uintptr_t begin, end;
        Access access;
    } run{};
    const auto close_run = [&] {
        if (run.access != Access::kRead) {
            const Rows rows{int64_t(run.begin - uintptr_t(run.allocation->data)),
                            int64_t(run.end - run.begin)};
            NoteGmWrite(*core_, {*run.allocation, rows}, KindOf(run.access));
        }
    };
    for (const auto& [start, line] : written) {
        for (int at = 0; at < kLineBytes; ++at) {
            if (line->stored[at] != run.access || start + at != run.end) {
                close_run();
                run = {line->allocation, start + at, start + at, line->stored[at]};
            }
            ++run.end;
        }
    }
    close_run();
    cost.vector_cycles += DivideUp(accesses_, kWarpThreads);
    core_->cost = cost;
    if (core_->recorder) {
        core_->recorder->EndThreads(function, Transfers());
    }
}

}  // namespace opgen_sim
