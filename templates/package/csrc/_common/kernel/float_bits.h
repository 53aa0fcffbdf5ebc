// Floats on the scalar unit, by their bits. No page says how that unit compares a NaN.
#pragma once

#include "kernel_operator.h"

namespace opgen {

union FloatBits {
    uint32_t bits;
    float real;
};

constexpr uint32_t kInfinityBits = 0x7F800000;

__aicore__ inline uint32_t MagnitudeBits(float value)
{
    FloatBits both;
    both.real = value;
    return both.bits & 0x7FFFFFFF;
}

}  // namespace opgen
