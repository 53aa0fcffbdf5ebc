// The scan of a tile by log(exp(a) + exp(b)).
#pragma once

#include "_common/kernel/subnormals.h"
#include "_common/kernel/tile_scans.h"

namespace opgen::rows {

// As max(a, b) + log1p(exp(-|a - b|)), a few repeats at a time.
class LogAddExp {
public:
    static constexpr uint32_t kRepeats = 16;
    static constexpr uint32_t kLanes = kRepeats * kRepeatLanes;

    // The scratch has three times kLanes.
    __aicore__ inline explicit LogAddExp(const Floats& scratch)
        : larger_(scratch), term_(scratch[kLanes]), total_(scratch[2 * kLanes])
    {
    }

    __aicore__ static inline float Identity() { return -kInfinity; }

    __aicore__ inline void operator()(const Floats& dst, const Floats& a, const Floats& b,
                                      const Shape& box) const
    {
        for (Strip strip(box); strip.Next();) {
            const uint8_t step = strip.Stride();
            const AscendC::BinaryRepeatParams in{1, 1, 1, kBlockLanes, step, step};
            const AscendC::BinaryRepeatParams out{1, 1, 1, step, kBlockLanes, kBlockLanes};
            for (uint32_t done = 0; done < strip.repeats; done += kRepeats) {
                const uint32_t at = strip.FirstLane() + done * step * kBlockLanes;
                const auto repeats = static_cast<uint8_t>(Min(kRepeats, strip.repeats - done));
                VectorBarrier();
                AscendC::Max(larger_, a[at], b[at], strip.mask, repeats, in);
                AscendC::Min(term_, a[at], b[at], strip.mask, repeats, in);
                FindExcess(repeats * kRepeatLanes);
                AscendC::Add(dst[at], larger_, term_, strip.mask, repeats, out);
            }
        }
    }

private:
    // Turns `term_` from the smaller operand into what the result has beyond the larger.
    __aicore__ inline void FindExcess(uint32_t count) const
    {
        constexpr float kLargest = 3.40282347e38f;
        VectorBarrier();
        AscendC::Mins(term_, term_, kLargest, count);  // two equal infinities must not cancel
        AscendC::Maxs(total_, larger_, -kLargest, count);
        VectorBarrier();
        AscendC::Sub(term_, term_, total_, count);
        VectorBarrier();
        opgen::Exp(term_, term_, count);
        VectorBarrier();
        AscendC::Adds(total_, term_, 1.0f, count);
        VectorBarrier();
        AscendC::Adds(total_, total_, -1.0f, count);
        VectorBarrier();
        AscendC::Sub(term_, term_, total_, count);  // what adding 1 rounds away
        VectorBarrier();
        AscendC::Adds(total_, total_, 1.0f, count);
        VectorBarrier();
        AscendC::Ln(total_, total_, count);
        VectorBarrier();
        AscendC::Add(term_, term_, total_, count);
        VectorBarrier();
    }

    const Floats larger_;
    const Floats term_;
    const Floats total_;
};

template <bool kReversed = false>
__aicore__ inline void ScanLogarithms(const Floats& dst, const Floats& src, const Floats& scratch,
                                      const Floats& terms, const Tile& tile)
{
    ScanBy<kReversed>(LogAddExp(terms), dst, src, scratch, tile);
}

}  // namespace opgen::rows
