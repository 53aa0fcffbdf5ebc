#pragma once

#include <cstdint>

namespace opgen_sim::dag {

// What tiling needs to know of a graph.
struct Footprint {
    int64_t buffers;
    int64_t min_element_bytes;
    int64_t max_element_bytes;
    int64_t extra_ub_bytes;

    // As many as UB holds, in whole repeats of the narrowest type.
    int64_t TileElements() const;
};

}  // namespace opgen_sim::dag
