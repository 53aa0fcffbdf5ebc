// Writes the trace of one block. A core has a recorder only while its launch is timed.
//
// What waits for what is read from the core's PipeOrder, so queues, flags and barriers need no step of their
// own.
#pragma once

#include <unordered_set>

#include "banks.h"
#include "code_meter.h"
#include "constants.h"
#include "register_meter.h"
#include "thread_meter.h"
#include "trace.h"

namespace opgen_sim {
struct Core;
}

namespace opgen_sim::timing {

class Recorder {
public:
    Recorder(LaunchTrace& launch, Core& core);

    // The C++ between calls.
    void Work(int operators, int divisions, int loops, const void* frame);

    // These record the core's current call.
    void Scalar(double cycles);
    void ScalarInGm(uintptr_t address, bool is_cached);
    void FlushDataCache();
    void Vector(const VectorWork& work);
    void Copy(const Transfer& transfer, int64_t ub_address, int64_t ub_bytes);

    // For a call that the vendor's library makes of several instructions: one that depends on all before it,
    // and a wait of the scalar unit for pipe V.
    void DependentVector(const VectorWork& work);
    void AwaitVector();
    void OrderVector() { needs_barrier_ = true; }

    void BeginFunction();
    void EndFunction(Site site);
    void EndThreads(Site site, const std::vector<Transfer>& transfers);

    // `place` and `round` name the meeting.
    void Arrive(uintptr_t place, uint64_t round, const Meeting& meeting);
    void AwaitMeeting(uintptr_t place, uint64_t round);

    void NoteBuffer(const UbRef& place, const char* kind);
    void NoteResult(int64_t address, int64_t bytes, int64_t source = -1);
    void Finish();

    RegisterMeter registers;
    ThreadMeter threads;

private:
    uint32_t Count(Pipe pipe, Call call, double cycles);
    uint32_t StepsUpTo(Pipe pipe, uint32_t tick) const;
    void Spend(Call call, double cycles);
    void Fetch(uint64_t part, double length);
    void FetchCall(Call call, double cycles);
    void FollowScalarWaits();
    void AwaitSteps(Pipe pipe, uint32_t steps);
    void Act(ScalarStep::Action action, Pipe pipe, uint32_t number);
    Step& Issue(Pipe pipe, Call call, uint32_t tick, double scalar_cycles);
    Step& IssueVector(Call call, uint32_t tick, VectorCycles cycles, double start_up);
    void Attach(Step& step, const Transfer& transfer);
    bool DependsOnRunning(const VectorWork& work) const;

    LaunchTrace& launch_;
    Core& core_;
    BlockTrace& block_;
    UbMap* const ub_map_;  // null unless this block's is wanted

    CodeMeter code_;
    double scalar_cycles_ = 0;  // since the last scalar step
    uint32_t scalar_label_ = 0;
    std::array<uint32_t, kPipes> awaited_ticks_{};
    std::array<uint32_t, kPipes> awaited_steps_{};
    std::array<std::vector<uint32_t>, kPipes> ticks_;  // of each step
    std::vector<Sweep> running_;                       // operands on pipe V since its last barrier
    bool needs_barrier_ = false;
    uint32_t function_tick_ = 0;
    std::unordered_set<uintptr_t> cached_lines_;
};

}  // namespace opgen_sim::timing
