// Runs a launch's blocks one at a time, each on a stack of its own.
//
// So a core can wait at a barrier while the others catch up, and a fault can leave the kernel from anywhere,
// a destructor or a signal handler included, by dropping that stack. Kernels own nothing that needs
// unwinding.
#include <execinfo.h>
#include <ucontext.h>

#include <cfenv>

#include "../gm/allocations.h"
#include "../report/json.h"
#include "../sampling/sampling.h"
#include "acl/acl.h"
#include "launch.h"
#include "opgen_sim/kernel_stop.h"
#include "signal_guard.h"
#include "stack.h"

namespace opgen_sim {

int64_t builtins::block_idx = 0;
int64_t builtins::block_num = 0;

namespace {

constexpr size_t kStackBytes = 1 << 20;
constexpr int64_t kMaxBlocks = 65535;

struct Fiber {
    Core core;
    ucontext_t context;
    char* stack;
    const std::function<bool()>* ready;  // null unless it is waiting
    bool finished;
};

struct Scheduler {
    Launch launch;
    void (*body)(void*);
    void* body_context;
    ucontext_t home{};
    Fiber* running = nullptr;
    bool deadlocked = false;
    std::vector<Fiber*> resident{};
    std::optional<Violation> violation{};
};

Scheduler* scheduler = nullptr;

// Kept for the life of the process. Without barriers a launch needs only one.
std::vector<Fiber*>& IdleFibers()
{
    static auto& fibers = *new std::vector<Fiber*>;
    return fibers;
}

Fiber* TakeFiber()
{
    if (!IdleFibers().empty()) {
        Fiber* fiber = IdleFibers().back();
        IdleFibers().pop_back();
        return fiber;
    }
    Fiber* fiber = new Fiber();
    fiber->stack = MapStack(kStackBytes);
    return fiber;
}

void RunBlock()
{
    Fiber& fiber = *scheduler->running;
    std::fesetenv(FE_DFL_ENV);  // the host may flush subnormals; it gets its own mode back with its context
    try {
        scheduler->body(scheduler->body_context);
    } catch (const std::exception& error) {
        scheduler->violation = {&rules::kCrash, Format("the kernel throws: %s", error.what()), "", "", {},
                                scheduler->launch.request.site, {}};
        return;
    }
    fiber.core.order.CheckNoFlagIsLeft();
    fiber.finished = true;
}

void StartBlock(int64_t block)
{
    Fiber* fiber = TakeFiber();
    scheduler->resident.push_back(fiber);
    fiber->core.StartBlock(scheduler->launch, block);
    fiber->core.auto_syncs = AutoSyncs(scheduler->launch.request.states_own_order);
    fiber->core.trusts_filler = TrustsFiller(scheduler->launch.request.is_generated);
    std::optional<timing::LaunchTrace>& trace = scheduler->launch.trace;
    fiber->core.recorder = trace ? std::make_unique<timing::Recorder>(*trace, fiber->core) : nullptr;
    fiber->core.stack_limit = fiber->stack;
    fiber->ready = nullptr;
    fiber->finished = false;
    PrepareContext(fiber->context, fiber->stack, kStackBytes, RunBlock, scheduler->home);
}

// Runs that resident block until it ends, waits or fails. One that waits goes to the back of the line.
void Resume(size_t position)
{
    std::vector<Fiber*>& resident = scheduler->resident;
    Fiber* fiber = resident[position];
    resident.erase(resident.begin() + position);
    scheduler->running = fiber;
    builtins::block_idx = fiber->core.block;
    running_core = &fiber->core;
    swapcontext(&scheduler->home, &fiber->context);
    running_core = nullptr;
    if (fiber->finished) {
        AddToProfile(scheduler->launch, fiber->core);
        ++scheduler->launch.finished_blocks;
    }
    (fiber->finished ? IdleFibers() : resident).push_back(fiber);
}

void RunBlocks()
{
    const int64_t blocks = scheduler->launch.request.blocks;
    const int64_t cores = CurrentSoc().vector_cores;
    const bool backwards = Perturbs() && blocks <= cores;
    std::vector<Fiber*>& resident = scheduler->resident;
    for (int64_t started = 0; !scheduler->violation && scheduler->launch.finished_blocks < blocks;) {
        // As on the chip, a block starts only when a core is free.
        if (started < blocks && int64_t(resident.size()) < cores) {
            StartBlock(backwards ? blocks - 1 - started : started);
            ++started;
            Resume(resident.size() - 1);
            continue;
        }
        const auto next =
            std::find_if(resident.begin(), resident.end(), [](Fiber* f) { return (*f->ready)(); });
        scheduler->deadlocked = next == resident.end();
        Resume(scheduler->deadlocked ? 0 : next - resident.begin());
    }
}

void CheckRequest(const LaunchRequest& request)
{
    const Soc& soc = CurrentSoc();
    const auto refuse = [&](const Rule& rule, const std::string& why) {
        RaiseOnHost(rule, Format("kernel %s %s", KernelName(request).c_str(), why.c_str()), "", request.site);
    };
    if (request.arch != soc.arch) {
        refuse(rules::kLaunch,
               Format("was built for dav-%d, but %s is dav-%d", request.arch, soc.name, soc.arch));
    }
    if (request.blocks < 1 || request.blocks > kMaxBlocks) {
        refuse(rules::kLaunch, Format("is launched with %ld blocks", request.blocks));
    }
    if (request.dynamic_ub_bytes < 0 || request.dynamic_ub_bytes > int64_t(soc.ub_bytes)) {
        refuse(rules::kUbCapacity,
               Format("asks for %ld bytes of dynamic UB, of %zu", request.dynamic_ub_bytes, soc.ub_bytes));
    }
    if (request.kind == KernelKind::kWithCube) {
        refuse(rules::kUnsupported, "uses cube cores, and the simulator models vector cores");
    }
    if (running_core != nullptr) {
        Fail(rules::kLaunch, "a kernel launches a kernel");
    }
    BlockTimeoutSeconds();  // a bad setting is reported here, and not from a signal handler
}

[[noreturn]] void Abandon(Site site, const Rule& rule, std::string what, std::string buffer, bool with_stack)
{
    const Core& core = CurrentCore();
    running_core = nullptr;
    const LaunchRequest& request = core.launch->request;
    const std::string thread = core.thread >= 0 ? Format(", thread %d", core.thread) : "";
    std::vector<void*> stack(with_stack ? 48 : 0);
    stack.resize(backtrace(stack.data(), int(stack.size())));
    if (with_stack && core.thread >= 0) {
        stack.insert(stack.end(), core.thread_callers.begin(), core.thread_callers.end());
    }
    scheduler->violation = {&rule,
                            std::move(what),
                            std::move(buffer),
                            Format("%ld of %ld%s, in kernel %s on %s", core.block, request.blocks,
                                   thread.c_str(), KernelName(request).c_str(), CurrentSoc().name),
                            site,
                            request.site,
                            std::move(stack)};
    setcontext(&scheduler->home);
    __builtin_unreachable();
}

}  // namespace

void Fail(const Rule& rule, std::string what, std::string buffer)
{
    Abandon(CurrentCore().call.site, rule, std::move(what), std::move(buffer), true);
}

void FailAt(Site site, const Rule& rule, std::string what, std::string buffer)
{
    // Today's stack says nothing about an earlier line, but it is all there is when no line is known.
    Abandon(site, rule, std::move(what), std::move(buffer), site.file == nullptr);
}

void WaitUntil(const std::function<bool()>& ready)
{
    Fiber& fiber = *scheduler->running;
    fiber.ready = &ready;
    swapcontext(&fiber.context, &scheduler->home);
    if (scheduler->deadlocked) {
        const Launch& launch = scheduler->launch;
        const int64_t waiting = int64_t(scheduler->resident.size()) + 1;
        Fail(rules::kDeadlock,
             Format(
                 "%s would never return: of the %ld blocks, %ld are waiting, %ld have ended and %ld have no "
                 "core to start on",
                 fiber.core.call.name, launch.request.blocks, waiting, launch.finished_blocks,
                 launch.request.blocks - waiting - launch.finished_blocks));
    }
}

void RunKernel(const LaunchRequest& request, void (*body)(void*), void* context)
{
    const std::lock_guard lock(DeviceMutex());
    if (GivesStatusCodes() && request.blocks == 0) {
        FailNextLaunch(ACL_ERROR_RT_PARAM_INVALID);
    } else {
        CheckRequest(request);
    }
    if (LaunchFails()) {
        return;
    }
    Scheduler state{{request}, body, context};
    scheduler = &state;
    StartProfile(state.launch);
    sampling::StartLaunch(state.launch);
    builtins::block_num = request.blocks;
    {
        const SignalGuard guard;
        RunBlocks();
    }
    IdleFibers().insert(IdleFibers().end(), state.resident.begin(), state.resident.end());
    if (state.violation && sampling::is_on) {  // it may be only for want of a value
        const std::string reason = ShortPlace(state.violation->site) + ": " + state.violation->what;
        return AppendToProfile(JsonObject().Text("kernel", KernelName(request)).Text("needs_values", reason));
    }
    if (state.violation) {
        state.violation->kernel_code = reinterpret_cast<const void*>(body);
        try {
            Raise(*state.violation);
        } catch (const KernelStop& stop) {
            if (!GivesStatusCodes()) {
                throw;
            }
            return FailNextSynchronisation(stop.what());
        }
    }
    WriteProfile(state.launch);
}

}  // namespace opgen_sim
