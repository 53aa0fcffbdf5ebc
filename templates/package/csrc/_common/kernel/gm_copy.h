// The one instruction by which general kernels copy between GM and UB.
#pragma once

#include "_common/kernel/basics.h"
#include "_common/tiling/sizes.h"

namespace opgen {

enum class Direction { kIn, kOut };

// In UB each starts a block. A gap runs from the end of one to the start of the next.
struct CopiedPieces {
    uint32_t count;
    uint32_t bytes;
    uint32_t gmGapBytes = 0;
    uint32_t ubGapBlocks = 0;
};

template <Direction kDirection>
__aicore__ inline void CopyGm(const Bytes& ub, GM_ADDR address, const CopiedPieces& pieces,
                              bool bypassesL2 = false)
{
    AscendC::GlobalTensor<uint8_t> gm;
    gm.SetGlobalBuffer(address);
    if (bypassesL2) {
        gm.SetL2CacheHint(AscendC::CacheMode::CACHE_MODE_DISABLE);
    }
    const uint16_t count = static_cast<uint16_t>(pieces.count);
    if constexpr (kDirection == Direction::kIn) {
        const AscendC::DataCopyExtParams shape{count, pieces.bytes, pieces.gmGapBytes, pieces.ubGapBlocks, 0};
        const AscendC::DataCopyPadExtParams<uint8_t> noPadding{false, 0, 0, 0};
        AscendC::DataCopyPad(ub, gm, shape, noPadding);
    } else {
        const AscendC::DataCopyExtParams shape{count, pieces.bytes, pieces.ubGapBlocks, pieces.gmGapBytes, 0};
        AscendC::DataCopyPad(gm, ub, shape);
    }
}

// `count` pieces of `bytes` each. They start `gmStep` and `ubStep` bytes apart.
template <Direction kDirection>
__aicore__ inline void CopyPieces(const Bytes& ub, GM_ADDR address, uint32_t count, uint32_t bytes,
                                  uint32_t gmStep, uint32_t ubStep, bool bypassesL2 = false)
{
    const bool isOne = count == 1 || (gmStep == bytes && ubStep == bytes);
    const CopiedPieces apart{count, bytes, gmStep - bytes, (ubStep - bytes) / kBlockBytes};
    CopyGm<kDirection>(ub, address, isOne ? CopiedPieces{1, count * bytes} : apart, bypassesL2);
}

}  // namespace opgen
