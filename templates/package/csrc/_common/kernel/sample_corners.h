// From a tile of a grid's points to the offset and the weight of each corner of their cells.
#pragma once

#include "_common/kernel/basics.h"
#include "_common/kernel/words.h"
#include "_common/tiling/sample_layout.h"

namespace opgen {

// Each table has a tile's lanes for each corner. Offsets are worked out in floats, which hold them exactly.
class CornerTables {
public:
    __aicore__ inline explicit CornerTables(const SampleTiling& tiling)
        : tiling_(tiling), lanes_(tiling.tilePoints)
    {
    }

    // The tables, and then kSampleWorkLanes and one more for each point.
    __aicore__ inline void Init(const Floats& room)
    {
        offsets = room;
        weights = offsets[tiling_.corners * lanes_];
        coordinates = weights[tiling_.corners * lanes_];
        cells_ = coordinates[3 * lanes_];
        sides_ = cells_[2 * lanes_];
        shares_ = sides_[2 * lanes_];
        position_ = shares_[2 * lanes_];
        spare_ = position_[lanes_];
        pointOffsets_ = As<int32_t>(spare_[lanes_]);
        CountFrom(pointOffsets_, 0, lanes_);
        AscendC::Muls(pointOffsets_, pointOffsets_, static_cast<int32_t>(tiling_.dims * sizeof(float)),
                      lanes_);
    }

    // From `coordinates`.
    __aicore__ inline void Build(uint32_t elementBytes) const
    {
        int32_t stride = 1;
        for (uint32_t axis = 0; axis < tiling_.dims; stride *= tiling_.sizes[axis++]) {
            const float size = static_cast<float>(int32_t{tiling_.sizes[axis]});
            VectorBarrier();
            AscendC::Gather(position_, coordinates, As<uint32_t>(pointOffsets_), axis * sizeof(float),
                            lanes_);
            Unnormalise(size);
            FindCells(size);
            FindSides(size, static_cast<float>(stride));
            AddAxis(axis);
        }
        const uint32_t all = tiling_.corners * lanes_;
        VectorBarrier();
        AscendC::Mins(offsets, offsets, static_cast<float>(int32_t{tiling_.zeroAt}), all);
        VectorBarrier();
        AscendC::Muls(offsets, offsets, elementBytes == 2 ? 2.0f : 4.0f, all);
        VectorBarrier();
        AscendC::Cast(As<int32_t>(offsets), offsets, AscendC::RoundMode::CAST_RINT, all);
    }

    Floats offsets;
    Floats weights;
    Floats coordinates;

private:
    __aicore__ inline void Shift(const Floats& to, const Floats& from, float by, uint32_t sides = 1) const
    {
        VectorBarrier();
        AscendC::Adds(to, from, by, sides * lanes_);
    }

    __aicore__ inline void Scale(const Floats& to, const Floats& from, float by, uint32_t sides = 1) const
    {
        VectorBarrier();
        AscendC::Muls(to, from, by, sides * lanes_);
    }

    // To pixels, and reflected if that is the padding.
    __aicore__ inline void Unnormalise(float size) const
    {
        const float span = tiling_.alignsCorners ? size - 1 : size;
        Shift(position_, position_, 1);
        Scale(position_, position_, span / 2);
        if (tiling_.padding == GridPadding::kReflection && span > 0) {
            VectorBarrier();
            AscendC::Abs(position_, position_, lanes_);
            Scale(spare_, position_, 1 / (2 * span));
            VectorBarrier();
            AscendC::Cast(cells_, spare_, AscendC::RoundMode::CAST_TRUNC, lanes_);
            VectorBarrier();
            AscendC::Axpy(position_, cells_, -2 * span, lanes_);
            Scale(spare_, position_, -1);
            Shift(spare_, spare_, 2 * span);
            VectorBarrier();
            AscendC::Min(position_, position_, spare_, lanes_);
        }
        Shift(position_, position_, tiling_.alignsCorners ? 0.0f : -0.5f);
    }

    // The near cell, and each side's share. NaN goes where PyTorch's kernels for images and volumes put it.
    __aicore__ inline void FindCells(float size) const
    {
        const bool clips = tiling_.padding != GridPadding::kZeros;
        const bool keepsNan = !clips && tiling_.dims == 2;
        const float low = clips ? 0 : -2;
        const float high = clips ? size - 1 : size + 1;
        const Mask isNumber = As<uint8_t>(sides_);
        VectorBarrier();
        if (keepsNan) {
            AscendC::Sub(spare_, position_, position_, lanes_);
        }
        AscendC::Compare(isNumber, position_, position_, AscendC::CMPMODE::EQ, lanes_);
        VectorBarrier();
        AscendC::Select(position_, isNumber, position_, clips && tiling_.dims == 3 ? high : low,
                        AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE, lanes_);
        VectorBarrier();
        AscendC::Maxs(position_, position_, low, lanes_);
        VectorBarrier();
        AscendC::Mins(position_, position_, high, lanes_);
        VectorBarrier();
        if (tiling_.corners == 1) {
            AscendC::Cast(cells_, position_, AscendC::RoundMode::CAST_RINT, lanes_);
            return;
        }
        const Floats farShares = shares_[lanes_];
        AscendC::Cast(cells_, position_, AscendC::RoundMode::CAST_FLOOR, lanes_);
        Shift(cells_[lanes_], cells_, 1);
        AscendC::Sub(farShares, position_, cells_, lanes_);
        VectorBarrier();
        AscendC::Sub(shares_, cells_[lanes_], position_, lanes_);
        if (keepsNan) {
            AscendC::Add(farShares, farShares, spare_, lanes_);
        }
    }

    // Each side's offset along this axis. Outside, it is so large that any sum of them lies past the plane.
    __aicore__ inline void FindSides(float size, float stride) const
    {
        constexpr float kFarOutside = 1 << 19;
        const uint32_t sides = tiling_.corners == 1 ? 1 : 2;
        const float middle = (size - 1) / 2;
        Shift(sides_, cells_, -middle, sides);
        VectorBarrier();
        AscendC::Abs(sides_, sides_, sides * lanes_);
        Shift(sides_, sides_, -middle, sides);
        VectorBarrier();
        AscendC::Maxs(sides_, sides_, 0.0f, sides * lanes_);
        Scale(sides_, sides_, kFarOutside, sides);
        VectorBarrier();
        AscendC::Axpy(sides_, cells_, stride, sides * lanes_);
    }

    // Each corner so far becomes one for each side: the far ones first, since the near ones replace them.
    __aicore__ inline void AddAxis(uint32_t axis) const
    {
        const bool isLinear = tiling_.corners > 1;
        if (axis == 0) {
            Shift(offsets, sides_, 0, isLinear ? 2 : 1);
            if (isLinear) {
                AscendC::Adds(weights, shares_, 0.0f, 2 * lanes_);
            }
            return;
        }
        const uint32_t known = isLinear ? lanes_ << axis : lanes_;
        for (int32_t side = isLinear ? 1 : 0; side >= 0; --side) {
            VectorBarrier();
            for (uint32_t at = 0; at < known; at += lanes_) {
                AscendC::Add(offsets[side * known + at], offsets[at], sides_[side * lanes_], lanes_);
                if (isLinear) {
                    AscendC::Mul(weights[side * known + at], weights[at], shares_[side * lanes_], lanes_);
                }
            }
        }
    }

    const SampleTiling& tiling_;
    const uint32_t lanes_;
    Floats cells_;  // these three have the near side, and then the far one
    Floats sides_;
    Floats shares_;
    Floats position_;
    Floats spare_;
    Ints pointOffsets_;
};

}  // namespace opgen
