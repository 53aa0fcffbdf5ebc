// Instructions that move lanes about within UB, or number them.
#pragma once

#include "opgen_sim/ascendc/repeat.h"

namespace AscendC {

struct BrcbRepeatParams {
    BrcbRepeatParams() {}
    BrcbRepeatParams(uint16_t block, uint16_t repeat) : dstBlkStride(block), dstRepStride(repeat) {}

    uint16_t dstBlkStride = 1;
    uint16_t dstRepStride = 8;
};

struct GatherRepeatParams {
    GatherRepeatParams() {}
    GatherRepeatParams(uint8_t block, uint8_t repeat) : dstBlkStride(block), dstRepStride(repeat) {}

    uint8_t dstBlkStride = 1;
    uint16_t dstRepStride = 8;
};

struct GatherMaskParams {
    GatherMaskParams() {}
    GatherMaskParams(uint8_t src_block, uint16_t repeats, uint16_t src_repeat, uint8_t pattern_repeat)
        : src0BlockStride(src_block), repeatTimes(repeats), src0RepeatStride(src_repeat),
          src1RepeatStride(pattern_repeat)
    {
    }

    uint8_t src0BlockStride = 1;
    uint16_t repeatTimes = 0;
    uint16_t src0RepeatStride = 8;
    uint8_t src1RepeatStride = 8;
};

struct CopyRepeatParams {
    CopyRepeatParams() {}
    CopyRepeatParams(uint16_t dst_block, uint16_t src_block, uint16_t dst_repeat, uint16_t src_repeat)
        : dstStride(dst_block), srcStride(src_block), dstRepeatSize(dst_repeat), srcRepeatSize(src_repeat)
    {
    }

    uint16_t dstStride = 1;
    uint16_t srcStride = 1;
    uint16_t dstRepeatSize = 8;
    uint16_t srcRepeatSize = 8;
};

constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = opgen_sim::BlockList::kBlocks;

struct TransDataTo5HDParams {
    TransDataTo5HDParams() {}
    TransDataTo5HDParams(bool dst_high, bool src_high, uint8_t repeats, uint16_t dst_repeat, uint16_t src_repeat)
        : dstHighHalf(dst_high), srcHighHalf(src_high), repeatTimes(repeats), dstRepStride(dst_repeat),
          srcRepStride(src_repeat)
    {
    }

    bool dstHighHalf = false;
    bool srcHighHalf = false;
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0;
    uint16_t srcRepStride = 0;
};

template <typename T>
void CreateVecIndex(LocalTensor<T> dst, const T& first, uint32_t count, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(CreateVecIndex, T, kVecIndex);
    opgen_sim::FillIndices(opgen_sim::kDTypeOf<T>, opgen_sim::Count(count), {dst.ref},
                           opgen_sim::BitsOf(first), {"CreateVecIndex", site});
}

template <typename T>
void CreateVecIndex(LocalTensor<T>& dst, const T& first, opgen_sim::Mask mask, int64_t repeats,
                    uint16_t dstBlkStride, uint8_t dstRepStride, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_REPEAT_DTYPE(CreateVecIndex, T, kVecIndex);
    opgen_sim::FillIndices(opgen_sim::kDTypeOf<T>, mask.Repeat(repeats, sizeof(T), true),
                           {dst.ref, dstBlkStride, dstRepStride}, opgen_sim::BitsOf(first),
                           {"CreateVecIndex", site});
}

// The offsets and the base are in bytes.
template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets,
            uint32_t base, uint32_t count, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(Gather, T, kGather);
    opgen_sim::GatherElements(sizeof(T), opgen_sim::Count(count), {dst.ref}, src.ref, offsets.ref, base,
                              {"Gather", site});
}

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets,
            uint32_t base, opgen_sim::Mask mask, int64_t repeats, uint16_t dstRepStride, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_REPEAT_DTYPE(Gather, T, kGather);
    opgen_sim::GatherElements(sizeof(T), mask.Repeat(repeats, sizeof(T), true), {dst.ref, 1, dstRepStride},
                              src.ref, offsets.ref, base, {"Gather", site});
}

template <typename T>
void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets,
             int64_t repeats, const GatherRepeatParams& params, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(Gatherb, T, kGatherBlocks);
    opgen_sim::GatherBlocks(OPGEN_SIM_STRIDED(dst), src.ref, offsets.ref, repeats, {"Gatherb", site});
}

template <typename T, typename U>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& pattern,
                bool byCount, uint32_t count, const GatherMaskParams& params, uint64_t& kept, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(GatherMask, T, kGatherMask);
    static_assert(std::is_unsigned_v<U> && sizeof(U) == sizeof(T),
                  "[dtype] the pattern of GatherMask must be unsigned and as wide as the elements");
    kept = opgen_sim::CompressLanes(sizeof(T), dst.ref,
                                    {src.ref, params.src0BlockStride, params.src0RepeatStride},
                                    {pattern.ref, 1, params.src1RepeatStride}, byCount ? int64_t(count) : -1,
                                    params.repeatTimes, {"GatherMask", site});
}

template <typename T>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t pattern, bool byCount,
                uint32_t count, const GatherMaskParams& params, uint64_t& kept, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(GatherMask, T, kGatherMask);
    kept = opgen_sim::CompressLanes(
        sizeof(T), dst.ref, {src.ref, params.src0BlockStride, params.src0RepeatStride},
        opgen_sim::Scalar(pattern), byCount ? int64_t(count) : -1, params.repeatTimes, {"GatherMask", site});
}

template <typename T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t repeats,
          const BrcbRepeatParams& params, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(Brcb, T, kGather);
    opgen_sim::BroadcastToBlocks(sizeof(T), OPGEN_SIM_STRIDED(dst), src.ref, repeats, {"Brcb", site});
}

template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, opgen_sim::Mask mask, int64_t repeats,
          const CopyRepeatParams& params, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_REPEAT_DTYPE(Copy, T, kGather);
    opgen_sim::CopyLanes(opgen_sim::kDTypeOf<T>, mask.Repeat(repeats, sizeof(T), isSetMask),
                         {dst.ref, params.dstStride, params.dstRepeatSize},
                         {src.ref, params.srcStride, params.srcRepeatSize}, {"Copy", site});
}

// A 16 x 16 matrix of 16-bit elements.
template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(Transpose, T, kTranspose);
    opgen_sim::Transpose16x16(dst.ref, src.ref, {"Transpose", site});
}

template <typename T>
void TransDataTo5HD(const LocalTensor<T> (&dstList)[NCHW_CONV_ADDR_LIST_SIZE],
                    const LocalTensor<T> (&srcList)[NCHW_CONV_ADDR_LIST_SIZE],
                    const TransDataTo5HDParams& params, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(TransDataTo5HD, T, kTransData);
    opgen_sim::BlockList dst{{}, params.dstRepStride, params.dstHighHalf};
    opgen_sim::BlockList src{{}, params.srcRepStride, params.srcHighHalf};
    for (int32_t at = 0; at < NCHW_CONV_ADDR_LIST_SIZE; ++at) {
        dst.blocks[at] = dstList[at].ref;
        src.blocks[at] = srcList[at].ref;
    }
    opgen_sim::TransposeBlocks(sizeof(T), dst, src, params.repeatTimes, {"TransDataTo5HD", site});
}

}  // namespace AscendC
