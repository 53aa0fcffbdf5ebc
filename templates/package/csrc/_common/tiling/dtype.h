#pragma once

#include <cstdint>

namespace opgen {

// Integers are in order of promotion. float64 is only ever a 0-dim tensor on the CPU.
enum class Dtype : uint8_t {
    kBool,
    kUint8,
    kInt8,
    kInt16,
    kInt32,
    kInt64,
    kFloat16,
    kBfloat16,
    kFloat32,
    kFloat64,
    // Only an operator's checks know these. Launchers and kernels are told of a uint8.
    kFloat8E4m3fn,
    kFloat8E5m2,
};

inline bool IsFloat8(Dtype dtype) { return dtype > Dtype::kFloat64; }

inline int ElementBytes(Dtype dtype)
{
    constexpr int kBytes[] = {1, 1, 1, 2, 4, 8, 2, 2, 4, 8, 1, 1};
    return kBytes[static_cast<int>(dtype)];
}

}  // namespace opgen
