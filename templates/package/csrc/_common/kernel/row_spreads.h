// From a tile's narrow values to its wide ones.
#pragma once

#include "_common/kernel/row_strips.h"

namespace opgen::rows {

// Repeats the first `unit` lanes until there are `count`, and adds `step` for each repetition.
__aicore__ inline void Repeat(const Ints& lanes, uint32_t unit, uint32_t count, uint32_t step)
{
    for (uint32_t done = unit; done < count; done *= 2, step *= 2) {
        AscendC::Adds(lanes[done], lanes, static_cast<int32_t>(step), Smaller(done, count - done));
    }
}

// Block i times `step` gets value i in every lane.
__aicore__ inline void FillBlocks(const Ints& dst, const Ints& values, uint32_t count, uint32_t step = 1)
{
    AscendC::Brcb(dst, values, static_cast<uint8_t>(Pieces(count, kBlockLanes)),
                  AscendC::BrcbRepeatParams{static_cast<uint16_t>(step), static_cast<uint16_t>(8 * step)});
}

// Row i gets value i in every lane.
__aicore__ inline void SpreadAcross(const Ints& dst, const Ints& values, const Bytes& blocks, uint32_t rows,
                                    uint32_t pitch)
{
    const Ints filled = As<int32_t>(blocks);
    FillBlocks(filled, values, rows);
    for (Strip strip({rows, pitch, pitch}); strip.Next();) {
        const uint16_t next = strip.alongRow ? 0 : 1;
        AscendC::Copy(dst[strip.FirstLane()], filled[strip.row * kBlockLanes], strip.mask, strip.repeats,
                      AscendC::CopyRepeatParams{1, 0, strip.Stride(), next});
    }
}

// One strip of `wide`, with an operand that has strides of its own.
template <Operation kOperation, bool kWideFirst, typename T>
__aicore__ inline void CombineStrip(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& wide,
                                    const AscendC::LocalTensor<T>& other, const Strip& strip,
                                    uint8_t blockStride, uint8_t repeatStride)
{
    const uint32_t at = strip.FirstLane();
    const uint8_t stride = strip.Stride();
    if constexpr (kWideFirst) {
        Combine<kOperation>(dst[at], wide[at], other, strip.mask, strip.repeats,
                            AscendC::BinaryRepeatParams{1, 1, blockStride, stride, stride, repeatStride});
    } else {
        Combine<kOperation>(dst[at], other, wide[at], strip.mask, strip.repeats,
                            AscendC::BinaryRepeatParams{1, blockStride, 1, stride, repeatStride, stride});
    }
}

// Row by row, with the narrow value as a scalar. That reads no second bank, but the scalar unit has to wait.
template <Operation kOperation>
__aicore__ inline void ApplyScalars(const Floats& dst, const Floats& wide, const Floats& narrow,
                                    const Shape& shape)
{
    const int32_t count = static_cast<int32_t>(shape.pitch);
    for (uint32_t row = 0, at = 0; row < shape.rows; ++row, at += shape.pitch) {
        const float value = narrow.GetValue(row);
        if constexpr (kOperation == Operation::kMul) {
            AscendC::Muls(dst[at], wide[at], value, count);
        } else {
            AscendC::Adds(dst[at], wide[at], kOperation == Operation::kSub ? -value : value, count);
        }
    }
}

// Combines each row with its narrow value. With a block stride of 0, one block serves a whole repeat.
template <Operation kOperation, bool kWideFirst, typename T>
__aicore__ inline void ApplyAcross(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& wide,
                                   const AscendC::LocalTensor<T>& narrow, const Scratch& scratch,
                                   const Shape& shape)
{
    constexpr uint32_t kWorthAWait = 1024;
    constexpr bool kTakesScalar = kOperation == Operation::kAdd || kOperation == Operation::kMul ||
                                  (kOperation == Operation::kSub && kWideFirst);
    if constexpr (AscendC::IsSameType<T, float>::value && kTakesScalar) {
        if (shape.pitch >= kWorthAWait) {
            ApplyScalars<kOperation>(dst, wide, narrow, shape);
            return;
        }
    }
    const uint32_t slabs = shape.Slabs();
    // Stepping over an even number of slabs, a repeat would read the banks that the one before is writing.
    if (shape.pitch % (2 * kRepeatLanes) == 0 && slabs <= kFewSlabs && shape.rows > kBlockLanes) {
        for (uint32_t slab = 0; slab < slabs; ++slab) {
            FillBlocks(As<int32_t>(scratch.slabs)[slab * kBlockLanes], As<int32_t>(narrow), shape.rows,
                       slabs);
        }
        for (Strip strip(shape.AsOneRow()); strip.Next();) {
            CombineStrip<kOperation, kWideFirst>(dst, wide, As<T>(scratch.slabs)[strip.slab * kBlockLanes],
                                                 strip, 0, 1);
        }
        return;
    }
    const AscendC::LocalTensor<T> blocks = As<T>(scratch.blocks);
    FillBlocks(As<int32_t>(blocks), As<int32_t>(narrow), shape.rows);
    if (shape.pitch == kBlockLanes) {
        Combine<kOperation>(dst, kWideFirst ? wide : blocks, kWideFirst ? blocks : wide,
                            static_cast<int32_t>(shape.rows * kBlockLanes));
        return;
    }
    for (Strip strip(shape); strip.Next();) {
        CombineStrip<kOperation, kWideFirst>(dst, wide, blocks[strip.row * kBlockLanes], strip, 0,
                                             strip.alongRow ? 0 : 1);
    }
}

// Combines each column with its narrow value.
template <Operation kOperation, bool kWideFirst, typename T>
__aicore__ inline void ApplyDown(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& wide,
                                 const AscendC::LocalTensor<T>& narrow, const Shape& shape)
{
    const bool isOneBlock = shape.pitch == kBlockLanes;
    for (Strip strip(isOneBlock ? shape.AsOneRow() : shape); strip.Next();) {
        CombineStrip<kOperation, kWideFirst>(dst, wide, narrow[isOneBlock ? 0 : strip.slab * kRepeatLanes],
                                             strip, isOneBlock ? 0 : 1,
                                             strip.alongRow && !isOneBlock ? strip.Stride() : 0);
    }
}

}  // namespace opgen::rows
