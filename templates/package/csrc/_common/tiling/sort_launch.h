#pragma once

#include <array>

#include "_common/tiling/launch.h"
#include "_common/tiling/sort_layout.h"

namespace opgen::sorts {

// As in the kernel's Tensors.
struct Addresses {
    std::array<uint8_t*, kMostDigits> digits;
    uint8_t* in;
    uint8_t* out;
    uint8_t* hasMinorDigits;
};

const Launch* PrepareSort(const Addresses& addresses, const SortTiling& tiling);

}  // namespace opgen::sorts
