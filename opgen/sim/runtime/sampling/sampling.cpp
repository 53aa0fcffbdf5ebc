#include "sampling.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "../gm/access.h"
#include "../launch/launch.h"

namespace opgen_sim::sampling {
namespace {

// The first and the last block compute until each has moved this much.
constexpr int64_t kSampleBytes = 1 << 20;
constexpr size_t kFloatsKept = 1 << 12;

// The floats that one line of the source has read, which it reads again in turn where there are none.
struct FloatReads {
    Site site;
    int bytes;
    std::vector<uint64_t> values{};
    size_t next = 0;
};

struct State {
    Computes computes = Computes::kAll;
    std::vector<FloatReads> floats{};
    bool has_empty_mask = false;
    bool has_other_mask = false;
    bool has_assumed_mask = false;
} state;

Computes ComputesNow(const Core& core)
{
    const bool is_sampled = core.block == 0 || core.block == core.launch->request.blocks - 1;
    const bool has_room = core.cost.gm_read_bytes + core.cost.gm_write_bytes < kSampleBytes;
    return is_sampled && has_room ? Computes::kAll : state.computes;
}

bool HoldsValues(const GmRows& place)
{
    const Rows& rows = place.rows;
    for (int64_t row = 0; row < rows.count; ++row) {
        const int64_t end = rows.Start(row) + rows.bytes;
        if (place.allocation.written.Find(false, rows.Start(row), end) < end) {
            return false;
        }
    }
    return !place.allocation.is_stale;
}

FloatReads& FloatsAt(Site site, int bytes)
{
    const auto found = std::find_if(state.floats.begin(), state.floats.end(), [&](const FloatReads& reads) {
        return reads.site.line == site.line && reads.site.file == site.file && reads.bytes == bytes;
    });
    return found != state.floats.end() ? *found : state.floats.emplace_back(FloatReads{site, bytes});
}

// With no sample to go by it is infinity, which sends a test for rare cases down its slow path.
uint64_t ReadFloat(FloatReads& reads, std::optional<uint64_t> computed)
{
    if (computed && reads.values.size() < kFloatsKept) {
        reads.values.push_back(*computed);
    }
    if (computed) {
        return *computed;
    }
    const uint64_t infinity = reads.bytes == 2 ? 0x7C00 : 0x7F800000;
    return reads.values.empty() ? infinity : reads.values[reads.next++ % reads.values.size()];
}

// A mask is taken to be empty only if all that were computed are, before and after.
std::optional<uint64_t> ReadMask(std::optional<uint64_t> computed)
{
    (!computed        ? state.has_assumed_mask
     : *computed == 0 ? state.has_empty_mask
                      : state.has_other_mask) = true;
    if (state.has_assumed_mask && (state.has_other_mask || !state.has_empty_mask)) {
        return std::nullopt;
    }
    return computed.value_or(0);
}

}  // namespace

bool is_on = false;

Computes Asked()
{
    const char* setting = std::getenv("OPGEN_SIM_COMPUTE");
    const std::string_view word = setting != nullptr ? setting : "";
    if (word != "" && word != "all" && word != "indices" && word != "sample") {
        RaiseOnHost(rules::kSetting,
                    Format("OPGEN_SIM_COMPUTE is '%s', not all, indices or sample", setting));
    }
    return word == "sample" ? Computes::kSample : word == "indices" ? Computes::kIndices : Computes::kAll;
}

// Where the compiler orders the pipes, the waits follow from each byte's accesses, so none can be skipped.
void StartLaunch(const Launch& launch)
{
    state = {Asked()};
    is_on = state.computes != Computes::kAll && launch.trace && !AutoSyncs(launch.request.states_own_order);
    ForgetVectorFunctions();
}

bool Skips(Core& core, std::initializer_list<int64_t> sources)
{
    return is_on && (ComputesNow(core) == Computes::kSample ||
                     std::any_of(sources.begin(), sources.end(), [&](int64_t address) {
                         return address >= 0 && address < kMaxUbBytes && *core.ub.poison(address) == 0xFF;
                     }));
}

bool Skips(Core& core, const timing::VectorWork& work)
{
    return is_on && (Skips(core, {}) || std::any_of(work.sweeps.begin(), work.sweeps.begin() + work.count,
                                                    [&](const timing::Sweep& sweep) {
                                                        return !sweep.writes && Skips(core, {sweep.address});
                                                    }));
}

void Forget(Core& core, int64_t address, int64_t bytes)
{
    core.ub.Poison(address, std::min(bytes, kMaxUbBytes - address), {PoisonOrigin::kUnwrittenUb, {}});
}

void Forget(Core& core, const timing::VectorWork& work)
{
    for (int at = 0; at < work.count; ++at) {
        const timing::Sweep& sweep = work.sweeps[at];
        if (sweep.writes && sweep.address >= 0) {
            Forget(core, sweep.address, sweep.bytes);
        } else if (sweep.writes) {  // the compare register
            std::memset(core.registers.compare_poison, 0xFF, sizeof(core.registers.compare_poison));
        }
    }
}

bool SkipsLoad(Core& core, const GmRows& source, int64_t ub_address, int64_t ub_bytes)
{
    if (!is_on) {
        return false;
    }
    const Computes least = source.allocation.is_repeated ? Computes::kAll : Computes::kIndices;
    if (ComputesNow(core) >= least && HoldsValues(source)) {
        return false;
    }
    Forget(core, ub_address, ub_bytes);
    core.cost.gm_read_bytes += source.rows.count * source.rows.bytes;
    return true;
}

bool SkipsStore(Core& core, const GmRows& target, int64_t ub_address, int64_t pitch, bool is_atomic)
{
    if (!is_on) {
        return false;
    }
    const Rows& rows = target.rows;
    bool skips = Skips(core, {}) || (is_atomic && !HoldsValues(target));
    for (int64_t row = 0; row < rows.count && !skips; ++row) {
        skips = core.ub.FindPoison(ub_address + row * pitch, rows.bytes) >= 0;
    }
    if (!skips) {
        return false;
    }
    // A repeated tensor's old values are as good a sample as its new ones.
    Allocation& tensor = target.allocation;
    for (int64_t row = 0; row < rows.count && !tensor.is_repeated && !tensor.is_stale; ++row) {
        const int64_t end = rows.Start(row) + rows.bytes;
        tensor.is_stale = tensor.written.Find(true, rows.Start(row), end) < end;
    }
    core.cost.gm_write_bytes += rows.count * rows.bytes;
    return true;
}

bool ReadScalar(Core& core, void* value, int64_t address, int bytes, ScalarKind kind)
{
    std::optional<uint64_t> bits;
    if (std::all_of(core.ub.poison(address), core.ub.poison(address + bytes), std::logical_not<>())) {
        std::memcpy(&bits.emplace(0), core.ub.data(address), bytes);
    }
    if (kind == ScalarKind::kFloat) {
        bits = ReadFloat(FloatsAt(core.call.site, bytes), bits);
    } else if (kind == ScalarKind::kMask) {
        bits = ReadMask(bits);
    }
    if (bits) {
        std::memcpy(value, &*bits, bytes);
    }
    return bits.has_value();
}

}  // namespace opgen_sim::sampling
