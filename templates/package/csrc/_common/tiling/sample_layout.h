// The tiling data of the kernel that samples planes at the points of a grid.
#pragma once

#include "_common/tiling/dtype.h"

namespace opgen {

// In the order of grid_sample in opgen's windows.formulas.
enum class GridPadding : uint8_t { kZeros, kBorder, kReflection };

// Floats for each point of a tile, besides the corners' tables: its coordinates, and one axis's work.
constexpr uint32_t kSampleWorkLanes = 11;

// Some channels' planes stay in UB, while tiles of points pass.
struct SampleTiling {
    int64_t batch;
    int64_t channels;
    int64_t points;
    uint16_t sizes[3];  // the innermost first, as a point's coordinates are
    uint16_t plane;
    uint16_t zeroAt;  // after each plane, for the corners outside it. It is the last block.
    uint16_t groupChannels;
    uint16_t tilePoints;
    uint8_t dims;
    uint8_t corners;
    uint8_t cores;
    GridPadding padding;
    bool alignsCorners;
    Dtype source;
    Dtype grid;
    Dtype result;
};

}  // namespace opgen
