// Combining a tile with one value for each row, or with one row for all.
#pragma once

#include "_common/kernel/events.h"
#include "_common/kernel/row_strips.h"

namespace opgen::rows {

// Repeats the first `unit` lanes until there are `count`, and adds `step` for each repetition.
__aicore__ inline void Repeat(const Ints& lanes, uint32_t unit, uint32_t count, uint32_t step = 0)
{
    for (uint32_t done = unit; done < count; done *= 2, step *= 2) {
        VectorBarrier();
        AscendC::Adds(lanes[done], lanes, static_cast<int32_t>(step), Min(done, count - done));
    }
}

// Block i times `step` gets value i in every lane.
__aicore__ inline void FillBlocks(const Ints& dst, const Ints& values, uint32_t count, uint32_t step = 1)
{
    AscendC::Brcb(dst, values, static_cast<uint8_t>(CeilDiv(count, kBlockLanes)),
                  AscendC::BrcbRepeatParams{static_cast<uint16_t>(step), static_cast<uint16_t>(8 * step)});
}

// One strip of `full`, with an operand that has strides of its own.
template <Operation kOperation, bool kTileFirst, typename T>
__aicore__ inline void CombineStrip(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& full,
                                    const AscendC::LocalTensor<T>& other, const Strip& strip,
                                    uint8_t blockStride, uint8_t repeatStride)
{
    const uint32_t at = strip.FirstLane();
    const uint8_t stride = strip.Stride();
    if constexpr (kTileFirst) {
        Combine<kOperation>(dst[at], full[at], other, strip.mask, strip.repeats,
                            AscendC::BinaryRepeatParams{1, 1, blockStride, stride, stride, repeatStride});
    } else {
        Combine<kOperation>(dst[at], other, full[at], strip.mask, strip.repeats,
                            AscendC::BinaryRepeatParams{1, blockStride, 1, stride, repeatStride, stride});
    }
}

// Row by row, with the reduced value as a scalar. That reads no second bank, but the scalar unit has to wait.
template <Operation kOperation>
__aicore__ inline void ApplyScalars(const Floats& dst, const Floats& full, const Floats& reduced,
                                    const Shape& shape)
{
    const int32_t count = static_cast<int32_t>(shape.pitch);
    Wait<AscendC::HardEvent::V_S>();
    for (uint32_t row = 0, at = 0; row < shape.rows; ++row, at += shape.pitch) {
        const float value = reduced.GetValue(row);
        if constexpr (kOperation == kMul) {
            AscendC::Muls(dst[at], full[at], value, count);
        } else {
            AscendC::Adds(dst[at], full[at], kOperation == kSub ? -value : value, count);
        }
    }
    Wait<AscendC::HardEvent::S_V>();
}

// Row by row, with a block that holds the reduced value.
template <Operation kOperation, bool kTileFirst, typename T>
__aicore__ inline void ApplyBlocks(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& full,
                                   const AscendC::LocalTensor<T>& blocks, const Shape& shape)
{
    constexpr uint8_t kFirst = kTileFirst ? 1 : 0;
    constexpr uint8_t kSecond = kTileFirst ? 0 : 1;
    const AscendC::BinaryRepeatParams strides{1, kFirst, kSecond, 8, 8 * kFirst, 8 * kSecond};
    const auto repeats = static_cast<uint8_t>(shape.pitch / kRepeatLanes);
    for (uint32_t row = 0, at = 0; row < shape.rows; ++row, at += shape.pitch) {
        const AscendC::LocalTensor<T> own = full[at];
        const AscendC::LocalTensor<T> block = blocks[row * kBlockLanes];
        Combine<kOperation>(dst[at], kTileFirst ? own : block, kTileFirst ? block : own,
                            uint64_t{kRepeatLanes}, repeats, strides);
    }
}

// Combines each row with its reduced value. With a block stride of 0, one block serves a whole repeat.
template <Operation kOperation, bool kTileFirst = true, typename T>
__aicore__ inline void ApplyToRows(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& full,
                                   const AscendC::LocalTensor<T>& reduced, const Scratch& scratch,
                                   const Shape& box)
{
    const Shape shape = box.Padded();
    constexpr uint32_t kWorthAWait = 1024;
    constexpr bool kTakesScalar =
        kOperation == kAdd || kOperation == kMul || (kOperation == kSub && kTileFirst);
    if constexpr (AscendC::IsSameType<T, float>::value && kTakesScalar) {
        if (shape.pitch >= kWorthAWait) {
            ApplyScalars<kOperation>(dst, full, reduced, shape);
            return;
        }
    }
    if (shape.GoesRowByRow() && shape.pitch % kRepeatLanes == 0 &&
        shape.pitch <= kMaxRepeats * kRepeatLanes) {
        FillBlocks(As<int32_t>(scratch.blocks), As<int32_t>(reduced), shape.rows);
        VectorBarrier();
        ApplyBlocks<kOperation, kTileFirst>(dst, full, As<T>(scratch.blocks), shape);
        return;
    }
    // Stepping over an even number of slabs, a repeat would read the banks that the one before is writing.
    const bool bySlab = shape.pitch % (2 * kRepeatLanes) == 0 && shape.Slabs() <= kFewSlabs;
    const bool isOneBlock = shape.pitch == kBlockLanes;
    const uint32_t copies = bySlab ? shape.Slabs() : 1;
    const AscendC::LocalTensor<T> blocks = As<T>(bySlab ? scratch.slabs : scratch.blocks);
    for (uint32_t copy = 0; copy < copies; ++copy) {
        FillBlocks(As<int32_t>(blocks)[copy * kBlockLanes], As<int32_t>(reduced), shape.rows, copies);
    }
    VectorBarrier();
    const uint8_t step = isOneBlock ? kBlockLanes : 1;  // in blocks, from one repeat's values to the next
    for (Strip strip(bySlab || isOneBlock ? shape.AsOneRow() : shape); strip.Next();) {
        const uint32_t block = bySlab || isOneBlock ? strip.slab * step : strip.row;
        CombineStrip<kOperation, kTileFirst>(dst, full, blocks[block * kBlockLanes], strip, isOneBlock,
                                             strip.alongRow && !bySlab && !isOneBlock ? 0 : step);
    }
}

// Combines each column with its reduced value.
template <Operation kOperation, bool kTileFirst, typename T>
__aicore__ inline void ApplyToColumns(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& full,
                                      const AscendC::LocalTensor<T>& reduced, const Shape& shape)
{
    const bool isOneBlock = shape.pitch == kBlockLanes;
    for (Strip strip(isOneBlock ? shape.AsOneRow() : shape); strip.Next();) {
        CombineStrip<kOperation, kTileFirst>(dst, full, reduced[isOneBlock ? 0 : strip.slab * kRepeatLanes],
                                             strip, isOneBlock ? 0 : 1,
                                             strip.alongRow && !isOneBlock ? strip.Stride() : 0);
    }
}

// The same for a row that is long, or has been repeated up to `band` lanes.
template <Operation kOperation, bool kTileFirst = true>
__aicore__ inline void ApplyBand(const Floats& dst, const Floats& full, const Floats& rows, uint32_t band,
                                 const Shape& box)
{
    for (uint32_t at = 0; at < box.Count(); at += band) {
        const Floats part = full[at];
        Combine<kOperation>(dst[at], kTileFirst ? part : rows, kTileFirst ? rows : part,
                            static_cast<int32_t>(Min(band, box.Count() - at)));
    }
}

}  // namespace opgen::rows
