// The profile, and the cost model behind its time: launch overhead, plus the slower of computing and copying.
#include <algorithm>

#include "launch.h"

namespace opgen_sim {
namespace {

// The vendor's figure for a launch on all cores of a 910B. That it falls in step with the cores is assumed.
constexpr double kFullLaunchMicroseconds = 20.5;

double modelled_so_far = 0;

double ModelledMicroseconds(const Launch& launch)
{
    const Soc& soc = CurrentSoc();
    const double cores = double(std::min<int64_t>(launch.request.blocks, soc.vector_cores));
    const double cycles = std::max(double(launch.busiest_vector_cycles), launch.total.vector_cycles / cores);
    const double copying =
        (launch.total.gm_read_bytes + launch.total.gm_write_bytes) / GmBytesPerMicrosecond();
    return kFullLaunchMicroseconds * cores / soc.vector_cores + std::max(cycles / soc.clock_mhz, copying);
}

}  // namespace

std::string KernelName(const LaunchRequest& request)
{
    std::string name = request.callee;
    name = name.substr(0, name.find('<'));
    name = name.substr(name.rfind(':') + 1);
    name.erase(
        std::remove_if(name.begin(), name.end(), [](char c) { return c == ' ' || c == '"' || c == '\\'; }),
        name.end());
    return name;
}

void AddToProfile(Launch& launch, const Core& finished)
{
    launch.total.gm_read_bytes += finished.cost.gm_read_bytes;
    launch.total.gm_write_bytes += finished.cost.gm_write_bytes;
    launch.total.vector_cycles += finished.cost.vector_cycles;
    launch.busiest_vector_cycles = std::max(launch.busiest_vector_cycles, finished.cost.vector_cycles);
    launch.ub_bytes =
        std::max(launch.ub_bytes, finished.buffers.highest.end + finished.buffers.StaticBytes());
}

void WriteProfile(const Launch& launch)
{
    const double microseconds = ModelledMicroseconds(launch);
    modelled_so_far += microseconds;
    const int64_t nanoseconds = int64_t(microseconds * 1000 + 0.5);  // %f would follow the host's locale
    AppendToFileNamedBy("OPGEN_SIM_PROFILE",
                        Format("{\"kernel\": \"%s\", \"blocks\": %ld, \"gm_read_bytes\": %ld, "
                               "\"gm_write_bytes\": %ld, \"ub_bytes\": %ld, \"vector_cycles\": %ld, "
                               "\"modelled_us\": %ld.%03ld}\n",
                               KernelName(launch.request).c_str(), launch.request.blocks,
                               launch.total.gm_read_bytes, launch.total.gm_write_bytes, launch.ub_bytes,
                               launch.total.vector_cycles, nanoseconds / 1000, nanoseconds % 1000));
}

double ModelledMicrosecondsSoFar() { return modelled_so_far; }

int64_t ModelledCycle(Call call)
{
    const Cost& cost = Enter(call).cost;
    const double copying = (cost.gm_read_bytes + cost.gm_write_bytes) / GmBytesPerMicrosecond();
    const double microseconds =
        modelled_so_far + copying + double(cost.vector_cycles) / CurrentSoc().clock_mhz;
    return int64_t(microseconds * (Is2201() ? 50 : 1000));  // the system counter's MHz
}

}  // namespace opgen_sim
