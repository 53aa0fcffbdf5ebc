// Combining each group of a tile's rows with its own row of a table.
#pragma once

#include "_common/kernel/row_broadcasts.h"

namespace opgen::rows {

// The table's rows lie one after another.
template <Operation kOperation, bool kTileFirst = true>
__aicore__ inline void ApplyToGroups(const Floats& dst, const Floats& full, const Floats& picked,
                                     uint32_t groupRows, const Shape& box)
{
    if (groupRows == 1) {
        Combine<kOperation>(dst, kTileFirst ? full : picked, kTileFirst ? picked : full,
                            static_cast<int32_t>(box.Count()));
        return;
    }
    for (uint32_t own = 0, at = 0; at < box.Count(); own += box.pitch, at += groupRows * box.pitch) {
        ApplyToColumns<kOperation, kTileFirst>(dst[at], full[at], picked[own],
                                               {groupRows, box.pitch, box.pitch});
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
