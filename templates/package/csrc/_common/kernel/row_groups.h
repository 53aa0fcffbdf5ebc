// Combining each group of a tile's rows with its own row of a table.
#pragma once

#include "_common/kernel/row_strips.h"

namespace opgen::rows {

// The table's rows lie one after another.
template <Operation kOperation, bool kTileFirst = true>
__aicore__ inline void ApplyToGroups(const Floats& dst, const Floats& full, const Floats& picked,
                                     uint32_t groupRows, const Shape& box)
{
    const uint32_t group = groupRows * box.pitch;
    if (groupRows == 1 || box.pitch > kLongRow) {
        const uint32_t length = groupRows == 1 ? box.Count() : box.pitch;
        for (uint32_t own = 0, at = 0; at < box.Count(); own += length) {
            for (uint32_t row = 0; row < groupRows; ++row, at += length) {
                Combine<kOperation>(dst[at], kTileFirst ? full[at] : picked[own],
                                    kTileFirst ? picked[own] : full[at], static_cast<int32_t>(length));
            }
        }
        return;
    }
    // An instruction takes one slab of a group's rows, or else of the same row in every group.
    const bool isAcross = groupRows * groupRows < box.rows && group / kBlockLanes <= UINT8_MAX;
    const uint32_t repeats = isAcross ? box.rows / groupRows : groupRows;
    const uint32_t step = isAcross ? group : box.pitch;
    const uint32_t ownStep = isAcross ? box.pitch : 0;
    const auto stride = static_cast<uint8_t>(step / kBlockLanes);
    const auto ownStride = static_cast<uint8_t>(ownStep / kBlockLanes);
    const AscendC::BinaryRepeatParams strides{
        1, 1, 1, stride, kTileFirst ? stride : ownStride, kTileFirst ? ownStride : stride};
    const uint32_t end = isAcross ? group : box.Count();
    const uint32_t next = isAcross ? box.pitch : group;
    for (uint32_t done = 0; done < repeats; done += kMaxRepeats) {
        const auto times = static_cast<uint8_t>(Min(kMaxRepeats, repeats - done));
        for (uint32_t col = 0; col < box.pitch; col += kRepeatLanes) {
            const uint64_t mask = Min(kRepeatLanes, box.pitch - col);
            const uint32_t first = done * step + col;
            uint32_t own = done * ownStep + col;
            for (uint32_t at = first; at < first + end; at += next, own += box.pitch - ownStep) {
                Combine<kOperation>(dst[at], kTileFirst ? full[at] : picked[own],
                                    kTileFirst ? picked[own] : full[at], mask, times, strides);
            }
        }
    }
}

// Each group's first row fills the group.
__aicore__ inline void RepeatInGroups(const Ints& lanes, uint32_t groupRows, const Shape& box)
{
    const uint32_t group = groupRows * box.pitch;
    for (uint32_t done = box.pitch; done < group; done *= 2) {
        VectorBarrier();
        for (uint32_t at = 0; at < box.Count(); at += group) {
            AscendC::Adds(lanes[at + done], lanes[at], 0, Min(done, group - done));
        }
    }
}

}  // namespace opgen::rows
