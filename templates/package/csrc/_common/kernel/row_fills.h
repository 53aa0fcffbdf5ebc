// Filling each row of a tile with its own value.
#pragma once

#include "_common/kernel/row_broadcasts.h"

namespace opgen::rows {

#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510

__simd_vf__ inline void BroadcastInRegisters(__ubuf__ int32_t* dst, __ubuf__ int32_t* values, uint32_t pitch,
                                             uint16_t slabs, uint16_t rows)
{
    AscendC::Reg::RegTensor<int32_t> value;
    uint32_t count = pitch;
    for (uint16_t slab = 0; slab < slabs; ++slab) {
        AscendC::Reg::MaskReg mask = AscendC::Reg::UpdateMask<int32_t>(count);
        for (uint16_t row = 0; row < rows; ++row) {
            AscendC::Reg::LoadAlign<int32_t, AscendC::Reg::LoadDist::DIST_BRC_B32>(value, values + row);
            AscendC::Reg::StoreAlign(dst + row * pitch + slab * kRepeatLanes, value, mask);
        }
    }
}

template <typename T>
__aicore__ inline void BroadcastRows(const AscendC::LocalTensor<T>& dst,
                                     const AscendC::LocalTensor<T>& values, const Scratch&, const Shape& box)
{
    asc_vf_call<BroadcastInRegisters>(
        (__ubuf__ int32_t*)dst.GetPhyAddr(), (__ubuf__ int32_t*)values.GetPhyAddr(), box.pitch,
        static_cast<uint16_t>(CeilDiv(box.pitch, kRepeatLanes)), static_cast<uint16_t>(box.rows));
}

#else

template <typename T>
__aicore__ inline void BroadcastRows(const AscendC::LocalTensor<T>& dst,
                                     const AscendC::LocalTensor<T>& values, const Scratch& scratch,
                                     const Shape& box)
{
    const Ints filled = As<int32_t>(scratch.blocks);
    FillBlocks(filled, As<int32_t>(values), box.rows);
    VectorBarrier();
    for (Strip strip(box.Padded()); strip.Next();) {
        const uint16_t next = strip.alongRow ? 0 : 1;
        AscendC::Copy(As<int32_t>(dst)[strip.FirstLane()], filled[strip.row * kBlockLanes], strip.mask,
                      strip.repeats, AscendC::CopyRepeatParams{1, 0, strip.Stride(), next});
    }
}

#endif

}  // namespace opgen::rows
