// Runs the threads of a SIMT call one at a time. A thread needs a stack of its own only once it waits at a
// barrier.
#include "opgen_sim/calls/threads.h"

#include <execinfo.h>
#include <ucontext.h>

#include <cstring>
#include <deque>
#include <utility>

#include "../launch/launch.h"
#include "../launch/stack.h"
#include "thread_memory.h"

namespace opgen_sim {

ThreadPlace thread_place;

namespace {

constexpr int kMaxThreads = 2048;
constexpr size_t kStackBytes = 256 * 1024;
constexpr Call kPlainAccess = {"a SIMT thread", {}};  // the report takes its line from the stack

struct Strand {
    ucontext_t context;
    char* stack = MapStack(kStackBytes);
    int thread = 0;
};

// No core gives way to another during a SIMT call, so there is only ever one.
struct Team {
    Core* core = nullptr;
    ThreadLaunch launch{};
    int size = 0, started = 0, ended = 0;
    Site function{};
    Call barrier{};
    ucontext_t home{};
    std::deque<Strand> strands;  // kept from call to call
    std::vector<Strand*> waiting;
    Strand* running = nullptr;
    ThreadMemory memory;
};

Team& team = *new Team;

void Become(int thread)
{
    const Dim3 size = team.launch.threads;
    team.running->thread = team.core->thread = thread;
    thread_place.thread = {thread % size.x, thread / size.x % size.y, thread / size.x / size.y};
}

void RunStrand()
{
    while (team.started < team.size) {
        const int next = team.started++;
        Become(Perturbs() ? team.size - 1 - next : next);
        team.launch.body(team.launch.arguments);
        team.memory.EndTurn(team.function);
        ++team.ended;
    }
}

void Resume(Strand& strand)
{
    team.running = &strand;
    team.core->stack_limit = strand.stack;
    Become(strand.thread);
    swapcontext(&team.home, &strand.context);
}

void StartStrand(size_t number)
{
    Strand& strand = number < team.strands.size() ? team.strands[number] : team.strands.emplace_back();
    PrepareContext(strand.context, strand.stack, kStackBytes, RunStrand, team.home);
    Resume(strand);
}

void RunTeam()
{
    for (size_t strands = 0; team.started < team.size;) {
        StartStrand(strands++);
    }
    while (!team.waiting.empty()) {
        if (team.ended > 0) {
            team.core->thread = team.waiting.front()->thread;
            FailAt(team.barrier.site, rules::kThreadDeadlock,
                   Format("%s would never return: %d of the %d threads have ended without reaching it",
                          team.barrier.name, team.ended, team.size));
        }
        team.memory.PassBarrier();
        for (Strand* strand : std::exchange(team.waiting, {})) {
            Resume(*strand);
        }
    }
}

Core& EnterFromThread(Call call)
{
    Core& core = Enter(call);
    if (core.thread < 0) {
        Fail(rules::kThreadFunction, Format("%s is called outside a SIMT thread", call.name));
    }
    return core;
}

// Scalar code may prepare UB for the threads through a pointer.
void NoteScalarStore(UnifiedBuffer& ub, uintptr_t address, size_t bytes)
{
    const uint8_t* first = reinterpret_cast<const uint8_t*>(address);
    if (ub.Holds(first) && ub.Holds(first + bytes)) {
        ub.Store(ub.AddressOf(first), bytes, ub.data(ub.AddressOf(first)), nullptr, 0);
    }
}

// All of a source that holds SIMT code is instrumented, its host code too, so most calls end at once.
inline void NoteAccess(uintptr_t address, size_t bytes, Access access, bool is_scalar)
{
    Core* core = running_core;
    if (core == nullptr) {
        return;
    }
    if (core->thread < 0) {
        return access == Access::kWrite ? NoteScalarStore(core->ub, address, bytes) : void();
    }
    if (address - uintptr_t(core->stack_limit) < kStackBytes ||
        address - uintptr_t(&thread_place) < sizeof(thread_place)) {
        return;
    }
    if (is_scalar && address % bytes != 0) {
        Fail(rules::kAlignment, Format("%s touches %zu bytes at an address that is no multiple of %zu",
                                       core->call.name, bytes, bytes));
    }
    team.memory.Note(address, int64_t(bytes), access);
}

}  // namespace

void RunThreads(const ThreadLaunch& launch, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    const Dim3 size = launch.threads;
    const double threads = double(size.x) * size.y * size.z;
    if (threads < 1 || threads > kMaxThreads) {
        Fail(rules::kThreads,
             Format("%s starts %.0f threads, outside 1 to %d", call.name, threads, kMaxThreads));
    }
    if (!launch.is_instrumented) {
        Fail(rules::kUnsupported,
             "this source has no __simt_vf__ in it, so its pointers are not instrumented");
    }
    core.buffers.ClaimDataCache();
    core.thread_callers.resize(16);
    core.thread_callers.resize(backtrace(core.thread_callers.data(), 16));
    team.core = &core;
    team.launch = launch;
    team.size = int(threads);
    team.started = team.ended = 0;
    team.function = {};
    team.waiting.clear();
    team.memory.Start(core, launch.arguments, launch.argument_bytes);
    thread_place = {{}, size, {uint32_t(core.block), 0, 0}, {uint32_t(core.launch->request.blocks)}};
    core.call = kPlainAccess;
    const char* own_stack = core.stack_limit;
    RunTeam();
    core.stack_limit = own_stack;
    core.thread = -1;
    core.call = kPlainAccess;
    core.order.NameLastIssue(team.function);
    team.memory.Finish(team.function);
}

void EnterThread(int64_t launch_bound, Site site)
{
    Core& core = EnterFromThread({"a __simt_vf__ function", site});
    if (team.size > launch_bound) {
        Fail(rules::kThreads,
             Format("%d threads run a function whose launch bound is %ld", team.size, launch_bound));
    }
    team.function = site;
    core.call = kPlainAccess;
}

void SyncThreads(Call call)
{
    EnterFromThread(call).call = kPlainAccess;
    team.memory.EndTurn(team.function);
    team.barrier = call;
    team.waiting.push_back(team.running);
    swapcontext(&team.running->context, &team.home);
}

void NoteAtomic(const void* address, int bytes, Call call)
{
    Core& core = EnterFromThread(call);
    NoteAccess(uintptr_t(address), bytes, Access::kAtomic, true);
    core.call = kPlainAccess;
}

// What the compiler calls under the flags of instrumentation.py. These names are those of AddressSanitizer.
#define OPGEN_SIM_HOOKS(size, is_scalar)                                                                     \
    void __asan_load##size##_noabort(uintptr_t address)                                                      \
    {                                                                                                        \
        NoteAccess(address, size, Access::kRead, is_scalar);                                                 \
    }                                                                                                        \
    void __asan_store##size##_noabort(uintptr_t address)                                                     \
    {                                                                                                        \
        NoteAccess(address, size, Access::kWrite, is_scalar);                                                \
    }

extern "C" {

OPGEN_SIM_HOOKS(1, true)
OPGEN_SIM_HOOKS(2, true)
OPGEN_SIM_HOOKS(4, true)
OPGEN_SIM_HOOKS(8, true)
OPGEN_SIM_HOOKS(16, false)

void __asan_loadN_noabort(uintptr_t address, size_t bytes)
{
    NoteAccess(address, bytes, Access::kRead, false);
}
void __asan_storeN_noabort(uintptr_t address, size_t bytes)
{
    NoteAccess(address, bytes, Access::kWrite, false);
}

void* __asan_memmove(void* to, const void* from, size_t bytes)
{
    __asan_loadN_noabort(uintptr_t(from), bytes);
    __asan_storeN_noabort(uintptr_t(to), bytes);
    return __builtin_memmove(to, from, bytes);
}

void* __asan_memcpy(void* to, const void* from, size_t bytes) { return __asan_memmove(to, from, bytes); }

void* __asan_memset(void* to, int value, size_t bytes)
{
    __asan_storeN_noabort(uintptr_t(to), bytes);
    return __builtin_memset(to, value, bytes);
}

void __asan_init() {}
void __asan_handle_no_return() {}
void __asan_before_dynamic_init(const char*) {}
void __asan_after_dynamic_init() {}

}  // extern "C"

}  // namespace opgen_sim
