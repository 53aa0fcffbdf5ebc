// What the two forms of the Philox kernel share.
#pragma once

#include "_common/kernel/gm_copy.h"
#include "_common/tiling/philox_launch.h"

namespace opgen::philox {

constexpr uint16_t kRounds = 10;
constexpr uint32_t kFirstMultiplier = 0xD2511F53;
constexpr uint32_t kSecondMultiplier = 0xCD9E8D57;
constexpr uint32_t kFirstKeyStep = 0x9E3779B9;
constexpr uint32_t kSecondKeyStep = 0xBB67AE85;

struct Words {
    uint32_t low;
    uint32_t high;

    __aicore__ static inline Words Of(uint64_t both)
    {
        return {static_cast<uint32_t>(both), static_cast<uint32_t>(both >> 32)};
    }
};

// The words of counter number n are draw.low, draw.high, n and 0.
struct Stream {
    Words key;
    Words draw;
};

}  // namespace opgen::philox
