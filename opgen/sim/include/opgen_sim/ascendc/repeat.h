// What the vector instructions share: masks, repeats and strides.
#pragma once

#include "opgen_sim/ascendc/tensor.h"
#include "opgen_sim/calls/vector.h"

namespace opgen_sim {

// A mask argument in either of its forms: a number of lanes, or a bit for each lane.
class Mask {
public:
    template <typename Count, std::enable_if_t<std::is_convertible_v<Count, int64_t>, int> = 0>
    Mask(Count count) : lanes_{Lanes::kFirstLanes, true, int64_t(count), {0, 0}, 0}
    {
    }

    // Wider elements have at most 64 lanes, so their mask may be a single word.
    template <typename Word, std::enable_if_t<std::is_same_v<const Word, const uint64_t>, int> = 0>
    Mask(Word* bits) : lanes_{Lanes::kLaneBits, true, 0, {0, 0}, 0}, bits_(bits)
    {
    }

    Lanes Repeat(int64_t repeats, int element_bytes, bool sets_mask) const
    {
        Lanes lanes = lanes_;
        lanes.repeats = repeats;
        lanes.sets_mask = sets_mask;
        if (bits_ != nullptr && sets_mask) {
            lanes.bits[0] = bits_[0];
            lanes.bits[1] = element_bytes <= 2 ? bits_[1] : 0;
        }
        return lanes;
    }

private:
    Lanes lanes_;
    const uint64_t* bits_ = nullptr;
};

inline Lanes Count(int64_t count, bool sets_mask = true)
{
    return {Lanes::kCount, sets_mask, count, {0, 0}, 0};
}

template <typename T>
Operand Scalar(const T& value)
{
    return {{}, 1, 8, true, BitsOf(value)};
}

}  // namespace opgen_sim

namespace AscendC {

enum class MaskMode : uint8_t { NORMAL, COUNTER };

constexpr uint64_t MASK_PLACEHOLDER = 0;
constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {0, 0};

struct UnaryRepeatParams {
    UnaryRepeatParams() {}
    UnaryRepeatParams(uint16_t dst_block, uint16_t src_block, uint8_t dst_repeat, uint8_t src_repeat)
        : dstBlkStride(dst_block), srcBlkStride(src_block), dstRepStride(dst_repeat), srcRepStride(src_repeat)
    {
    }

    uint16_t dstBlkStride = 1;
    uint16_t srcBlkStride = 1;
    uint8_t dstRepStride = 8;
    uint8_t srcRepStride = 8;
};

struct BinaryRepeatParams {
    BinaryRepeatParams() {}
    BinaryRepeatParams(uint8_t dst_block, uint8_t src0_block, uint8_t src1_block, uint8_t dst_repeat,
                       uint8_t src0_repeat, uint8_t src1_repeat)
        : dstBlkStride(dst_block), src0BlkStride(src0_block), src1BlkStride(src1_block),
          dstRepStride(dst_repeat), src0RepStride(src0_repeat), src1RepStride(src1_repeat)
    {
    }

    uint8_t dstBlkStride = 1;
    uint8_t src0BlkStride = 1;
    uint8_t src1BlkStride = 1;
    uint8_t dstRepStride = 8;
    uint8_t src0RepStride = 8;
    uint8_t src1RepStride = 8;
};

inline void SetMaskCount(OPGEN_SIM_SITE)
{
    opgen_sim::SetCounterMode(true, {"SetMaskCount", site});
}

inline void SetMaskNorm(OPGEN_SIM_SITE)
{
    opgen_sim::SetCounterMode(false, {"SetMaskNorm", site});
}

inline void ResetMask(OPGEN_SIM_SITE)
{
    opgen_sim::SetMaskRegister(UINT64_MAX, UINT64_MAX, {"ResetMask", site});
}

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low, OPGEN_SIM_SITE)
{
    opgen_sim::SetMaskRegister(high, low, {"SetVectorMask", site});
}

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t length, OPGEN_SIM_SITE)
{
    opgen_sim::SetMaskLength(length, sizeof(T), mode == MaskMode::COUNTER, {"SetVectorMask", site});
}

// Internal to the vendor's library, but its own operators call it.
struct AscendCUtils {
    template <typename T>
    static void SetMask(int32_t length, OPGEN_SIM_SITE)
    {
        SetVectorMask<T>(length, site);
    }
};

}  // namespace AscendC

// A tensor with the strides that `params` holds for it, under the name dst, src, src0 or src1.
#define OPGEN_SIM_STRIDED(name) ::opgen_sim::Operand{name.ref, params.name##BlkStride, params.name##RepStride}
