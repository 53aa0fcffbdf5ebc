// Taking the lanes of a box with few instructions, each of which repeats along a row or down the rows.
#pragma once

#include "_common/kernel/basics.h"
#include "_common/tiling/row_sizes.h"

namespace opgen::rows {

enum Operation { kAdd, kSub, kMul, kDiv, kMax, kMin };

// For so many rows, an instruction for each is quicker than the code that would take them together.
constexpr uint32_t kFewRows = 16;

// The extent is a count, or a mask with repeats and strides.
template <Operation kOperation, typename T, typename... Extent>
__aicore__ inline void Combine(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& a,
                               const AscendC::LocalTensor<T>& b, Extent... extent)
{
    if constexpr (kOperation == kAdd) {
        AscendC::Add(dst, a, b, extent...);
    } else if constexpr (kOperation == kSub) {
        AscendC::Sub(dst, a, b, extent...);
    } else if constexpr (kOperation == kMul) {
        AscendC::Mul(dst, a, b, extent...);
    } else if constexpr (kOperation == kDiv) {
        AscendC::Div(dst, a, b, extent...);
    } else if constexpr (kOperation == kMax) {
        AscendC::Max(dst, a, b, extent...);
    } else {
        AscendC::Min(dst, a, b, extent...);
    }
}

// Lanes in UB. A slab is the 64 columns that one repeat takes of a row.
struct Shape {
    uint32_t rows;
    uint32_t cols;
    uint32_t pitch;  // from one row to the next. The lanes past `cols` hold anything.

    __aicore__ inline uint32_t Count() const { return rows * pitch; }
    __aicore__ inline uint32_t Slabs() const { return CeilDiv(cols, kRepeatLanes); }
    __aicore__ inline Shape Padded() const { return {rows, pitch, pitch}; }
    __aicore__ inline bool GoesRowByRow() const { return cols > kLongRow || rows <= kFewRows; }
    __aicore__ inline Shape AsOneRow() const { return {1, Count(), Count()}; }
};

// What one instruction takes: slabs of one row, or one slab of many rows. Rows share no bytes, so the start
// of each one's instruction overlaps the one before, and all that it costs is the scalar unit's time.
struct Strip {
    __aicore__ inline explicit Strip(const Shape& whole) : shape(whole)
    {
        constexpr uint32_t kIssueCycles = 12;
        constexpr uint32_t kStartCycles = 22;
        const uint32_t pieces = shape.cols % kRepeatLanes == 0 ? 1 : 2;
        alongRow = shape.pitch / kBlockLanes > UINT8_MAX ||
                   shape.rows * pieces * kIssueCycles < shape.Slabs() * (kStartCycles + shape.rows);
    }

    __aicore__ inline bool Next()
    {
        (alongRow ? slab : row) += repeats;
        if (alongRow && slab >= shape.Slabs()) {
            slab = 0;
            ++row;
        } else if (!alongRow && row >= shape.rows) {
            row = 0;
            ++slab;
        }
        if (row >= shape.rows || slab >= shape.Slabs()) {
            return false;
        }
        const uint32_t colsLeft = shape.cols - slab * kRepeatLanes;
        mask = Min(kRepeatLanes, colsLeft);
        const uint32_t left = !alongRow                 ? shape.rows - row
                              : colsLeft < kRepeatLanes ? 1
                                                        : colsLeft / kRepeatLanes;
        repeats = static_cast<uint8_t>(Min(kMaxRepeats, left));
        return true;
    }

    __aicore__ inline uint32_t FirstLane() const { return row * shape.pitch + slab * kRepeatLanes; }
    // In blocks.
    __aicore__ inline uint8_t Stride() const
    {
        return static_cast<uint8_t>((alongRow ? kRepeatLanes : shape.pitch) / kBlockLanes);
    }

    const Shape shape;
    bool alongRow = false;
    uint32_t row = 0;
    uint32_t slab = 0;
    uint64_t mask = 0;
    uint8_t repeats = 0;
};

// Room for what lies between rows and their reductions.
struct Scratch {
    Floats slabs;   // a block for each slab of each row
    Floats blocks;  // a block for each 8 slabs of each row
};

}  // namespace opgen::rows
