// One vector core while it runs one block of a launch.
#pragma once

#include <array>
#include <csignal>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "../launch/core_clock.h"
#include "../registers/function.h"
#include "../report/report.h"
#include "../timing/recorder.h"
#include "buffers.h"
#include "opgen_sim/calls/system.h"
#include "opgen_sim/calls/transfer.h"
#include "pipe_order.h"
#include "unified_buffer.h"

namespace opgen_sim {

struct Launch;

struct Registers {
    bool counter_mode = false;
    uint64_t mask[2] = {UINT64_MAX, UINT64_MAX};  // low word first
    uint8_t compare[16] = {};
    uint8_t compare_poison[16] = {0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF,
                                  0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF};
    std::optional<uint64_t> sum;
    std::optional<std::array<int64_t, 4>> merged;  // from each queue, by a MrgSort that stopped
    std::optional<uint64_t> pad_value;
    std::optional<float> dequant_scale;
    AtomicOp atomic = AtomicOp::kNone;
    DType atomic_type = DType::kOther;
    bool saturates = false;
    bool asked_to_overflow = false;  // by the kernel itself, and not merely by default
    bool casts_wrap = false;
    bool cast_traits_decide = false;
    std::optional<int64_t> squeezed_bytes;  // AR
    std::optional<int> picked_bytes;        // by a Squeeze, and not yet stored
};

struct Cost {
    int64_t gm_read_bytes = 0;
    int64_t gm_write_bytes = 0;
    int64_t vector_cycles = 0;
};

struct Core {
    Launch* launch;
    int64_t block;
    bool auto_syncs;
    bool trusts_filler;
    int thread;  // of SIMT, or -1
    std::vector<void*> thread_callers;  // the stack from which those threads were started
    Call call;   // the one being carried out
    Registers registers;
    Cost cost;
    CoreClock clock;
    std::vector<uintptr_t> dirty_lines;  // of the scalar data cache
    int64_t polls;                       // how often it went past that cache, as it must to see a flag
    volatile std::sig_atomic_t seconds;  // of processor time
    const char* stack_limit;             // the lowest address of its stack
    Buffers buffers;
    PipeOrder order;
    UnifiedBuffer ub;
    VectorFunction function;
    std::unique_ptr<timing::Recorder> recorder;  // null unless the launch is timed

    void StartBlock(Launch& owner, int64_t index);
};

// Null outside a kernel.
extern thread_local Core* running_core;
inline Core& CurrentCore() { return *running_core; }

// Every call from a kernel starts with one of these. Those that occupy a pipe start with Issue.
Core& Enter(Call call);
Core& Issue(Pipe pipe, Call call);

// For a call that only the scalar unit carries out. `cycles` names its entry in the table.
inline Core& EnterScalar(Call call, double timing::Constants::* cycles)
{
    Core& core = Enter(call);
    if (core.recorder) {
        core.recorder->Scalar(timing::Chip().*cycles);
    }
    return core;
}

// Stop the launch with a report about the current call, or about an earlier line.
[[noreturn]] void Fail(const Rule& rule, std::string what, std::string buffer = {});
[[noreturn]] void FailAt(Site site, const Rule& rule, std::string what, std::string buffer = {});
[[noreturn]] void FailUnordered(Core& core, const char* verb, Pipe other, const char* other_verb,
                                Site other_site, std::string buffer);

void CheckRange(const char* parameter, int64_t value, int64_t low, int64_t high);

// For bytes that leave the vector unit, where an undefined value starts to matter.
void CheckDefined(Core& core, const UbRef& tensor, int64_t address, int64_t bytes, const char* verb);

}  // namespace opgen_sim
