// Transposing a matrix within UB, 16 blocks at a time.
#pragma once

#include "_common/kernel/basics.h"
#include "_common/tiling/sizes.h"

namespace opgen {

// Rows start blocks, `pitch` bytes apart.
struct UbMatrix {
    Bytes data;
    uint32_t pitch;
};

// Both have room for whole patches: 16 rows of the source by one block, or 32 rows if the elements are bytes.
template <typename T>
__aicore__ inline void TransposeMatrix(const UbMatrix& dst, const UbMatrix& src, uint32_t rows, uint32_t cols)
{
    constexpr uint32_t kListed = 16;
    constexpr uint32_t kHalves = sizeof(T) == 1 ? 2 : 1;  // a call takes half of each block of bytes
    constexpr uint32_t kPatchRows = kListed * kHalves;
    constexpr uint32_t kPatchCols = kBlockBytes / sizeof(T);
    constexpr uint32_t kRowBlocks = kPatchRows / kPatchCols;  // of a transposed patch
    const uint32_t down = CeilDiv(rows, kPatchRows);
    const uint32_t across = CeilDiv(cols, kPatchCols);
    // Each call costs the scalar unit 32 addresses, so its repeats take the longer way.
    const bool repeatsDown = down > across;
    const uint32_t srcSteps[2] = {kBlockBytes, kPatchRows * src.pitch};
    const uint32_t dstSteps[2] = {kPatchCols * dst.pitch, kRowBlocks * kBlockBytes};
    const uint32_t repeats = repeatsDown ? down : across;
    const uint32_t strides = repeats > 1 ? 1 : 0;  // a lone repeat would start one stride on
    AscendC::TransDataTo5HDParams params(
        false, false, static_cast<uint8_t>(repeats),
        static_cast<uint16_t>(strides * dstSteps[repeatsDown] / kBlockBytes),
        static_cast<uint16_t>(strides * srcSteps[repeatsDown] / kBlockBytes));
    AscendC::LocalTensor<T> dstList[kListed];
    AscendC::LocalTensor<T> srcList[kListed];
    for (uint32_t line = 0; line < (repeatsDown ? across : down); ++line) {
        for (uint32_t part = 0; part < kHalves * kHalves; ++part) {
            params.dstHighHalf = part / 2 != 0;
            params.srcHighHalf = part % 2 != 0;
            const uint32_t from = line * srcSteps[!repeatsDown] + part / 2 * kListed * src.pitch;
            const uint32_t to = line * dstSteps[!repeatsDown] + part % 2 * kListed * dst.pitch;
            for (uint32_t at = 0; at < kListed; ++at) {
                srcList[at] = As<T>(src.data[from + at * src.pitch]);
                dstList[at] =
                    As<T>(dst.data[to + at / kRowBlocks * dst.pitch + at % kRowBlocks * kBlockBytes]);
            }
            if (part == 2) {
                VectorBarrier();  // it writes the other halves of the same blocks
            }
            AscendC::TransDataTo5HD(dstList, srcList, params);
        }
    }
}

}  // namespace opgen
