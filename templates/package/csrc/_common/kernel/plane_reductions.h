// Reducing lines of planes. Every plane of a line gets its result, so what follows needs no broadcast.
#pragma once

#include "_common/kernel/row_strips.h"
#include "_common/tiling/plane_layout.h"

namespace opgen::planes {

// So many runs of `length` lanes. Each starts a pitch after the one before.
struct Runs {
    uint32_t count;
    uint32_t length;
    uint32_t dstPitch;
    uint32_t srcPitch;
};

template <rows::Operation kOperation>
__aicore__ inline void CombineRuns(const Floats& dst, const Floats& a, const Floats& b, const Runs& runs)
{
    using rows::kBlockLanes, rows::kRepeatLanes;
    if (runs.count * kRepeatLanes < runs.length || runs.dstPitch > UINT8_MAX * kBlockLanes ||
        runs.count > rows::kMaxRepeats) {
        for (uint32_t run = 0; run < runs.count; ++run) {
            const uint32_t from = run * runs.srcPitch;
            rows::Combine<kOperation>(dst[run * runs.dstPitch], a[from], b[from],
                                      static_cast<int32_t>(runs.length));
        }
        return;
    }
    const auto to = static_cast<uint8_t>(runs.dstPitch / kBlockLanes);
    const auto from = static_cast<uint8_t>(runs.srcPitch / kBlockLanes);
    for (uint32_t at = 0; at < runs.length; at += kRepeatLanes) {
        rows::Combine<kOperation>(dst[at], a[at], b[at], uint64_t{Min(kRepeatLanes, runs.length - at)},
                                  static_cast<uint8_t>(runs.count),
                                  AscendC::BinaryRepeatParams{1, 1, 1, to, from, from});
    }
}

// By halves. The maximum of x and x is x, so that copies.
template <rows::Operation kOperation>
__aicore__ inline void Reduce(const Floats& dst, const Floats& src, const Lines& lines, uint32_t lanes)
{
    const uint32_t step = lines.inner * lanes;
    const uint32_t pitch = lines.length * step;
    Floats terms = src;
    if (lines.length == 1) {
        AscendC::Max(dst, src, src, lines.outer * pitch);
    }
    for (uint32_t left = lines.length; left > 1; left /= 2, terms = dst) {
        const uint32_t halfLanes = left / 2 * step;
        CombineRuns<kOperation>(dst, terms, terms[halfLanes], {lines.outer, halfLanes, pitch, pitch});
        VectorBarrier();
        if (left % 2 != 0) {
            CombineRuns<kOperation>(dst, dst, terms[2 * halfLanes], {lines.outer, step, pitch, pitch});
            VectorBarrier();
        }
    }
    if (lines.outer < lines.length) {
        for (uint32_t at = 0; at < lines.outer * pitch; at += pitch) {
            CombineRuns<rows::kMax>(dst[at + step], dst[at], dst[at], {lines.length - 1u, step, step, 0});
        }
    } else {
        for (uint32_t at = step; at < pitch; at += step) {
            CombineRuns<rows::kMax>(dst[at], dst, dst, {lines.outer, step, pitch, pitch});
        }
    }
    VectorBarrier();
}

}  // namespace opgen::planes
