// The tiling data of the kernels that take windows of planes: one that pools or resamples, and one that
// filters.
#pragma once

#include "_common/tiling/dtype.h"
#include "_common/tiling/indexing.h"

namespace opgen {

constexpr int32_t kLongestAxis = 1 << 29;  // with its padding, so that positions fit in 32 bits
constexpr uint32_t kMostPooledRows = 32;   // in a tile

// Which inputs each output takes along one dimension.
struct WindowAxis {
    int32_t inputs;
    int32_t outputs;
    int32_t kernel;
    int32_t stride;
    int32_t padding;  // before the first input
    int32_t dilation;
    float scale;  // of a resampling: the inputs for each output. Of a mean: a fixed factor, or 0.
    Windowing kind;
    bool option;  // count_include_pad, align_corners, or the exact form of nearest
};

enum class Combining : uint8_t { kMax, kSum, kWeightedSum };

// A tile is some rows of some planes of the result, over some columns. Each of those is a line in UB.
struct WindowTiling {
    WindowAxis rows;
    WindowAxis cols;
    int64_t planes;
    uint32_t channels;  // each has a filter of its own
    float neutral;      // which changes nothing that it is combined with
    uint16_t tilePlanes;
    uint16_t tileRows;
    uint16_t tileCols;
    uint16_t sourcePitch;  // of a line, in elements
    uint16_t resultPitch;
    uint16_t sourceLanes;  // of a tile
    uint16_t resultLanes;
    uint8_t groupTaps;  // the taps along the columns that are taken at once; none if the columns stay
    uint8_t buffers;
    uint8_t cores;
    Combining combining;
    Dtype source;
    Dtype result;
    Dtype weights;
    Dtype bias;
    bool hasBias;
    bool isTransposed;  // it takes a gradient from the outputs back to the inputs
    bool bypassesL2;
};

// As export names the tiling data of each kernel.
using PoolTiling = WindowTiling;
using FilterTiling = WindowTiling;

}  // namespace opgen
