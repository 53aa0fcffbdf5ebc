// Where rows lie, and the terms of their copies. They start `stride` elements apart in GM and `pitch` in UB.
#pragma once

#include "_common/kernel/basics.h"
#include "_common/tiling/row_sizes.h"

namespace opgen {

// A core's first row, or its first group of rows.
__aicore__ inline int64_t FirstOfBlock(int64_t block, const rows::RowTiling& tiling)
{
    return (block * (tiling.blockLength - block * tiling.taper)) >> rows::kFractionBits;
}

// The row that a piece belongs to. Most calls cut none, and then need no division.
__aicore__ inline int64_t RowOfPiece(int64_t piece, int64_t pieces)
{
    return pieces == 1 ? piece : piece / pieces;
}

template <typename T>
__aicore__ inline AscendC::DataCopyExtParams RowLoadParams(uint32_t rows, uint32_t length, uint32_t stride,
                                                           uint32_t pitch)
{
    if (rows == 1 || (stride == length && pitch == length)) {
        return CopyParams<T>(rows * length);
    }
    constexpr uint32_t kSize = sizeof(T);
    // The gaps are in bytes in GM, and in blocks in UB.
    return {static_cast<uint16_t>(rows), length * kSize, (stride - length) * kSize,
            (pitch - length) * kSize / kBlockBytes, 0};
}

template <typename T>
__aicore__ inline AscendC::DataCopyExtParams RowStoreParams(uint32_t rows, uint32_t length, uint32_t stride,
                                                            uint32_t pitch)
{
    const AscendC::DataCopyExtParams load = RowLoadParams<T>(rows, length, stride, pitch);
    return {load.blockCount, load.blockLen, load.dstStride, load.srcStride, 0};
}

}  // namespace opgen
