// GetValue and SetValue, the data cache that they pass through on the way to GM, and DumpTensor.
#include <cstdio>
#include <cstring>

#include "../gm/access.h"
#include "../launch/launch.h"
#include "../sampling/sampling.h"
#include "../vector/lane_math.h"

namespace opgen_sim {
namespace {

UbRef ElementOf(Core& core, const UbRef& tensor, int64_t index, int bytes)
{
    UbRef element = tensor;
    element.address += index * bytes;
    core.buffers.Check(element, "tensor", bytes, 1);
    return element;
}

void WriteBack(Core& core, uintptr_t line)
{
    const auto found = core.launch->cached_lines.find(line);
    if (found != core.launch->cached_lines.end() && found->second.block == core.block &&
        found->second.dirty) {
        found->second.dirty = false;
        found->second.epoch = core.clock.epoch();
    }
}

// A core that keeps going past its cache may be waiting for another core's flag, so that one gets a turn.
void NotePoll(Core& core)
{
    if (++core.polls % 64 == 0) {
        WaitUntil([] { return true; });
    }
}

// The kernel may go on to read the line through a plain pointer, unseen, so it learns of its writers now.
void Refetch(Core& core, uintptr_t line)
{
    const auto found = core.launch->cached_lines.find(line);
    if (found != core.launch->cached_lines.end() && found->second.block != core.block &&
        !found->second.dirty) {
        core.clock.Observe(found->second.block, found->second.epoch);
    }
}

void PrintValues(const char* place, int64_t label, DType type, const uint8_t* data, const uint8_t* poison,
                 int64_t count)
{
    std::printf("DumpTensor: desc=%ld, data_type=%s, position=%s, dump_size=%ld\n[", label, NameOf(type),
                place, count);
    const int size = SizeOf(type);
    for (int64_t i = 0; i < count; ++i) {
        std::fputs(i == 0 ? "" : ", ", stdout);
        if (poison != nullptr && AnyBitSet(poison + i * size, size)) {
            std::fputs("undefined", stdout);
        } else {
            std::printf(type < DType::kHalf ? "%.0Lf" : "%Lg", LoadLane(type, data, i));
        }
    }
    std::puts("]");
}

}  // namespace

void LoadUbScalar(void* value, const UbRef& tensor, int64_t index, int bytes, ScalarKind kind, Call call)
{
    Core& core = Issue(Pipe::kScalar, call);
    const int64_t address = ElementOf(core, tensor, index, bytes).address;
    core.ub.NoteRead(core, tensor, address, bytes);
    if (!sampling::is_on) {
        CheckDefined(core, tensor, address, bytes, "reads");
        std::memcpy(value, core.ub.data(address), bytes);
    } else if (!sampling::ReadScalar(core, value, address, bytes, kind)) {
        Fail(rules::kUninitialised, Format("the sample does not tell what %s reads", call.name));
    }
    if (core.recorder) {
        core.recorder->Scalar(timing::Chip().scalar_access);
    }
}

void StoreUbScalar(const void* value, const UbRef& tensor, int64_t index, int bytes, Call call)
{
    Core& core = Issue(Pipe::kScalar, call);
    const int64_t address = ElementOf(core, tensor, index, bytes).address;
    core.ub.NoteWrite(core, tensor, address, bytes);
    core.ub.Store(address, bytes, static_cast<const uint8_t*>(value), nullptr, 0);
    if (core.recorder) {
        core.recorder->Scalar(timing::Chip().scalar_access);
    }
}

void LoadGmScalar(void* value, const GmRef& place, int bytes, ScalarPath path, Call call)
{
    Core& core = Issue(Pipe::kScalar, call);
    const GmRows source = CheckGmRows(core, place, bytes, 1, 0, "reads");
    if (sampling::is_on && source.allocation.is_stale) {
        Fail(rules::kUninitialised, Format("%s reads a tensor whose stores were skipped", call.name));
    }
    if (path == ScalarPath::kDirect) {
        NotePoll(core);
    }
    NoteGmRead(core, source, 0, [&](int64_t, int64_t, const PoisonOrigin& origin) {
        Fail(origin.kind == PoisonOrigin::kOtherCore ? rules::kCoreRace : origin.BrokenRule(),
             Format("%s reads an undefined value, at byte %ld of the tensor. It stems from %s",
                    core.call.name, source.rows.offset, origin.Describe().c_str()),
             source.allocation.Describe());
    });
    std::memcpy(value, source.Row(0), bytes);
    if (core.recorder) {
        core.recorder->ScalarInGm(uintptr_t(source.Row(0)), path == ScalarPath::kCached);
    }
}

void StoreGmScalar(const void* value, const GmRef& place, int bytes, ScalarPath path, Call call)
{
    Core& core = Issue(Pipe::kScalar, call);
    const GmRows target = CheckGmRows(core, place, bytes, 1, 0, "writes");
    NoteGmWrite(core, target, path == ScalarPath::kCached ? StoreKind::kCached : StoreKind::kPlain);
    std::memcpy(target.Row(0), value, bytes);
    if (core.recorder) {
        core.recorder->ScalarInGm(uintptr_t(target.Row(0)), path == ScalarPath::kCached);
    }
}

void FlushDataCache(const GmRef* place, Call call)
{
    Core& core = Issue(Pipe::kScalar, call);
    if (core.recorder) {
        core.recorder->FlushDataCache();
    }
    NotePoll(core);
    if (place != nullptr) {
        const uintptr_t line = (uintptr_t(place->base) + place->offset) / kCacheLineBytes;
        WriteBack(core, line);
        Refetch(core, line);
        return;
    }
    for (const uintptr_t line : core.dirty_lines) {
        WriteBack(core, line);
    }
    core.dirty_lines.clear();
}

// A dump orders nothing here, so that adding one does not hide a missing event.
void DumpUb(const UbRef& tensor, DType type, int64_t label, int64_t count, Call call)
{
    Core& core = Enter(call);
    core.buffers.Check(tensor, "tensor", count * SizeOf(type));
    PrintValues("UB", label, type, core.ub.data(tensor.address), core.ub.poison(tensor.address), count);
}

void DumpGm(const GmRef& tensor, DType type, int64_t label, int64_t count, Call call)
{
    const GmRows source = CheckGmRows(Enter(call), tensor, count * SizeOf(type), 1, 0, "reads");
    PrintValues("GM", label, type, source.Row(0), nullptr, count);
}

}  // namespace opgen_sim
