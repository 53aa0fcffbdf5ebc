// The chip's sizes, for the host and the kernels alike.
#pragma once

#include <cstdint>

namespace opgen {

constexpr uint32_t kBlockBytes = 32;
constexpr uint32_t kLaneBytes = 4;
constexpr uint32_t kCompareLanes = 64;  // Compare skips whatever does not fill 256 bytes

// Dimensions, after those that are contiguous in every tensor are merged. Dimension 0 is the innermost.
constexpr int kMaxRank = 6;

}  // namespace opgen
