#pragma once

#include <cstdint>

constexpr int64_t kTile = 4096;

struct ScaledSinTiling {
    int64_t count;
    float gain;
    uint32_t temporary_bytes;
};
