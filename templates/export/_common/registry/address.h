// Tiling comes before the tensors have addresses, so it tells the kernel where each of its views begins.
#pragma once

#include <cstdint>

namespace opgen::registry {

struct Address {
    int64_t tensor;  // among the entry's inputs and outputs, or -1 for none
    int64_t offset;  // in bytes
};

}  // namespace opgen::registry
