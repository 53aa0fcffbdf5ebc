// A run of blocks as eight planes, each of which has one lane of every block. Instructions cannot reach from
// one lane of a block to another, but they can from plane to plane.
#pragma once

#include "_common/kernel/row_strips.h"

namespace opgen::rows {

constexpr uint32_t kTransposedBlocks = 16;  // by one repeat

// Planes of this length start in different bank groups, so that a transposition meets no conflict.
__aicore__ inline uint32_t PlaneLength(uint32_t blocks)
{
    return (CeilDiv(blocks, kTransposedBlocks) | 1) * kTransposedBlocks;
}

// To the planes, or back. What the last repeat has beyond the run goes to `spare`, or comes from it.
template <bool kToPlanes, typename T>
__aicore__ inline void TransposeBlocks(const AscendC::LocalTensor<T>& run,
                                       const AscendC::LocalTensor<T>* planes,
                                       const AscendC::LocalTensor<T>& spare, uint32_t blocks)
{
    for (uint32_t first = 0, repeats = 0; first < blocks; first += repeats * kTransposedBlocks) {
        const uint32_t whole = Min((blocks - first) / kTransposedBlocks, kMaxRepeats);
        repeats = whole > 0 ? whole : 1;
        AscendC::LocalTensor<T> dst[kTransposedBlocks];
        AscendC::LocalTensor<T> src[kTransposedBlocks];
        for (uint32_t at = 0; at < kTransposedBlocks; ++at) {
            const uint32_t lane = at % kBlockLanes;
            const uint32_t side = at / kBlockLanes;
            const auto inRun =
                first + at < blocks ? run[(first + at) * kBlockLanes] : spare[at * kBlockLanes];
            const auto inPlane = planes[lane][first + side * kBlockLanes];
            src[at] = kToPlanes ? inRun : inPlane;
            dst[2 * lane + side] = kToPlanes ? inPlane : inRun;
        }
        // A lone repeat would start one stride on.
        const uint16_t runStride = repeats > 1 ? kTransposedBlocks : 0;
        const uint16_t planeStride = runStride / kBlockLanes;
        const AscendC::TransDataTo5HDParams params(false, false, static_cast<uint8_t>(repeats),
                                                   kToPlanes ? planeStride : runStride,
                                                   kToPlanes ? runStride : planeStride);
        AscendC::TransDataTo5HD(dst, src, params);
    }
}

}  // namespace opgen::rows
