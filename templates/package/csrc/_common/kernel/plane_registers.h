// Reducing short lines of planes in registers. Only the device pass may include this.
#pragma once

#include "_common/kernel/loop_calls.h"
#include "_common/kernel/plane_reductions.h"

namespace opgen::planes {

template <rows::Operation kOperation>
__simd_vf__ inline void ReduceLines(__ubuf__ float* dst, __ubuf__ float* src, uint16_t outer, uint16_t length,
                                    uint16_t others, uint32_t step, uint16_t repeats)
{
    FloatReg total, term;
    Reg::MaskReg mask;
    for (uint16_t i = 0; i < repeats; ++i) {
        uint32_t left = step - i * kVectorLanes;
        mask = Reg::UpdateMask<float>(left);
        for (uint16_t line = 0; line < outer; ++line) {
            const uint32_t first = line * length * step + i * kVectorLanes;
            Reg::LoadAlign(total, src + first);
            for (uint16_t at = 0; at < others; ++at) {
                Reg::LoadAlign(term, src + first + (at + 1) * step);
                if constexpr (kOperation == rows::kAdd) {
                    Reg::Add(total, total, term, mask);
                } else if constexpr (kOperation == rows::kMax) {
                    Reg::Max(total, total, term, mask);
                } else {
                    Reg::Min(total, total, term, mask);
                }
            }
            for (uint16_t at = 0; at < length; ++at) {
                Reg::StoreAlign(dst + first + at * step, total, mask);
            }
        }
    }
}

template <rows::Operation kOperation>
__aicore__ inline void ReduceInRegisters(const Floats& dst, const Floats& src, const Lines& lines,
                                         uint32_t lanes)
{
    constexpr uint16_t kLongestInOrder = 16;  // a longer sum is a tree, for its accuracy
    if (lines.length > kLongestInOrder) {
        Reduce<kOperation>(dst, src, lines, lanes);
        return;
    }
    const uint32_t step = lines.inner * lanes;
    asc_vf_call<ReduceLines<kOperation>>(Address(dst), Address(src), lines.outer, lines.length,
                                         static_cast<uint16_t>(lines.length - 1), step, Repeats(step));
}

}  // namespace opgen::planes
