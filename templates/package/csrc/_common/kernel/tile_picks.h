// Taking one element from each line of a general row kernel's tile, along the dimension that it reduces.
#pragma once

#include "_common/kernel/row_tiles.h"
#include "_common/kernel/words.h"

namespace opgen::rows {

// An index that lies outside the tile gives 0. The scratch has twice the lanes of a reduced value.
__aicore__ inline void Pick(const Floats& reduced, const Floats& full, const Ints& indices,
                            const Floats& scratch, const Tile& tile)
{
    constexpr uint32_t kFewLines = 8;  // for these, the scalar unit is done before the instructions would be
    const bool down = tile.tiling->reducesDown;
    const uint32_t lines = tile.ReducedCount();
    const int32_t first = tile.FirstInLine();
    const auto length = static_cast<int32_t>(down ? tile.rows : tile.cols);
    const auto along = static_cast<int32_t>(down ? tile.pitch : 1);
    const auto between = static_cast<int32_t>(down ? 1 : tile.pitch);
    if (lines <= kFewLines || length == 0) {
        Wait<AscendC::HardEvent::V_S>();
        for (uint32_t line = 0; line < lines; ++line) {
            const int32_t index = indices.GetValue(line);
            const bool isHere = index >= first && index - first < length;
            reduced.SetValue(line, isHere ? full.GetValue(line * between + (index - first) * along) : 0.0f);
        }
        Wait<AscendC::HardEvent::S_V>();
        return;
    }
    const Ints offsets = As<int32_t>(scratch);
    const Ints isHere = offsets[AlignUp(lines, kBlockLanes)];
    const Ints place = As<int32_t>(reduced);
    AscendC::Adds(isHere, indices, -first, lines);
    CountFrom(offsets, 0, lines);
    AscendC::Maxs(place, isHere, 0, lines);
    AscendC::Muls(offsets, offsets, between * static_cast<int32_t>(kLaneBytes), lines);
    VectorBarrier();
    AscendC::Mins(place, place, length - 1, lines);
    VectorBarrier();
    AscendC::Sub(isHere, isHere, place, lines);
    VectorBarrier();
    AscendC::Muls(place, place, along * static_cast<int32_t>(kLaneBytes), lines);
    VectorBarrier();
    AscendC::Add(offsets, offsets, place, lines);
    VectorBarrier();
    AscendC::Gather(reduced, full, As<uint32_t>(offsets), 0, lines);
    VectorBarrier();
    // If clamping has moved an index, that distance or its negative has the top bit.
    AscendC::Muls(offsets, isHere, -1, lines);
    VectorBarrier();
    AscendC::Min(isHere, isHere, offsets, lines);
    VectorBarrier();
    AscendC::ShiftRight(isHere, isHere, 31, lines);
    VectorBarrier();
    opgen::Not(isHere, isHere, lines);
    VectorBarrier();
    opgen::And(place, place, isHere, lines);
}

}  // namespace opgen::rows
