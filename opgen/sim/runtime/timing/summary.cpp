#include "summary.h"

#include <algorithm>
#include <cstring>

namespace opgen_sim::timing {
namespace {

constexpr const char* kPipeNames[kPipes] = {"scalar", "vector", "mte2", "mte3"};
constexpr const char* kPositionNames[] = {"GM", "VECIN", "VECOUT", "VECCALC"};
constexpr int kEventPlaces = 4;  // a cycle is about 0.0005 us

double InMicroseconds(double cycles) { return cycles / CurrentSoc().clock_mhz; }

template <typename Measure>
double Most(const LaunchTimes& times, Measure measure)
{
    double most = 0;
    for (const CoreTimes& core : times.cores) {
        most = std::max(most, measure(core));
    }
    return most;
}

double LaunchCycles(const LaunchTimes& times)
{
    return Most(times, [](const CoreTimes& core) { return core.launching; });
}

// Whatever takes the most time on any one core, or in the memory that they share.
const char* Bound(const LaunchTimes& times)
{
    const auto memory = [](const CoreTimes& core) {
        return std::max(core.busy[int(Pipe::kMte2)], core.busy[int(Pipe::kMte3)]) + core.threads_in_memory;
    };
    const auto vector = [](const CoreTimes& core) {
        return core.busy[int(Pipe::kVector)] - core.threads_in_memory;
    };
    const auto scalar = [](const CoreTimes& core) { return core.busy[int(Pipe::kScalar)]; };
    const double cycles[] = {LaunchCycles(times), std::max(Most(times, memory), times.least_memory),
                             Most(times, vector), Most(times, scalar)};
    constexpr const char* names[] = {"launch", "memory", "vector", "scalar"};
    return names[std::max_element(std::begin(cycles), std::end(cycles)) - cycles];
}

JsonObject MeanBusy(const CoreTimes* cores, size_t count)
{
    JsonObject busy;
    for (int pipe = 0; pipe < kPipes; ++pipe) {
        double sum = 0;
        for (size_t core = 0; core < count; ++core) {
            sum += cores[core].busy[pipe];
        }
        busy.Decimal(kPipeNames[pipe], InMicroseconds(sum / count));
    }
    return busy;
}

const char* FileOf(Site site) { return site.file != nullptr ? site.file : ""; }

JsonObject At(Site site, JsonObject object)
{
    return object.Text("file", FileOf(site)).Integer("line", site.line);
}

// Two template instances may hold one name or path at two addresses, and so have two tallies for one line.
std::vector<Tally> Histogram(const LaunchTrace& trace)
{
    std::map<std::tuple<std::string_view, int, std::string_view, Pipe>, Tally> lines;
    for (auto tally = trace.tallies.begin() + 1; tally != trace.tallies.end(); ++tally) {
        const auto& [name, site] = tally->call;
        Tally& sum =
            lines.try_emplace({FileOf(site), site.line, name, tally->pipe}, Tally{tally->call, tally->pipe})
                .first->second;
        sum.calls += tally->calls;
        sum.cycles += tally->cycles;
        sum.conflict_cycles += tally->conflict_cycles;
        sum.bytes += tally->bytes;
    }
    std::vector<Tally> histogram;
    for (const auto& line : lines) {
        histogram.push_back(line.second);
    }
    std::stable_sort(histogram.begin(), histogram.end(), [](const Tally& a, const Tally& b) {
        return std::llround(a.cycles) > std::llround(b.cycles);
    });
    return histogram;
}

JsonObject Details(const LaunchTrace& trace, const LaunchTimes& times)
{
    const auto core = [&](const CoreTimes& core) {
        return JsonObject()
            .Integer("core", &core - times.cores.data())
            .Integer("blocks", core.blocks)
            .Decimal("start_us", InMicroseconds(core.start))
            .Decimal("end_us", InMicroseconds(core.end))
            .Integer("gm_read_bytes", core.gm_read_bytes)
            .Integer("gm_write_bytes", core.gm_write_bytes)
            .Object("busy_us", MeanBusy(&core, 1));
    };
    const auto buffer = [](const BufferUse& buffer) {
        return At(buffer.site, JsonObject()
                                   .Integer("address", buffer.address)
                                   .Integer("bytes", buffer.bytes)
                                   .Text("position", kPositionNames[int(buffer.position)])
                                   .Text("kind", buffer.kind));
    };
    const auto copy = [](const CopyUse& copy) {
        return JsonObject()
            .Text("pipe", kPipeNames[int(copy.pipe)])
            .Integer("ub_address", copy.ub_address)
            .Integer("ub_bytes", copy.ub_bytes)
            .Integer("gm_address", intptr_t(copy.gm_address))
            .Integer("calls", copy.calls)
            .Integer("bytes", copy.bytes)
            .Boolean("bypasses_l2", copy.bypasses_l2);
    };
    const auto result = [](const ResultUse& result) {
        return At(result.call.site, JsonObject()
                                        .Integer("address", result.address)
                                        .Integer("bytes", result.bytes)
                                        .Integer("source", result.source)
                                        .Text("name", result.call.name));
    };
    const auto instruction = [](const Tally& tally) {
        return At(tally.call.site, JsonObject()
                                       .Text("name", tally.call.name)
                                       .Text("pipe", kPipeNames[int(tally.pipe)])
                                       .Integer("calls", tally.calls)
                                       .Integer("cycles", std::llround(tally.cycles))
                                       .Integer("conflict_cycles", std::llround(tally.conflict_cycles))
                                       .Integer("bytes", tally.bytes));
    };
    const auto event = [&](const TimelineEvent& event) {
        const auto rounded = [](double cycles) { return std::round(InMicroseconds(cycles) * 1e4) / 1e4; };
        const Call& call = trace.tallies[event.label].call;
        return At(call.site,
                  JsonObject()
                      .Integer("core", event.core)
                      .Text("pipe", kPipeNames[int(event.pipe)])
                      .Text("name", call.name)
                      .Decimal("start_us", rounded(event.start), kEventPlaces)
                      .Decimal("duration_us", rounded(event.end) - rounded(event.start), kEventPlaces));
    };
    return JsonObject()
        .List("cores", times.cores, core)
        .List("buffers", trace.ub_map.buffers, buffer)
        .List("copies", trace.ub_map.copies, copy)
        .List("written", trace.ub_map.results, result)
        .List("instructions", Histogram(trace), instruction)
        .List("timeline", times.timeline, event)
        .Boolean("timeline_truncated", times.is_timeline_truncated);
}

}  // namespace

void Describe(JsonObject& record, const LaunchTrace& trace, const LaunchTimes& times)
{
    const Soc& soc = CurrentSoc();
    record.Text("soc", soc.name)
        .Integer("clock_mhz", soc.clock_mhz)
        .Integer("cores", int64_t(times.cores.size()))
        .Decimal("modelled_us", InMicroseconds(times.end))
        .Text("bound", Bound(times))
        .Decimal("launch_us", InMicroseconds(LaunchCycles(times)))
        .Object("busy_us", MeanBusy(times.cores.data(), times.cores.size()))
        .Integer("bank_conflict_cycles", std::llround(trace.conflict_cycles))
        .Object("l2", JsonObject()
                          .Integer("hit_bytes", times.traffic.hits)
                          .Integer("miss_bytes", times.traffic.misses)
                          .Integer("bypass_bytes", times.traffic.bypassed)
                          .Integer("write_back_bytes", times.traffic.written_back))
        .Object("roofline",
                JsonObject()
                    .Decimal("memory_us", InMicroseconds(times.least_memory))
                    .Decimal("vector_us", InMicroseconds(trace.least_vector_cycles / soc.vector_cores)));
    if (trace.has_details) {
        record.Object("detail", Details(trace, times));
    }
}

}  // namespace opgen_sim::timing
