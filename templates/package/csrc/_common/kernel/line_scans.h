// Running extremes down the rows of a general row kernel's tile, in registers. Only the device pass may
// include this.
#pragma once

#include "_common/kernel/line_reductions.h"
#include "_common/kernel/tile_scans.h"

namespace opgen::lines {

template <Operation kOperation, typename T>
__simd_vf__ inline void ScanDown(__ubuf__ T* dst, __ubuf__ T* src, T identity, uint32_t pitch, uint16_t slabs,
                                 uint16_t count)
{
    Reg::RegTensor<T> total, own;
    uint32_t cols = pitch;
    for (uint16_t slab = 0; slab < slabs; ++slab) {
        Reg::MaskReg mask = Reg::UpdateMask<T>(cols);
        Reg::Duplicate(total, identity);
        for (uint16_t row = 0; row < count; ++row) {
            Reg::LoadAlign(own, src + row * pitch + slab * kVectorLanes);
            Combine<kOperation>(total, own, mask);
            Reg::StoreAlign(dst + row * pitch + slab * kVectorLanes, total, mask);
        }
    }
}

// Shorter rows would leave most of each register idle.
template <Operation kOperation, typename T>
__aicore__ inline void Scan(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                            const Floats& scratch, const Tile& tile)
{
    if (tile.tiling->reducesDown && tile.pitch >= kVectorLanes) {
        asc_vf_call<ScanDown<kOperation, T>>(Address(dst), Address(src), rows::Identity<kOperation, T>(),
                                             tile.pitch, Repeats(tile.pitch),
                                             static_cast<uint16_t>(tile.rows));
    } else {
        rows::Scan<kOperation>(dst, src, scratch, tile);
    }
}

}  // namespace opgen::lines
