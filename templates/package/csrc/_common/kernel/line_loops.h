// Register loops that follow the lines of a general row kernel's tile, across its columns or down its rows.
// Only the device pass may include this.
#pragma once

#include "_common/kernel/loop_calls.h"
#include "_common/kernel/row_tiles.h"

namespace opgen::lines {

using rows::Tile;

// Across, a loop takes each line, each of that line's rows, and the slabs of the row. Down, it takes a slab
// of columns as one line of one row, and then the tile's rows.
template <auto kAcross, auto kDown, typename... Arguments>
__aicore__ inline void Follow(const Tile& tile, Arguments... arguments)
{
    const uint16_t slabs = Repeats(tile.pitch);
    if (tile.tiling->reducesDown) {
        asc_vf_call<kDown>(arguments..., tile.pitch, slabs, uint16_t{1}, static_cast<uint16_t>(tile.rows));
    } else {
        asc_vf_call<kAcross>(arguments..., tile.pitch, static_cast<uint16_t>(tile.lines),
                             static_cast<uint16_t>(tile.lineRows), slabs);
    }
}

// Unless an input `repeats`, all the tile's lanes are one row, so that short ones fill their registers.
template <auto kAcross, auto kDown, typename... Arguments>
__aicore__ inline void FollowIf(bool repeats, const Tile& tile, Arguments... arguments)
{
    if (repeats) {
        Follow<kAcross, kDown>(tile, arguments...);
    } else {
        asc_vf_call<kAcross>(arguments..., tile.Count(), uint16_t{1}, uint16_t{1}, Repeats(tile.Count()));
    }
}

template <bool kDown>
__simd_callee__ inline void StartRow(Reg::MaskReg& mask, uint32_t& count, uint32_t pitch)
{
    if constexpr (kDown) {
        mask = Reg::UpdateMask<float>(count);
    } else {
        count = pitch;
    }
}

template <bool kDown>
__simd_callee__ inline void StartRegister(Reg::MaskReg& mask, uint32_t& count)
{
    if constexpr (!kDown) {
        mask = Reg::UpdateMask<float>(count);
    }
}

template <bool kDown>
__simd_callee__ inline uint32_t Offset(uint32_t row, uint32_t i, uint32_t rowStep,
                                       uint32_t slabStep = kVectorLanes)
{
    if constexpr (kDown) {
        return i * rowStep + row * slabStep;
    } else {
        return row * rowStep + i * slabStep;
    }
}

template <bool kDown, typename T>
__simd_callee__ inline void LoadReduced(Reg::RegTensor<T>& dst, __ubuf__ T* reduced, uint16_t line)
{
    if constexpr (kDown) {
        Reg::LoadAlign(dst, reduced + line * kVectorLanes);
    } else {
        Reg::LoadAlign<T, Reg::LoadDist::DIST_BRC_B32>(dst, reduced + line);
    }
}

}  // namespace opgen::lines
