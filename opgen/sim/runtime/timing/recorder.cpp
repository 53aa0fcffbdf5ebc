#include "recorder.h"

#include <algorithm>

#include "../core/core.h"
#include "../gm/allocations.h"

namespace opgen_sim::timing {
namespace {

constexpr Pipe kIssuedPipes[] = {Pipe::kVector, Pipe::kMte2, Pipe::kMte3};
constexpr int kVector = int(Pipe::kVector);
constexpr size_t kOperandsKept = 128;
constexpr int64_t kStepsKept = 1 << 25;  // bounds the memory that an endless loop takes

}  // namespace

Recorder::Recorder(LaunchTrace& launch, Core& core)
    : launch_(launch),
      core_(core),
      block_(launch.blocks[core.block]),
      ub_map_(launch.has_details && core.block == 0 ? &launch.ub_map : nullptr),
      code_(core.block, int64_t(launch.blocks.size()))
{
}

uint32_t Recorder::Count(Pipe pipe, Call call, double cycles)
{
    if (!launch_.has_details) {
        return 0;
    }
    const auto [entry, is_new] = launch_.labels.try_emplace({call.site.line, pipe, call.name, call.site.file},
                                                            uint32_t(launch_.tallies.size()));
    if (is_new) {
        launch_.tallies.push_back({call, pipe});
    }
    Tally& tally = launch_.tallies[entry->second];
    ++tally.calls;
    tally.cycles += cycles;
    return entry->second;
}

uint32_t Recorder::StepsUpTo(Pipe pipe, uint32_t tick) const
{
    const std::vector<uint32_t>& ticks = ticks_[int(pipe)];
    return uint32_t(std::upper_bound(ticks.begin(), ticks.end(), tick) - ticks.begin());
}

void Recorder::Act(ScalarStep::Action action, Pipe pipe, uint32_t number)
{
    block_.scalar.push_back({float(scalar_cycles_), scalar_label_, number, action, pipe});
    scalar_cycles_ = 0;
}

void Recorder::AwaitSteps(Pipe pipe, uint32_t steps)
{
    if (steps > awaited_steps_[int(pipe)]) {
        awaited_steps_[int(pipe)] = steps;
        Act(ScalarStep::kAwaitPipe, pipe, steps);
    }
}

void Recorder::FollowScalarWaits()
{
    for (const Pipe pipe : kIssuedPipes) {
        if (const uint32_t tick = core_.order.Awaited(Pipe::kScalar, pipe);
            tick != awaited_ticks_[int(pipe)]) {
            awaited_ticks_[int(pipe)] = tick;
            AwaitSteps(pipe, StepsUpTo(pipe, tick));
        }
    }
}

void Recorder::Spend(Call call, double cycles)
{
    scalar_label_ = Count(Pipe::kScalar, call, cycles);
    scalar_cycles_ += cycles;
}

void Recorder::Fetch(uint64_t part, double length)
{
    if (const double cycles = code_.Fetch(part, length * Chip().code_bytes); cycles > 0) {
        Spend({"instruction fetch", {}}, cycles);
    }
}

void Recorder::FetchCall(Call call, double cycles)
{
    Fetch(uint64_t(call.site.line) << 32 | uint32_t(cycles), cycles);
}

void Recorder::Work(int operators, int divisions, int loops, const void* frame)
{
    if (core_.thread >= 0) {
        return threads.Compute(operators + divisions * Chip().scalar_division);
    }
    if (core_.function.depth > 0) {
        return registers.EnterLoops(loops);
    }
    FollowScalarWaits();
    code_.EnterPiece(frame);
    Fetch(0, operators);
    Spend({"scalar code", {}}, operators * Chip().scalar_operator + divisions * Chip().scalar_division);
}

void Recorder::Scalar(double cycles)
{
    FollowScalarWaits();
    FetchCall(core_.call, cycles);
    Spend(core_.call, cycles);
}

void Recorder::ScalarInGm(uintptr_t address, bool is_cached)
{
    if (int64_t(cached_lines_.size()) * kCacheLineBytes > Chip().data_cache_bytes) {
        cached_lines_.clear();
    }
    const bool hits = is_cached && !cached_lines_.insert(address / kCacheLineBytes).second;
    FollowScalarWaits();
    FetchCall(core_.call, Chip().scalar_access);
    Spend(core_.call, Chip().scalar_access + (hits ? 0 : Chip().load_latency));
}

void Recorder::FlushDataCache()
{
    cached_lines_.clear();
    FollowScalarWaits();
    Spend(core_.call, Chip().store_latency);
}

Step& Recorder::Issue(Pipe pipe, Call call, uint32_t tick, double scalar_cycles)
{
    if (++launch_.steps > kStepsKept) {
        std::for_each(launch_.blocks.begin(), launch_.blocks.end(), [](BlockTrace& block) { block = {}; });
        ticks_ = {};
        launch_.steps = 0;
        launch_.is_too_long = true;
    }
    FollowScalarWaits();
    FetchCall(call, scalar_cycles);
    Step step{};
    step.label = scalar_label_ = Count(pipe, call, 0);
    step.first_transfer = uint32_t(block_.transfers.size());
    for (const Pipe other : kIssuedPipes) {
        step.after[int(other)] = StepsUpTo(other, core_.order.Awaited(pipe, other));
    }
    scalar_cycles_ += scalar_cycles;
    Act(ScalarStep::kIssue, pipe, 0);
    ticks_[int(pipe)].push_back(tick);
    return block_.steps[int(pipe)].emplace_back(step);
}

Step& Recorder::IssueVector(Call call, uint32_t tick, VectorCycles cycles, double start_up)
{
    const uint32_t earlier = uint32_t(ticks_[kVector].size());
    Step& step = Issue(Pipe::kVector, call, tick, Chip().issue_vector);
    step.cycles = float(cycles.least + cycles.conflicts + cycles.stalls);
    step.start_up = float(start_up);
    if (needs_barrier_ || step.after[kVector] == earlier) {
        step.after[kVector] = earlier;
        running_.clear();
    }
    needs_barrier_ = false;
    launch_.least_vector_cycles += cycles.least;
    launch_.conflict_cycles += cycles.conflicts;
    launch_.tallies[step.label].conflict_cycles += cycles.conflicts;
    return step;
}

bool Recorder::DependsOnRunning(const VectorWork& work) const
{
    return std::any_of(work.sweeps.begin(), work.sweeps.begin() + work.count, [&](const Sweep& own) {
        return std::any_of(running_.rbegin(), running_.rend(), [&](const Sweep& other) {
            return (own.writes || other.writes) && own.address < other.address + other.bytes &&
                   other.address < own.address + own.bytes;
        });
    });
}

// The compiler puts a barrier between two instructions that share bytes, one of them writing.
void Recorder::Vector(const VectorWork& work)
{
    if (work.repeats == 0) {
        return Scalar(Chip().issue_vector);
    }
    needs_barrier_ = needs_barrier_ || DependsOnRunning(work);
    IssueVector(core_.call, core_.order.tick(), CyclesOf(work),
                work.reduces ? Chip().reduction_start : Chip().vector_start);
    if (running_.size() >= kOperandsKept) {
        running_.erase(running_.begin(), running_.begin() + kOperandsKept / 2);
    }
    int64_t source = -1;
    for (int i = work.count - 1; i >= 0; --i) {
        source = work.sweeps[i].writes ? source : work.sweeps[i].address;
    }
    for (int i = 0; i < work.count; ++i) {
        const Sweep& sweep = running_.emplace_back(work.sweeps[i]);
        if (sweep.writes && sweep.address >= 0) {
            NoteResult(sweep.address, sweep.bytes, source);
        }
    }
}

void Recorder::DependentVector(const VectorWork& work)
{
    OrderVector();
    Vector(work);
}

void Recorder::AwaitVector() { AwaitSteps(Pipe::kVector, uint32_t(ticks_[kVector].size())); }

void Recorder::Attach(Step& step, const Transfer& transfer)
{
    block_.transfers.push_back(transfer);
    ++step.transfers;
    launch_.tallies[step.label].bytes += transfer.rows.count * transfer.rows.bytes;
}

void Recorder::Copy(const Transfer& transfer, int64_t ub_address, int64_t ub_bytes)
{
    if (ub_map_ != nullptr && ub_bytes > 0) {
        ub_map_->copies.Add({core_.order.pipe(), ub_address, ub_bytes, transfer.tensor,
                             transfer.tensor->data + transfer.rows.offset,
                             transfer.rows.count * transfer.rows.bytes, transfer.bypasses_l2});
    }
    Attach(Issue(core_.order.pipe(), core_.call, core_.order.tick(), Chip().issue_copy), transfer);
}

void Recorder::BeginFunction()
{
    function_tick_ = core_.order.Issued(Pipe::kVector) + 1;
    registers = {};
}

void Recorder::EndFunction(Site site)
{
    OrderVector();
    IssueVector({"vector function", site}, function_tick_, registers.Finish(), Chip().vector_start);
    OrderVector();
}

void Recorder::EndThreads(Site site, const std::vector<Transfer>& transfers)
{
    OrderVector();
    Step& step =
        IssueVector({"SIMT function", site}, core_.order.tick(), {threads.Cycles()}, Chip().threads_start);
    step.waiting = float(threads.WaitingCycles());
    for (const Transfer& transfer : transfers) {
        Attach(step, transfer);
    }
    threads = {};
    OrderVector();
}

void Recorder::Arrive(uintptr_t place, uint64_t round, const Meeting& meeting)
{
    const auto [entry, is_new] =
        launch_.meeting_numbers.try_emplace({place, round}, uint32_t(launch_.meetings.size()));
    if (is_new) {
        launch_.meetings.push_back(meeting);
    }
    Scalar(Chip().flag);
    Act(ScalarStep::kArrive, Pipe::kScalar, entry->second);
}

void Recorder::AwaitMeeting(uintptr_t place, uint64_t round)
{
    FollowScalarWaits();
    Act(ScalarStep::kAwaitMeeting, Pipe::kScalar, launch_.meeting_numbers.at({place, round}));
}

void Recorder::NoteBuffer(const UbRef& place, const char* kind)
{
    if (ub_map_ != nullptr) {
        ub_map_->buffers.Add(
            {place.address, place.end - place.address, place.position, kind, core_.call.site});
    }
}

void Recorder::NoteResult(int64_t address, int64_t bytes, int64_t source)
{
    if (ub_map_ != nullptr) {
        ub_map_->results.Add({address, bytes, source, core_.call});
    }
}

void Recorder::Finish()
{
    Act(ScalarStep::kNothing, Pipe::kScalar, 0);
    block_.gm_read_bytes = core_.cost.gm_read_bytes;
    block_.gm_write_bytes = core_.cost.gm_write_bytes;
}

}  // namespace opgen_sim::timing
