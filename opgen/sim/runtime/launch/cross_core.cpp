// Barriers and signals between cores. Each also drains the core's own pipes, as the vendor's do.
#include <algorithm>

#include "../gm/access.h"
#include "launch.h"

namespace opgen_sim {
namespace {

Core& EnterDrained(Call call)
{
    Core& core = Issue(Pipe::kScalar, call);
    core.order.DrainAll();
    return core;
}

void Meet(Core& core, Barrier& barrier, int64_t cores, double latency)
{
    if (core.recorder) {
        core.recorder->Arrive(uintptr_t(&barrier), barrier.round, {cores, latency});
        core.recorder->AwaitMeeting(uintptr_t(&barrier), barrier.round);
    }
    core.clock.Release(barrier.gathering);
    if (++barrier.arrived == cores) {
        barrier.arrived = 0;
        barrier.passed = barrier.gathering;
        ++barrier.round;
    } else {
        WaitUntil([&barrier, round = barrier.round] { return barrier.round != round; });
    }
    core.clock.Acquire(barrier.passed);
}

// The workspace has a 32 B flag for each slot. Returns the flag's address.
uintptr_t CheckFlag(Core& core, const SyncWorkspace& workspace, int64_t slot)
{
    core.buffers.Check(workspace.ub, "UB workspace", kBlockBytes);
    GmRef place = workspace.gm;
    place.offset += slot * kBlockBytes;
    const GmRows flag = CheckGmRows(core, place, kBlockBytes, 1, 0, "keeps its flag in");
    const int64_t end = flag.rows.offset + 4;
    if (flag.allocation.FindUninitialised(flag.rows.offset, end) < end ||
        std::any_of(flag.Row(0), flag.Row(0) + 4, [](uint8_t byte) { return byte != 0; })) {
        Fail(rules::kSyncWorkspace,
             Format("flag %ld in the GM workspace of %s is not zero", slot, core.call.name),
             flag.allocation.Describe());
    }
    return uintptr_t(flag.Row(0));
}

void Signal(Core& core, uintptr_t flag)
{
    Signals& signals = core.launch->signals[flag];
    if (core.recorder) {
        core.recorder->Arrive(flag, signals.taken + signals.waiting.size(),
                              {1, timing::Chip().software_barrier});
    }
    core.clock.Release(signals.waiting.emplace_back());
}

void Await(Core& core, uintptr_t flag)
{
    Signals& signals = core.launch->signals[flag];
    WaitUntil([&] { return !signals.waiting.empty(); });
    if (core.recorder) {
        core.recorder->AwaitMeeting(flag, signals.taken);
    }
    core.clock.Acquire(signals.waiting.front());
    signals.waiting.pop_front();
    ++signals.taken;
}

// Block turns count in a workspace that the kernel itself clears, so there is no flag to check.
uintptr_t TurnFlag(const SyncWorkspace& workspace, int64_t block)
{
    return uintptr_t(workspace.gm.base) + workspace.gm.offset + block * kBlockBytes;
}

}  // namespace

void DeclareKernelKind(KernelKind kind, Call call)
{
    Enter(call).launch->request.kind = kind;
    if (kind == KernelKind::kWithCube) {
        Fail(rules::kUnsupported, "the kernel uses cube cores, and the simulator models vector cores");
    }
}

void HardwareSyncAll(bool vector_cores_only, Call call)
{
    Core& core = EnterDrained(call);
    const LaunchRequest& request = core.launch->request;
    if (request.kind == KernelKind::kVector) {
        Fail(rules::kSyncAll, "SyncAll would hang: a __vector__ kernel has no cross-core flags");
    }
    if (!vector_cores_only) {
        Fail(rules::kSyncAll, "SyncAll<false> would hang: it also waits for cube cores, and none runs");
    }
    if (request.blocks > CurrentSoc().vector_cores) {
        Fail(rules::kSyncAll, Format("SyncAll would hang: %ld blocks do not run at once on %d cores",
                                     request.blocks, CurrentSoc().vector_cores));
    }
    Meet(core, core.launch->barriers[0], request.blocks, timing::Chip().hardware_barrier);
}

void SoftwareSyncAll(const SyncWorkspace& workspace, int64_t cores, Call call)
{
    Core& core = EnterDrained(call);
    CheckRange("usedCores", cores, 0, core.launch->request.blocks);
    cores = cores != 0 ? cores : core.launch->request.blocks;
    core.buffers.Check(workspace.ub, "UB workspace", cores * kBlockBytes);
    const uintptr_t own_flag = CheckFlag(core, workspace, core.block);
    Meet(core, core.launch->barriers[own_flag - core.block * kBlockBytes], cores,
         timing::Chip().software_barrier);
}

void SignalCore(const SyncWorkspace& workspace, int64_t block, int64_t id, Call call)
{
    Core& core = EnterDrained(call);
    const uintptr_t flag = CheckFlag(core, workspace, id * core.launch->request.blocks + block);
    WaitUntil([&] { return core.launch->signals[flag].waiting.empty(); });  // a flag holds one signal
    Signal(core, flag);
}

void AwaitCore(const SyncWorkspace& workspace, int64_t block, int64_t id, Call call)
{
    Core& core = EnterDrained(call);
    Await(core, CheckFlag(core, workspace, id * core.launch->request.blocks + block));
}

void ResetBlockTurns(const SyncWorkspace& workspace, Call call)
{
    Core& core = EnterDrained(call);
    const int64_t bytes = core.launch->request.blocks * kBlockBytes;
    core.buffers.Check(workspace.ub, "UB workspace", bytes);
    CheckGmRows(core, workspace.gm, bytes, 1, 0, "keeps its flags in");
}

void AwaitPreviousBlock(const SyncWorkspace& workspace, Call call)
{
    Core& core = EnterDrained(call);
    if (core.block > 0) {
        Await(core, TurnFlag(workspace, core.block - 1));
    }
}

void ReleaseNextBlock(const SyncWorkspace& workspace, Call call)
{
    Core& core = EnterDrained(call);
    Signal(core, TurnFlag(workspace, core.block));
}

}  // namespace opgen_sim
