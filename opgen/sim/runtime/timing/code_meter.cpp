#include "code_meter.h"

#include <algorithm>

#include "../core/core.h"
#include "opgen_sim/calls/work.h"

namespace opgen_sim {

void CountWork(int operators, int divisions, int loops)
{
    if (Core* core = running_core; core != nullptr && core->recorder) {
        // Recording allocates. An overflow inside malloc would leave its lock held, and the report would hang.
        constexpr uintptr_t kStackForRecording = 64 * 1024;
        if (uintptr_t(__builtin_frame_address(0)) - uintptr_t(core->stack_limit) < kStackForRecording) {
            FailAt({}, rules::kStackOverflow, "the kernel's local variables overflow its stack");
        }
        core->recorder->Work(operators, divisions, loops, __builtin_frame_address(0));
        asm volatile("");  // a tail call would give up that frame
    }
}

namespace timing {
namespace {

// As x86-64 and AArch64 both lay it out.
struct Frame {
    const Frame* caller;
    uintptr_t return_address;
};

uint64_t Mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 32;
}

}  // namespace

// All cores ask for the same lines at about the same time, and are served in turn.
CodeMeter::CodeMeter(int64_t block, int64_t blocks)
    : is_warm_(block >= CurrentSoc().vector_cores),
      cycles_per_byte_(Chip().first_fetch +
                       (std::min<int64_t>(blocks, CurrentSoc().vector_cores) - 1) * Chip().shared_fetch)
{
}

void CodeMeter::EnterPiece(const void* innermost)
{
    const Frame* frame = static_cast<const Frame*>(innermost);
    outermost_frame_ = std::max(outermost_frame_, uintptr_t(frame->caller));
    piece_ = Mix(0, frame->return_address);
    while (frame->caller > frame && uintptr_t(frame->caller) < outermost_frame_) {
        frame = frame->caller;
        piece_ = Mix(piece_, frame->return_address);
    }
}

// The cache drops its oldest code when it is full.
double CodeMeter::Fetch(uint64_t part, double bytes)
{
    const auto [entry, is_new] = fetched_at_.try_emplace(Mix(piece_, part), fetched_bytes_);
    if (!is_new && fetched_bytes_ - entry->second <= Chip().instruction_cache_bytes) {
        return 0;
    }
    entry->second = fetched_bytes_;
    fetched_bytes_ += bytes;
    return bytes * cycles_per_byte_ * (!is_new ? Chip().later_fetch : is_warm_ ? 0 : 1);
}

}  // namespace timing
}  // namespace opgen_sim
