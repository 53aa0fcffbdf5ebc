// A core's pipes run ahead as far as they can on their own. Only what cores share, which is memory and the
// next block, goes through a queue in the order of time.
#include "replay.h"

#include <algorithm>
#include <deque>
#include <queue>

#include "constants.h"

namespace opgen_sim::timing {
namespace {

constexpr int kEventsKept = 2000;  // for each pipe
constexpr int kScalar = int(Pipe::kScalar);

// For each step of the block that has got so far: when it was issued, started, and ended.
struct PipeState {
    std::vector<double> issued, started, ended;
    double free = 0;
    bool awaits_memory = false;
    std::deque<Service> ahead;  // the last copies, for which the pipe has not had to wait
    double cycles_ahead = 0;

    double LastEnd() const { return ended.empty() ? 0 : ended.back(); }
};

struct CoreState {
    const BlockTrace* block = nullptr;  // null between blocks
    size_t scalar_steps = 0;
    bool has_worked = false;  // the cycles of the next scalar step are spent
    double scalar_time = 0;
    std::array<PipeState, kPipes> pipes;
    std::array<int, kPipes> events{};
};

struct Gathering {
    int64_t arrivals = 0;
    double last = 0;
    std::vector<int> waiting;
};

// On the scalar pipe it asks for the next block.
struct Request {
    double time;
    int core;
    int pipe;

    bool operator<(const Request& other) const
    {
        return std::tie(other.time, other.core, other.pipe) < std::tie(time, core, pipe);
    }
};

double HandedOutAt(int64_t block)
{
    const int64_t quick = std::min<int64_t>(block, Chip().quick_blocks - 1);
    return Chip().dispatch + quick * Chip().next_quick_block + (block - quick) * Chip().next_block;
}

class Replayer {
public:
    Replayer(LaunchTrace& trace, int cores, double block_start, L2Contents& l2)
        : trace_(trace),
          block_start_(block_start),
          cores_(cores),
          gatherings_(trace.meetings.size()),
          memory_(cores, l2)
    {
        times_.cores.resize(cores);
    }

    LaunchTimes Run()
    {
        for (int core = 0; core < int(cores_.size()); ++core) {
            CoreTimes& times = times_.cores[core];
            times.start = times.launching = HandedOutAt(core);
            StartBlock(core, times.start);
            runnable_.push_back(core);
        }
        for (AdvanceRunnable(); !requests_.empty(); AdvanceRunnable()) {
            const Request request = requests_.top();
            requests_.pop();
            request.pipe == kScalar ? StartBlock(request.core, request.time) : ServeMemory(request);
            runnable_.push_back(request.core);
        }
        times_.traffic = memory_.traffic();
        times_.least_memory = memory_.LeastCycles();
        return std::move(times_);
    }

private:
    void StartBlock(int core, double time)
    {
        if (next_block_ == trace_.blocks.size()) {
            return;
        }
        CoreState& state = cores_[core];
        const double delay = std::max(0.0, HandedOutAt(next_block_) - time) + block_start_;
        state = {&trace_.blocks[next_block_++], 0, false, time + delay, {}, state.events};
        CoreTimes& times = times_.cores[core];
        ++times.blocks;
        times.launching += delay;
        times.gm_read_bytes += state.block->gm_read_bytes;
        times.gm_write_bytes += state.block->gm_write_bytes;
    }

    void AdvanceRunnable()
    {
        while (!runnable_.empty()) {
            const int core = runnable_.back();
            runnable_.pop_back();
            if (cores_[core].block != nullptr) {
                Advance(core);
            }
        }
    }

    void Advance(int core)
    {
        for (bool moved = true; moved;) {
            moved = false;
            for (int pipe = 0; pipe < kPipes; ++pipe) {
                while (pipe == kScalar ? RunScalarStep(core) : StartStep(core, pipe)) {
                    moved = true;
                }
            }
        }
        EndBlockIfDone(core);
    }

    void EndBlockIfDone(int core)
    {
        CoreState& state = cores_[core];
        double end = state.scalar_time;
        for (const PipeState& pipe : state.pipes) {
            if (pipe.ended.size() < pipe.issued.size()) {
                return;
            }
            end = std::max(end, pipe.LastEnd());
        }
        if (state.scalar_steps == state.block->scalar.size()) {
            state.block = nullptr;
            times_.cores[core].end = end;
            times_.end = std::max(times_.end, end);
            requests_.push({end, core, kScalar});
        }
    }

    bool RunScalarStep(int core)
    {
        CoreState& state = cores_[core];
        if (state.scalar_steps == state.block->scalar.size()) {
            return false;
        }
        const ScalarStep& step = state.block->scalar[state.scalar_steps];
        if (!state.has_worked) {
            NoteBusy(core, kScalar, step.label, state.scalar_time, state.scalar_time + step.cycles);
            state.scalar_time += step.cycles;
        }
        const bool has_acted = Act(core, step);
        state.has_worked = !has_acted;
        state.scalar_steps += has_acted;
        return has_acted;
    }

    // Returns false if the scalar unit has to wait for something whose time is not known yet.
    bool Act(int core, const ScalarStep& step)
    {
        double& now = cores_[core].scalar_time;
        PipeState& pipe = cores_[core].pipes[int(step.pipe)];
        const auto await = [&](const std::vector<double>& times, int64_t count) {
            const bool is_known = count <= int64_t(times.size());
            now = is_known && count > 0 ? std::max(now, times[count - 1]) : now;
            return is_known;
        };
        switch (step.action) {
            case ScalarStep::kIssue:
                if (!await(pipe.started, int64_t(pipe.issued.size()) + 1 - Chip().queue_depth)) {
                    return false;
                }
                pipe.issued.push_back(now);
                return true;
            case ScalarStep::kAwaitPipe:
                return await(pipe.ended, step.number);
            case ScalarStep::kArrive:
                Arrive(step.number, now);
                return true;
            case ScalarStep::kAwaitMeeting:
                return AwaitMeeting(core, step.number);
            default:
                return true;
        }
    }

    void Arrive(uint32_t meeting, double now)
    {
        Gathering& gathering = gatherings_[meeting];
        gathering.last = std::max(gathering.last, now);
        if (++gathering.arrivals == trace_.meetings[meeting].arrivals) {
            runnable_.insert(runnable_.end(), gathering.waiting.begin(), gathering.waiting.end());
        }
    }

    bool AwaitMeeting(int core, uint32_t number)
    {
        Gathering& gathering = gatherings_[number];
        const Meeting& meeting = trace_.meetings[number];
        if (gathering.arrivals < meeting.arrivals) {
            gathering.waiting.push_back(core);
            return false;
        }
        cores_[core].scalar_time = std::max(cores_[core].scalar_time, gathering.last + meeting.latency);
        return true;
    }

    bool StartStep(int core, int index)
    {
        CoreState& state = cores_[core];
        PipeState& pipe = state.pipes[index];
        const size_t number = pipe.started.size();
        if (pipe.awaits_memory || number == pipe.issued.size()) {
            return false;
        }
        const Step& step = state.block->steps[index][number];
        double start = std::max(pipe.issued[number], pipe.free);
        for (int other = 0; other < kPipes; ++other) {
            const std::vector<double>& ended = state.pipes[other].ended;
            if (step.after[other] > ended.size()) {
                return false;
            }
            start = step.after[other] > 0 ? std::max(start, ended[step.after[other] - 1]) : start;
        }
        pipe.started.push_back(start);
        if (step.transfers == 0) {
            EndStep(core, index, start + step.cycles, start + step.cycles + step.start_up);
        } else {
            pipe.awaits_memory = true;
            requests_.push({start, core, index});
        }
        return true;
    }

    void ServeMemory(const Request& request)
    {
        CoreState& state = cores_[request.core];
        PipeState& pipe = state.pipes[request.pipe];
        const Step& step = state.block->steps[request.pipe][pipe.ended.size()];
        const Service service = memory_.Serve(request.time, request.core, Pipe(request.pipe),
                                              &state.block->transfers[step.first_transfer], step.transfers);
        pipe.awaits_memory = false;
        Pipe(request.pipe) == Pipe::kVector ? EndThreads(request, step, service) : EndCopy(request, service);
    }

    void EndThreads(const Request& request, const Step& step, const Service& service)
    {
        const double served = std::max(request.time + step.waiting, service.end + Chip().load_latency);
        const double computed = request.time + step.cycles;
        if (served > computed) {
            times_.cores[request.core].threads_in_memory += served - request.time;
        }
        const double free = std::max(served, computed);
        EndStep(request.core, request.pipe, free, free + step.start_up);
    }

    // A pipe runs ahead of memory by as many copies as fill the latency of a load.
    void EndCopy(const Request& request, const Service& service)
    {
        PipeState& pipe = cores_[request.core].pipes[request.pipe];
        const double held = std::max(service.own_cycles, Chip().least_copy);
        double free = request.time + held;
        pipe.ahead.push_back({held, service.end});
        for (pipe.cycles_ahead += held; pipe.cycles_ahead > Chip().load_latency; pipe.ahead.pop_front()) {
            free = std::max(free, pipe.ahead.front().end);
            pipe.cycles_ahead -= pipe.ahead.front().own_cycles;
        }
        const double latency = Pipe(request.pipe) == Pipe::kMte3 ? Chip().store_latency : Chip().load_latency;
        EndStep(request.core, request.pipe, free, std::max(free, service.end + latency));
    }

    // The pipe takes its next step at `free`, while this one's result is still on its way.
    void EndStep(int core, int index, double free, double arrival)
    {
        PipeState& pipe = cores_[core].pipes[index];
        const Step& step = cores_[core].block->steps[index][pipe.ended.size()];
        const double from = std::max(pipe.started.back(), pipe.LastEnd());
        const double end = std::max(arrival, from);
        NoteBusy(core, index, step.label, from, end);
        trace_.tallies[step.label].cycles += end - from;
        pipe.free = free;
        pipe.ended.push_back(end);
    }

    void NoteBusy(int core, int pipe, uint32_t label, double start, double end)
    {
        times_.cores[core].busy[pipe] += end - start;
        if (!trace_.has_details || end == start || (core != 0 && core != int(cores_.size()) - 1)) {
            return;
        }
        if (int& events = cores_[core].events[pipe]; events < kEventsKept) {
            ++events;
            times_.timeline.push_back({core, Pipe(pipe), label, start, end});
        } else {
            times_.is_timeline_truncated = true;
        }
    }

    LaunchTrace& trace_;
    const double block_start_;
    std::vector<CoreState> cores_;
    std::vector<Gathering> gatherings_;
    MemorySystem memory_;
    std::priority_queue<Request> requests_;
    std::vector<int> runnable_;
    size_t next_block_ = 0;
    LaunchTimes times_;
};

}  // namespace

LaunchTimes Replay(LaunchTrace& trace, int64_t argument_bytes, L2Contents& l2)
{
    // The arguments lie in GM, and come through the scalar cache a line at a time. A block's start has one.
    const int64_t further_lines = std::max<int64_t>(0, DivideUp(argument_bytes, kCacheLineBytes) - 1);
    const int cores = int(std::min<int64_t>(trace.blocks.size(), CurrentSoc().vector_cores));
    return Replayer(trace, cores, Chip().block_start + further_lines * Chip().argument_line, l2).Run();
}

}  // namespace opgen_sim::timing
