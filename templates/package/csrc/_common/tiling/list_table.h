// What a list kernel is told. It is all in the launch's arguments, so a captured graph replays it.
//
// The items lie one after another on one axis, which is cut into tiles, and each core takes a run of those.
// An item's row has where it ends on that axis, and then its tensors' addresses.
#pragma once

#include <cstdint>

namespace opgen::lists {

// An item starts on a line of GM, and after a gap that stands for what it costs besides its elements.
constexpr int64_t kItemStep = 512;
constexpr int64_t kItemGap = 256;

struct Tiling {
    uint64_t partials;      // the address of a reduction's result for each piece of an item in a tile
    uint32_t partialCount;  // of each reduction
    uint32_t tileLength;
    uint32_t tilesPerCore;
    uint32_t singles;      // a bit for each column whose tensors have one element, which is broadcast
    uint16_t longerCores;  // the first so many take one more tile
    uint16_t items;
    bool bypassesL2;
};

template <uint32_t kWords>
struct Table {
    Tiling tiling;
    uint64_t words[kWords];
};

// Each 64 bytes of arguments delay a launch, so it passes the shortest that will do.
// Public builds allow 4,096.
constexpr uint32_t kArgumentBytes[] = {192, 1024, 4096};

constexpr uint32_t WordsIn(uint32_t bytes, uint32_t planBytes)
{
    return bytes > sizeof(Tiling) + planBytes + 8 ? (bytes - sizeof(Tiling) - planBytes) / 8 : 1;
}

// One launch.
struct Batch {
    uint32_t key;
    uint32_t cores;
    uint32_t wordCount;
    Table<WordsIn(kArgumentBytes[2], 0)> table;

    template <uint32_t kWords>
    Table<kWords> Shortened() const
    {
        Table<kWords> shorter{table.tiling, {}};
        for (uint32_t at = 0; at < wordCount; ++at) {
            shorter.words[at] = table.words[at];
        }
        return shorter;
    }
};

}  // namespace opgen::lists
