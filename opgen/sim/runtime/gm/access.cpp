#include "access.h"

#include <algorithm>

#include "../launch/launch.h"

namespace opgen_sim {
namespace {

bool IsOrderedBefore(const Core& core, int64_t block, uint32_t epoch)
{
    return block == core.block || core.clock.HasSeen(block, epoch);
}

using Views = std::vector<std::pair<int64_t, int64_t>>;

Views ViewsOf(const Allocation& allocation)
{
    Views views;
    for (const ByteRange& view : LaunchBounds()) {
        const int64_t low = int64_t(uintptr_t(view.begin) - uintptr_t(allocation.data));
        if (low >= 0 && low < allocation.bytes) {
            views.emplace_back(low, low + view.bytes);
        }
    }
    return views;
}

bool AnyHolds(const Views& views, int64_t begin, int64_t end)
{
    return std::any_of(views.begin(), views.end(),
                       [&](const auto& view) { return view.first <= begin && end <= view.second; });
}

void CheckViewBounds(Core& core, const GmRows& target, const char* verb)
{
    const Views views = ViewsOf(target.allocation);
    for (int64_t row = 0; row < target.rows.count && !views.empty(); ++row) {
        const int64_t begin = target.rows.Start(row), end = begin + target.rows.bytes;
        if (AnyHolds(views, begin, end)) {
            continue;
        }
        std::string what = Format("%s %s bytes [%ld, %ld) of a storage, outside the op's views of it:",
                                  core.call.name, verb, begin, end);
        for (const auto& [low, high] : views) {
            what += Format(" [%ld, %ld)", low, high);
        }
        Fail(rules::kGmBounds, what, target.allocation.Describe());
    }
}

// The two copy pipes do not wait for each other, nor does a store wait for an earlier one.
void CheckPipeOrder(Core& core, const GmRows& target, const Writer& earlier, const char* verb)
{
    const Pipe pipe = core.order.pipe();
    if (earlier.pipe == pipe && (pipe == Pipe::kVector || pipe == Pipe::kScalar)) {
        return;  // one SIMT call ends before the next starts, and the scalar unit runs in order
    }
    if (core.auto_syncs && (earlier.pipe == Pipe::kScalar || pipe == Pipe::kScalar)) {
        core.order.WaitInScalar(earlier.pipe, earlier.tick);
    } else if (earlier.tick > core.order.Finished(earlier.pipe)) {
        FailUnordered(core, verb, earlier.pipe, "wrote", earlier.site, target.allocation.Describe());
    }
}

uintptr_t LineOf(const uint8_t* address) { return uintptr_t(address) / kCacheLineBytes; }

// A core writes a cached line back whole, over whatever others have stored in it meanwhile.
void CheckCacheLines(Core& core, const GmRows& target, int64_t row)
{
    const auto& lines = core.launch->cached_lines;
    const uint8_t* start = target.Row(row);
    for (uintptr_t line = LineOf(start); line <= LineOf(start + target.rows.bytes - 1); ++line) {
        const auto found = lines.find(line);
        if (found == lines.end()) {
            continue;
        }
        const CachedLine& held = found->second;
        const int64_t offset = int64_t(line * kCacheLineBytes - uintptr_t(target.allocation.data));
        if (held.block == core.block && held.dirty && core.order.pipe() != Pipe::kScalar) {
            Fail(rules::kOwnCacheLine,
                 Format("%s stores into the 64 B line at byte %ld, which a scalar store at %s left in this "
                        "core's cache; writing that line back undoes the copy",
                        core.call.name, offset, ShortPlace(held.site).c_str()),
                 target.allocation.Describe());
        }
        if (held.block != core.block && (held.dirty || !core.clock.HasSeen(held.block, held.epoch))) {
            Fail(rules::kCacheLine,
                 Format(
                     "%s stores into the 64 B line at byte %ld, which core %ld changes in its own cache by a "
                     "scalar store at %s; one of the two updates can be lost",
                     core.call.name, offset, held.block, ShortPlace(held.site).c_str()),
                 target.allocation.Describe());
        }
    }
}

void CheckEarlierWrites(Core& core, const GmRows& target, int64_t row, const WriteLog& log, StoreKind kind)
{
    const int64_t begin = target.rows.Start(row), end = begin + target.rows.bytes;
    const int64_t unit = kind == StoreKind::kCached ? kCacheLineBytes : 1;
    const int64_t low = begin - begin % unit, high = std::min(RoundUp(end, unit), target.allocation.bytes);
    if (!log.Touches(low, high)) {
        return;
    }
    log.Visit(low, high, [&](const Writer& earlier, int64_t first, int64_t last) {
        const bool same_bytes = first < end && begin < last;
        if (kind == StoreKind::kAtomic && earlier.atomic) {
            return;
        }
        if (!IsOrderedBefore(core, earlier.block, earlier.epoch)) {
            Fail(same_bytes ? rules::kCoreRace : rules::kCacheLine,
                 Format("%s writes %sbytes [%ld, %ld), which core %ld also writes at %s", core.call.name,
                        same_bytes ? "" : "back the whole cache line around ", first, last, earlier.block,
                        ShortPlace(earlier.site).c_str()),
                 target.allocation.Describe());
        }
        if (earlier.block == core.block && same_bytes) {
            CheckPipeOrder(core, target, earlier, "overwrites");
        }
    });
}

// Whether the store is still in its core's cache, where neither a copy nor another core can see it.
bool IsStillCached(const Core& core, const Writer& writer, const uint8_t* address)
{
    if (writer.pipe != Pipe::kScalar || (writer.block == core.block && core.order.pipe() == Pipe::kScalar)) {
        return false;
    }
    const auto found = core.launch->cached_lines.find(LineOf(address));
    return found != core.launch->cached_lines.end() && found->second.dirty;
}

}  // namespace

GmRows CheckGmRows(Core& core, const GmRef& place, int64_t bytes, int64_t count, int64_t pitch,
                   const char* verb)
{
    const uintptr_t address = uintptr_t(place.base) + place.offset;
    Allocation* allocation = AllocationNear(place.base);
    if (allocation == nullptr && place.base != nullptr) {
        allocation = AllocationNear(reinterpret_cast<const void*>(address));
    }
    if (allocation == nullptr) {
        Fail(rules::kGmPointer,
             place.base == nullptr
                 ? Format("%s %s GM through a null pointer", core.call.name, verb)
                 : Format("%s %s address %#zx, which is in no device tensor", core.call.name, verb, address));
    }
    if (allocation->freed) {
        Fail(rules::kGmPointer, Format("%s %s a tensor that the host has freed", core.call.name, verb),
             allocation->Describe());
    }
    const GmRows target{*allocation, {int64_t(address - uintptr_t(allocation->data)), bytes, count, pitch}};
    const int64_t begin = target.rows.offset;
    if (begin < 0 || begin > allocation->bytes || target.rows.End() > allocation->bytes) {
        const int64_t end = int64_t(uint64_t(begin) + uint64_t((count - 1) * pitch + bytes));
        Fail(rules::kGmBounds,
             Format("%s %s bytes [%ld, %ld), which is %ld %s of the tensor", core.call.name, verb, begin, end,
                    begin < 0 ? -begin : end - allocation->bytes,
                    begin < 0 ? "before the start" : "past the end"),
             allocation->Describe());
    }
    if (!LaunchBounds().empty()) {
        CheckViewBounds(core, target, verb);
    }
    return target;
}

bool IsInLaunchBounds(const Allocation& allocation, int64_t begin, int64_t end)
{
    const Views views = ViewsOf(allocation);
    return views.empty() || AnyHolds(views, begin, end);
}

void NoteGmRead(Core& core, const GmRows& source, int64_t row, const PoisonSink& poison)
{
    core.cost.gm_read_bytes += source.rows.bytes;
    VisitUndefinedGm(core, source, row, false, poison);
}

void VisitUndefinedGm(Core& core, const GmRows& source, int64_t row, bool is_atomic, const PoisonSink& poison)
{
    const Allocation& allocation = source.allocation;
    const int64_t begin = source.rows.Start(row), end = begin + source.rows.bytes;
    for (int64_t at = allocation.FindUninitialised(begin, end); at < end;) {
        const int64_t stop = allocation.written.Find(true, at, std::min(at - at % 4 + 4, end));
        poison(at - begin, stop - begin, {PoisonOrigin::kUnwrittenGm, core.call.site});
        at = allocation.FindUninitialised(stop, end);
    }
    const auto log = core.launch->write_logs.find(&allocation);
    if (log == core.launch->write_logs.end() || !log->second.Touches(begin, end)) {
        return;
    }
    log->second.Visit(begin, end, [&](const Writer& writer, int64_t first, int64_t last) {
        if (is_atomic && writer.atomic) {
            return;
        }
        // A scalar load that avoids the cache is how a kernel waits for another core's flag.
        if (core.order.pipe() == Pipe::kScalar && core.polls > 0 && writer.block != core.block) {
            core.clock.Observe(writer.block, writer.epoch);
        }
        if (!IsOrderedBefore(core, writer.block, writer.epoch)) {
            poison(first - begin, last - begin, {PoisonOrigin::kOtherCore, writer.site, writer.block});
        } else if (IsStillCached(core, writer, allocation.data + first)) {
            poison(first - begin, last - begin, {PoisonOrigin::kCachedStore, writer.site, writer.block});
        } else if (writer.block == core.block) {
            CheckPipeOrder(core, source, writer, "reads");
        }
    });
}

void CheckGmWrite(Core& core, const GmRows& target, StoreKind kind, int64_t row)
{
    const Launch& launch = *core.launch;
    if (!launch.cached_lines.empty()) {
        CheckCacheLines(core, target, row);
    }
    if (const auto log = launch.write_logs.find(&target.allocation); log != launch.write_logs.end()) {
        CheckEarlierWrites(core, target, row, log->second, kind);
    }
}

void NoteGmWrite(Core& core, const GmRows& target, StoreKind kind)
{
    Launch& launch = *core.launch;
    Allocation& allocation = target.allocation;
    WriteLog& log = launch.write_logs.try_emplace(&allocation, allocation.bytes).first->second;
    for (int64_t row = 0; row < target.rows.count; ++row) {
        CheckGmWrite(core, target, kind, row);
        allocation.written.Add(target.rows.Start(row), target.rows.Start(row) + target.rows.bytes);
    }
    const Pipe pipe = core.order.pipe();
    const uint32_t tick = pipe == Pipe::kScalar && core.auto_syncs ? 0 : core.order.tick();
    log.Add(target.rows, {core.block, core.clock.epoch(), pipe, tick,
                          kind == StoreKind::kAtomic, core.call.site});
    if (kind == StoreKind::kCached) {
        CachedLine& line = launch.cached_lines[LineOf(target.Row(0))];
        if (!line.dirty) {
            core.dirty_lines.push_back(LineOf(target.Row(0)));
        }
        line = {core.block, core.clock.epoch(), true, core.call.site};
    }
    allocation.last_writer = launch.request.site;
    core.cost.gm_write_bytes += target.rows.count * target.rows.bytes;
}

}  // namespace opgen_sim
