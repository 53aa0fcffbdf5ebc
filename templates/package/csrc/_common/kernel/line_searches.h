// Finding an element in each line of a general row kernel's tile, in registers: by its value or by its
// position. Only the device pass may include this.
#pragma once

#include "_common/kernel/line_loops.h"

namespace opgen::lines {

// The lanes that hold the wanted value or NaN get their score, and the others 0. Scores fall along a line, so
// the highest marks the first.
template <int kCount, int kChangeByStep, int kChange = 0, typename T>
__simd_callee__ inline void Score(FloatReg& dst, __ubuf__ T* src, uint32_t step, Reg::RegTensor<T>& wanted,
                                  FloatReg& scores, Reg::MaskReg& mask)
{
    if constexpr (kCount == 1) {
        Reg::RegTensor<T> lanes;
        Reg::MaskReg isFound;
        Reg::LoadAlign(lanes, src);
        Reg::Compare<T, AscendC::CMPMODE::EQ>(isFound, lanes, wanted, mask);
        if constexpr (AscendC::IsSameType<T, float>::value) {
            Reg::MaskReg isNumber;
            Reg::Compare<T, AscendC::CMPMODE::EQ>(isNumber, lanes, lanes, mask);
            Reg::Select(isFound, isFound, mask, isNumber);
        }
        Reg::Adds(dst, scores, float{kChange}, isFound);
    } else {
        FloatReg later;
        constexpr int kHalf = kCount / 2;
        Score<kHalf, kChangeByStep, kChange>(dst, src, step, wanted, scores, mask);
        Score<kHalf, kChangeByStep, kChange + kHalf * kChangeByStep>(later, src + kHalf * step, step, wanted,
                                                                     scores, mask);
        Reg::Max(dst, dst, later, mask);
    }
}

constexpr uint16_t kScoredTogether = 4;  // enough to hide the latency of the step that keeps the best
constexpr float kFirstScore = 1 << 16;   // a tile has fewer lanes

// A line's last register has `lastLanes`, and the groups and the rest come before it.
template <bool kDown, typename T>
__simd_vf__ inline void FindLoop(__ubuf__ int32_t* dst, __ubuf__ T* src, __ubuf__ T* values, int32_t first,
                                 uint32_t pitch, uint32_t lastLanes, uint16_t lines, uint16_t groups,
                                 uint16_t rest)
{
    constexpr int kChange = kDown ? -1 : -kVectorLanes;
    const uint32_t step = Offset<kDown>(0, 1, pitch);
    Reg::RegTensor<T> wanted;
    FloatReg firstScores, scores, best, own;
    IntReg positions;
    Reg::MaskReg all = Reg::CreateMask<float>();
    Reg::MaskReg last = Reg::UpdateMask<float>(lastLanes);
    if constexpr (kDown) {
        Reg::Duplicate(firstScores, kFirstScore);
    } else {
        Reg::Arange<float, Reg::IndexOrder::DECREASE_ORDER>(firstScores, kFirstScore - (kVectorLanes - 1));
    }
    for (uint16_t line = 0; line < lines; ++line) {
        __ubuf__ T* start = src + Offset<kDown>(line, 0, pitch);
        LoadReduced<kDown>(wanted, values, line);
        Reg::Move(scores, firstScores);
        Reg::Duplicate(best, 0.0f);
        for (uint16_t group = 0; group < groups; ++group) {
            Score<kScoredTogether, kChange>(own, start + group * kScoredTogether * step, step, wanted, scores,
                                            all);
            Reg::Max(best, best, own, all);
            Reg::Adds(scores, scores, float{kScoredTogether * kChange}, all);
        }
        for (uint16_t i = 0; i < rest; ++i) {
            Score<1, kChange>(own, start + (groups * kScoredTogether + i) * step, step, wanted, scores, all);
            Reg::Max(best, best, own, all);
            Reg::Adds(scores, scores, float{kChange}, all);
        }
        Score<1, kChange>(own, start + (groups * kScoredTogether + rest) * step, step, wanted, scores, last);
        Reg::Max(best, best, own, all);
        if constexpr (!kDown) {
            Reg::Reduce<Reg::ReduceType::MAX>(best, best, all);
        }
        Reg::Muls(best, best, -1.0f, all);
        Reg::Adds(best, best, kFirstScore, all);
        Reg::Cast<int32_t, float, kToIntNearest>(positions, best, all);
        Reg::Adds(positions, positions, first, all);
        if constexpr (kDown) {
            Reg::StoreAlign(dst + line * kVectorLanes, positions, all);
        } else {
            Reg::StoreAlign<int32_t, Reg::StoreDist::DIST_FIRST_ELEMENT_B32>(dst + line, positions, all);
        }
    }
}

// The position at which each line, of one row or column, first has its value or NaN.
template <typename T>
__aicore__ inline void Find(const Ints& positions, const AscendC::LocalTensor<T>& full,
                            const AscendC::LocalTensor<T>& values, const Tile& tile)
{
    const bool down = tile.tiling->reducesDown;
    const uint32_t whole = down ? tile.rows - 1 : (tile.cols - 1) / kVectorLanes;
    const auto groups = static_cast<uint16_t>(whole / kScoredTogether);
    const auto rest = static_cast<uint16_t>(whole % kScoredTogether);
    if (down) {
        asc_vf_call<FindLoop<true, T>>(Address(positions), Address(full), Address(values),
                                       static_cast<int32_t>(tile.firstRow), tile.pitch,
                                       uint32_t{kVectorLanes}, Repeats(tile.cols), groups, rest);
    } else {
        asc_vf_call<FindLoop<false, T>>(
            Address(positions), Address(full), Address(values), static_cast<int32_t>(tile.firstCol),
            tile.pitch, tile.cols - whole * kVectorLanes, static_cast<uint16_t>(tile.lines), groups, rest);
    }
}

__simd_vf__ inline void PickLoop(__ubuf__ float* dst, __ubuf__ float* src, __ubuf__ int32_t* positions,
                                 int32_t first, uint32_t length, int32_t along, int32_t between,
                                 uint32_t count, uint16_t repeats)
{
    IntReg offsets, starts;
    FloatReg picked, zeros;
    Reg::MaskReg isHere;
    Reg::Duplicate(zeros, 0.0f);
    for (uint16_t i = 0; i < repeats; ++i) {
        Reg::MaskReg mask = Reg::UpdateMask<float>(count);
        Reg::LoadAlign(offsets, positions + i * kVectorLanes);
        Reg::Adds(offsets, offsets, -first, mask);
        Reg::Compares<uint32_t, AscendC::CMPMODE::LT>(isHere, (UintReg&)offsets, length, mask);
        Reg::Muls(offsets, offsets, along, isHere);
        Reg::Arange(starts, i * kVectorLanes);
        Reg::Muls(starts, starts, between, isHere);
        Reg::Add(offsets, offsets, starts, isHere);
        Reg::Gather(picked, src, (UintReg&)offsets, isHere);
        Reg::Select(picked, picked, zeros, isHere);
        Reg::StoreAlign(dst + i * kVectorLanes, picked, mask);
    }
}

// Each line's element at its position. One that lies outside the tile gives 0.
__aicore__ inline void Pick(const Floats& reduced, const Floats& full, const Ints& positions,
                            const Tile& tile)
{
    const bool down = tile.tiling->reducesDown;
    asc_vf_call<PickLoop>(Address(reduced), Address(full), Address(positions), tile.FirstInLine(),
                          down ? tile.rows : tile.cols, static_cast<int32_t>(down ? tile.pitch : 1),
                          static_cast<int32_t>(down ? 1 : tile.pitch), tile.lines, Repeats(tile.lines));
}

}  // namespace opgen::lines
