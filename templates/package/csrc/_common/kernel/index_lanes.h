// Reading a run of indices into UB, as rows of their table in 32-bit lanes.
#pragma once

#include "_common/kernel/bits.h"
#include "_common/kernel/gm_copy.h"
#include "_common/kernel/scalar_reads.h"
#include "_common/tiling/indexing.h"

namespace opgen {

// `raw` has room for them as int64. On dav-2201 it must not be VECCALC.
template <bool kHasPipe = true>
__aicore__ inline void FetchIndices(const Ints& raw, GM_ADDR indices, int64_t first, uint32_t count,
                                    const IndexRange& range)
{
    const uint32_t size = range.isLong ? sizeof(int64_t) : sizeof(int32_t);
    Wait<AscendC::HardEvent::V_MTE2, kHasPipe>();
    CopyGm<Direction::kIn>(As<uint8_t>(raw), indices + first * size, {1, count * size});
}

// Those that were fetched, which are spent. One that is to be skipped is negative.
template <bool kHasPipe = true>
__aicore__ inline void IndicesToRows(const Ints& rows, const Ints& raw, uint32_t count,
                                     const IndexRange& range)
{
    Wait<AscendC::HardEvent::MTE2_V, kHasPipe>();
    VectorBarrier();
    if (range.isLong) {  // it saturates, so what is out of range stays so
        AscendC::Cast(rows, As<int64_t>(raw), AscendC::RoundMode::CAST_NONE, count);
    } else {
        opgen::Copy(rows, raw, count);
    }
    VectorBarrier();
    if (range.indexing == Indexing::kMaskedRows) {
        AscendC::Maxs(rows, rows, -1, count);
    } else if (range.indexing == Indexing::kWrappedRows) {
        AscendC::ShiftRight(raw, rows, 31, count);
        VectorBarrier();
        AscendC::Muls(raw, raw, range.rows, count);
        VectorBarrier();
        AscendC::Sub(rows, rows, raw, count);
    }
    VectorBarrier();
}

// Stops the kernel if one is out of range, and brings it into range in case the core runs on.
__aicore__ inline void CheckRows(const Ints& rows, const Ints& scratch, uint32_t count,
                                 const IndexRange& range)
{
    const Floats excess = As<float>(scratch);
    AscendC::Maxs(scratch, rows, range.indexing == Indexing::kMaskedRows ? -1 : 0, count);
    VectorBarrier();
    AscendC::Mins(scratch, scratch, range.rows - 1, count);
    VectorBarrier();
    AscendC::Sub(scratch, rows, scratch, count);
    VectorBarrier();
    AscendC::Sub(rows, rows, scratch, count);
    VectorBarrier();
    AscendC::Cast(excess, scratch, AscendC::RoundMode::CAST_RINT, count);
    VectorBarrier();
    AscendC::Abs(excess, excess, count);
    VectorBarrier();
    if (AnyReaches(excess, 1.0f, excess, count)) {
        AscendC::Trap();  // index out of range
    }
}

// Packs the lanes of `src` at which `test` is zero. Returns their number.
__aicore__ inline uint32_t KeepWhereZero(const Ints& dst, const Ints& src, const Ints& test, const Mask& mask,
                                         uint32_t count)
{
    uint64_t kept = 0;
    VectorBarrier();
    AscendC::CompareScalar(mask, test, 0, AscendC::CMPMODE::EQ, AlignUp(count, kCompareLanes));
    VectorBarrier();
    AscendC::GatherMask(dst, src, As<uint32_t>(mask), true, count, AscendC::GatherMaskParams{1, 1, 8, 0},
                        kept);
    VectorBarrier();
    return static_cast<uint32_t>(kept);
}

}  // namespace opgen
