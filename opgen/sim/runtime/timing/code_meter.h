// The instruction cache of one core.
//
// The chip's compiler inlines everything, so a piece of code is known by its whole chain of callers.
#pragma once

#include <cstdint>
#include <unordered_map>

namespace opgen_sim::timing {

class CodeMeter {
public:
    CodeMeter(int64_t block, int64_t blocks);

    // `frame` is that of a function which the piece has called.
    void EnterPiece(const void* frame);

    // The cycles lost in fetching one part of the current piece.
    double Fetch(uint64_t part, double bytes);

private:
    const bool is_warm_;  // an earlier block of the launch has run on this core
    const double cycles_per_byte_;
    uintptr_t outermost_frame_ = 0;
    uint64_t piece_ = 0;
    double fetched_bytes_ = 0;
    std::unordered_map<uint64_t, double> fetched_at_;  // `fetched_bytes_` when each part last came in
};

}  // namespace opgen_sim::timing
