// The kernel that fills memory with the words of Philox4x32-10.
#pragma once

#include <cstdint>

#include "_common/tiling/launch.h"

namespace opgen {

// A group has the first words of its counters, then their second words, and so on. No kernel interleaves.
constexpr uint32_t kPhiloxGroupCounters = 128;
constexpr uint32_t kPhiloxGroupBytes = kPhiloxGroupCounters * 16;

struct PhiloxTiling {
    uint64_t seed;
    uint64_t offset;
    int64_t bytes;
    uint32_t groups;
    uint16_t cores;
    bool isCaptured;  // a graph's replay has then put the seed, and the rest of the offset, in GM
};

const Launch* PreparePhilox(uint8_t* bits, uint8_t* seed, uint8_t* offset, const PhiloxTiling& tiling);

}  // namespace opgen
