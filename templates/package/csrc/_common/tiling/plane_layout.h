// The tiling data of a kernel that keeps a loop's state in UB.
//
// The dimensions that the formula reduces, and those after them, make a matrix. The others count the
// matrices. In UB a plane has one element of each matrix of a tile, so that a reduction only combines planes.
#pragma once

#include <cstdint>

namespace opgen::planes {

// A transposition takes this many matrices, or planes, at once.
constexpr uint32_t kPatch = 16;

struct Tiling {
    int64_t matrices;
    int64_t turns;
    uint32_t planes;  // the elements of a matrix
    uint32_t lanes;   // the matrices of a tile
};

// A matrix as three dimensions, of which the middle one is reduced.
struct Lines {
    uint16_t outer;
    uint16_t length;
    uint16_t inner;
};

}  // namespace opgen::planes
