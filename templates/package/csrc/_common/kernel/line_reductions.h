// Reducing the lines of a general row kernel's tile in registers. Only the device pass may include this.
#pragma once

#include "_common/kernel/line_loops.h"
#include "_common/kernel/row_reductions.h"

namespace opgen::lines {

using rows::Operation;

template <Operation kOperation, typename T>
__simd_callee__ inline void Combine(Reg::RegTensor<T>& dst, Reg::RegTensor<T>& other, Reg::MaskReg& all)
{
    if constexpr (kOperation == rows::kAdd) {
        Reg::Add(dst, dst, other, all);
    } else if constexpr (kOperation == rows::kMax) {
        Reg::Max(dst, dst, other, all);
    } else {
        Reg::Min(dst, dst, other, all);
    }
}

// So many registers, which lie `step` lanes apart, as a binary tree.
template <Operation kOperation, uint32_t kCount, typename T>
__simd_callee__ inline void LoadTree(Reg::RegTensor<T>& dst, __ubuf__ T* src, uint32_t step,
                                     Reg::MaskReg& all)
{
    if constexpr (kCount == 1) {
        Reg::LoadAlign(dst, src);
    } else {
        Reg::RegTensor<T> later;
        LoadTree<kOperation, kCount / 2>(dst, src, step, all);
        LoadTree<kOperation, kCount / 2>(later, src + kCount / 2 * step, step, all);
        Combine<kOperation>(dst, later, all);
    }
}

// A tree of this many hides the latency of the step that takes it into the total, and keeps a sum's digits.
constexpr uint16_t kTreeRegisters = 8;

template <Operation kOperation, typename T>
__simd_callee__ inline void Accumulate(Reg::RegTensor<T>& total, __ubuf__ T* src, uint32_t step,
                                       uint16_t trees, uint16_t rest, Reg::MaskReg& all)
{
    Reg::RegTensor<T> term;
    for (uint16_t tree = 0; tree < trees; ++tree) {
        LoadTree<kOperation, kTreeRegisters>(term, src + tree * kTreeRegisters * step, step, all);
        Combine<kOperation>(total, term, all);
    }
    for (uint16_t i = 0; i < rest; ++i) {
        Reg::LoadAlign(term, src + (trees * kTreeRegisters + i) * step);
        Combine<kOperation>(total, term, all);
    }
}

template <Operation kOperation, typename T>
__simd_vf__ inline void ReduceDown(__ubuf__ T* dst, __ubuf__ T* src, uint32_t pitch, uint16_t slabs,
                                   uint16_t trees, uint16_t rest)
{
    Reg::RegTensor<T> total;
    Reg::MaskReg all = Reg::CreateMask<T>();
    for (uint16_t slab = 0; slab < slabs; ++slab) {
        Reg::LoadAlign(total, src + slab * kVectorLanes);
        Accumulate<kOperation>(total, src + slab * kVectorLanes + pitch, pitch, trees, rest, all);
        Reg::StoreAlign(dst + slab * kVectorLanes, total, all);
    }
}

// A row's last register has `lastLanes`, and the trees and the rest come before it.
template <Operation kOperation, typename T>
__simd_vf__ inline void ReduceAcross(__ubuf__ T* dst, __ubuf__ T* src, T identity, uint32_t pitch,
                                     uint32_t lastLanes, uint16_t lines, uint16_t lineRows, uint16_t trees,
                                     uint16_t rest)
{
    constexpr Reg::ReduceType kType = kOperation == rows::kAdd   ? Reg::ReduceType::SUM
                                      : kOperation == rows::kMax ? Reg::ReduceType::MAX
                                                                 : Reg::ReduceType::MIN;
    Reg::RegTensor<T> neutral, total, own;
    Reg::MaskReg all = Reg::CreateMask<T>();
    Reg::MaskReg last = Reg::UpdateMask<T>(lastLanes);
    Reg::Duplicate(neutral, identity);
    for (uint16_t line = 0; line < lines; ++line) {
        Reg::Duplicate(total, identity);
        for (uint16_t part = 0; part < lineRows; ++part) {
            __ubuf__ T* row = src + (line * lineRows + part) * pitch;
            Reg::LoadAlign(own, row + (trees * kTreeRegisters + rest) * kVectorLanes);
            Reg::Select(own, own, neutral, last);
            Accumulate<kOperation>(own, row, kVectorLanes, trees, rest, all);
            Combine<kOperation>(total, own, all);
        }
        Reg::Reduce<kType>(total, total, all);
        Reg::StoreAlign<T, Reg::StoreDist::DIST_FIRST_ELEMENT_B32>(dst + line, total, all);
    }
}

template <Operation kOperation, typename T>
__aicore__ inline void Reduce(const AscendC::LocalTensor<T>& reduced, const AscendC::LocalTensor<T>& full,
                              const Tile& tile)
{
    if (tile.tiling->reducesDown) {
        const uint32_t later = tile.rows - 1;
        asc_vf_call<ReduceDown<kOperation, T>>(
            Address(reduced), Address(full), tile.pitch, Repeats(tile.cols),
            static_cast<uint16_t>(later / kTreeRegisters), static_cast<uint16_t>(later % kTreeRegisters));
        return;
    }
    // Rows without padding are one.
    const uint32_t joined = tile.cols == tile.pitch ? tile.lineRows : 1;
    const uint32_t cols = joined * tile.cols;
    const uint32_t whole = cols > 0 ? (cols - 1) / kVectorLanes : 0;
    asc_vf_call<ReduceAcross<kOperation, T>>(
        Address(reduced), Address(full), rows::Identity<kOperation, T>(), joined * tile.pitch,
        cols - whole * kVectorLanes, static_cast<uint16_t>(tile.lines),
        static_cast<uint16_t>(joined > 1 ? 1 : tile.lineRows), static_cast<uint16_t>(whole / kTreeRegisters),
        static_cast<uint16_t>(whole % kTreeRegisters));
}

// The mean of each line's first few lanes, as in row_means.h.
__aicore__ inline void RoughMean(const Floats& reduced, const Floats& full, Tile tile)
{
    if (tile.tiling->reducesDown) {
        tile.rows = Min(tile.rows, rows::kBlockLanes);
    } else {
        tile.pitch *= tile.lineRows;
        tile.cols = Min<uint32_t>(tile.cols, kVectorLanes);
        tile.lineRows = 1;
    }
    Reduce<rows::kAdd>(reduced, full, tile);
    if (tile.cols > 0) {
        AscendC::Muls(reduced, reduced, 1.0f / tile.ReducedLanes(), tile.lines);
    }
}

}  // namespace opgen::lines
