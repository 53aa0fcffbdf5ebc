// The instruction cache of one core.
//
// The chip's compiler inlines everything, so a piece of code is known by its whole chain of callers.
//
// Each piece of code, and each Ascend C call, stalls the scalar unit when a core first runs it in a launch.
// A loop that outgrows the instruction cache is fetched again on each trip. Code that does not run is free.
//
// On the 910b a fetch takes longer the more cores there are. In cann-bench the vendor's Ascend C kernels take
// 3 to 9 us for small tensors on up to 12 cores, and 10 to 20 us for a million elements on 48, where its
// `sigmoid` takes 5. The model puts that down to their code. The cost of a byte is fitted, but the bytes of a
// call are assumed, so a gain from shorter code is less certain than others.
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
