// Integer rounding for kernels. Unlike the host's, it is meant for values that are not negative.
#pragma once

#include <cstdint>

namespace Ops::Base {

template <typename T> T FloorDiv(T value, T divisor) { return value / divisor; }
template <typename T> T CeilDiv(T value, T divisor) { return (uint64_t(value) + divisor - 1) / divisor; }
template <typename T> T FloorAlign(T value, T unit) { return FloorDiv(value, unit) * unit; }
template <typename T> T CeilAlign(T value, T unit) { return CeilDiv(value, unit) * unit; }

}  // namespace Ops::Base
