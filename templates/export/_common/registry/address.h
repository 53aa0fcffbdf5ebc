// Tiling comes before the tensors have addresses. In place of one stands the number of one of the entry's
// parameters, with the offset into it below that. None is 0.
#pragma once

#include <cstdint>

namespace opgen::registry {

using Address = uint64_t;

constexpr int kOffsetBits = 56;
constexpr Address kOffsetMask = (Address{1} << kOffsetBits) - 1;

}  // namespace opgen::registry
