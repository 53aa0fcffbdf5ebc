// Decides which launches are timed, and writes each one's line of the profile.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "../timing/summary.h"
#include "launch.h"
#include "opgen_sim/operator_scope.h"
#include "opgen_sim/task_name.h"

namespace opgen_sim {
namespace {

thread_local std::string task_name;
bool has_recorded_event = false;
double modelled_so_far = 0;
double counted_so_far = 0;
thread_local uint64_t operator_call = 0;

// Each call of an operator starts with none of its tensors in L2, and so does each launch outside one.
timing::L2Contents& L2OfThisCall()
{
    static auto& contents = *new timing::L2Contents;
    static uint64_t owner = 0;
    if (operator_call == 0 || operator_call != owner) {
        contents = {};
    }
    owner = operator_call;
    return contents;
}

bool IsProfiled()
{
    const char* path = std::getenv("OPGEN_SIM_PROFILE");
    return path != nullptr && *path != '\0';
}

// A block's modelled times are known only when its launch has ended, so the system counter follows this.
double CountedMicroseconds(const Cost& cost)
{
    return (cost.gm_read_bytes + cost.gm_write_bytes) / GmBytesPerMicrosecond() +
           double(cost.vector_cycles) / CurrentSoc().clock_mhz;
}

// The compilers end a function's name with "[with T = float]" or "[T = float]".
std::string_view TemplateArguments(std::string_view function)
{
    const size_t open = function.find(" [");
    if (open == function.npos || function.back() != ']') {
        return "";
    }
    const size_t first = open + (function.substr(open, 7) == " [with " ? 7 : 2);
    return function.substr(first, function.size() - 1 - first);
}

}  // namespace

void NameTask(const std::string& name) { task_name = name; }
const std::string& TaskName() { return task_name; }

OperatorScope::OperatorScope(uint64_t call) : outer_(operator_call) { operator_call = call; }
OperatorScope::~OperatorScope() { operator_call = outer_; }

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

void StartProfile(Launch& launch)
{
    if (IsProfiled() || has_recorded_event) {
        launch.trace.emplace().blocks.resize(launch.request.blocks);
        launch.trace->has_details = IsProfiled() && WantsDetails();
    }
}

void AddToProfile(Launch& launch, Core& finished)
{
    launch.total.gm_read_bytes += finished.cost.gm_read_bytes;
    launch.total.gm_write_bytes += finished.cost.gm_write_bytes;
    launch.total.vector_cycles += finished.cost.vector_cycles;
    launch.ub_bytes =
        std::max(launch.ub_bytes, finished.buffers.highest.end + finished.buffers.StaticBytes());
    if (finished.recorder) {
        finished.recorder->Finish();
        finished.recorder.reset();
    }
}

void WriteProfile(Launch& launch)
{
    counted_so_far += CountedMicroseconds(launch.total);
    if (!launch.trace) {
        return;
    }
    const LaunchRequest& request = launch.request;
    JsonObject record;
    record.Text("kernel", KernelName(request))
        .Integer("blocks", request.blocks)
        .Integer("gm_read_bytes", launch.total.gm_read_bytes)
        .Integer("gm_write_bytes", launch.total.gm_write_bytes)
        .Integer("ub_bytes", launch.ub_bytes)
        .Integer("vector_cycles", launch.total.vector_cycles)
        .Text("task", task_name)
        .Text("callee", request.callee)
        .Text("template_arguments", TemplateArguments(request.caller))
        .Integer("argument_bytes", request.argument_bytes);
    if (launch.trace->is_too_long) {
        std::fprintf(stderr, "simulator: kernel %s has too many instructions to be timed\n",
                     KernelName(request).c_str());
        record.Raw("modelled_us", "null");
    } else {
        const timing::LaunchTimes times = timing::Replay(*launch.trace, request.argument_bytes, L2OfThisCall());
        modelled_so_far += times.end / CurrentSoc().clock_mhz;
        timing::Describe(record, *launch.trace, times);
    }
    AppendToProfile(record);
}

double ReadModelledClock()
{
    has_recorded_event = true;
    return modelled_so_far;
}

int64_t ModelledCycle(Call call)
{
    const double microseconds = counted_so_far + CountedMicroseconds(Enter(call).cost);
    return int64_t(microseconds * (Is2201() ? 50 : 1000));  // the system counter's MHz
}

}  // namespace opgen_sim
