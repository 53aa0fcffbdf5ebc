// The tiling data of the kernel that copies between any two strided layouts. A tile is a box. Strides and
// steps are in bytes.
#pragma once

#include <cstdint>

namespace opgen {

// How a tile gets from the order of the source into that of the target.
enum class Reordering : uint8_t { kInOrder, kTranspose, kGather };

enum CopySide { kSource, kTarget };

struct CopyDim {
    int64_t stride[2];  // in GM, by side
    uint32_t tiles;
    uint16_t extent;
    uint16_t lastExtent;
    uint16_t step[2];  // in UB
};

// Those of one side. Each copy takes the runs along one dimension, and loops take the rest.
struct CopyRunDims {
    uint16_t bufferBytes;
    uint8_t inRun;  // a bit for each dimension
    uint8_t looped;
    uint8_t along;  // kCopyRank if there is none
};

constexpr int kCopyRank = 8;
constexpr int kShortCopyRank = 3;  // most copies need no more, and then pass fewer arguments

struct CopyHeader {
    uint32_t tiles;
    uint16_t cores;
    uint8_t rank;
    uint8_t elementBytes;  // 1, 2 or 4
    CopyRunDims runs[2];
    uint16_t pitch[2];  // from run to run in UB
    Reordering reordering;
    bool bypassesL2;
};

template <int kRank>
struct CopyTilingOf {
    CopyHeader header;
    CopyDim dims[kRank];  // in the order of the target, innermost first
};

using CopyTiling = CopyTilingOf<kCopyRank>;

}  // namespace opgen
