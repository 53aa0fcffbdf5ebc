// Scattering from registers, which only dav-3510 can. The lanes of one entry lie in different columns, so no
// two meet, and the entries follow each other in order.
#pragma once

#include "kernel_operator.h"

namespace opgen {

#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
template <typename T, bool kAdds>
__simd_vf__ inline void ScatterEntries(__ubuf__ T* slab, __ubuf__ uint32_t* offsets, __ubuf__ T* values,
                                       uint16_t entries, uint16_t registers, uint32_t pitch, uint32_t cols)
{
    constexpr uint32_t kLanes = 64;
    // Stores from one register keep their order.
    AscendC::Reg::RegTensor<T> value;
    AscendC::Reg::RegTensor<T> old;
    AscendC::Reg::RegTensor<uint32_t> offset;
    for (uint16_t entry = 0; entry < entries; ++entry) {
        uint32_t left = cols;
        for (uint16_t at = 0; at < registers; ++at) {
            AscendC::Reg::MaskReg mask = AscendC::Reg::UpdateMask<T>(left);
            AscendC::Reg::LoadAlign(offset, offsets + entry * pitch + at * kLanes);
            AscendC::Reg::LoadAlign(value, values + entry * pitch + at * kLanes);
            if constexpr (kAdds) {
                AscendC::Reg::Gather(old, slab, offset, mask);
                AscendC::Reg::Add(value, old, value, mask);
            }
            AscendC::Reg::Scatter(slab, value, offset, mask);
        }
        if constexpr (kAdds) {
            AscendC::Reg::LocalMemBar<AscendC::Reg::MemType::VEC_STORE, AscendC::Reg::MemType::VEC_LOAD>();
        }
    }
}
#endif

}  // namespace opgen
