// The tiling data of the elementwise schedulers. "Former" is every block or tile but the last.
#pragma once

#include <cstdint>

namespace Ops::Base {

struct EleBaseTilingData {
    int64_t dim0;
    int32_t coreNum;
    int32_t ubFormer;
    int64_t blockFormer;
    int64_t blockNum;
    int64_t ubLoopOfFormerBlock;
    int64_t ubLoopOfTailBlock;
    int64_t ubTailOfFormerBlock;
    int64_t ubTailOfTailBlock;
    int64_t elemNum;
    uint64_t scheMode;
};
using EleBaseTilingDataV2 = EleBaseTilingData;

// The short forms leave the rest of the arithmetic to the kernel.
struct EleBaseTilingData16B {
    int64_t dim0;
    int32_t coreNum;
    int32_t ubFormer;
};

struct EleBaseTilingData24B {
    int64_t dim0;
    int32_t coreNum;
    int32_t ubFormer;
    char scalarData[8];
};

struct EleBaseTilingData32B {
    int64_t dim0;
    int32_t coreNum;
    int32_t ubFormer;
    char scalarData[16];
};

}  // namespace Ops::Base

namespace opgen_sim::dag {

// Blocks are multiples of 512 elements, so there may be fewer of them than cores.
constexpr Ops::Base::EleBaseTilingData SplitElements(int64_t elements, int32_t cores, int32_t tile)
{
    const auto divide_up = [](int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; };
    const int64_t block = divide_up(divide_up(elements, cores), 512) * 512;
    const int64_t last_block = (elements - 1) % block + 1;
    return {elements,
            cores,
            tile,
            block,
            divide_up(elements, block),
            divide_up(block, tile),
            divide_up(last_block, tile),
            (block - 1) % tile + 1,
            (last_block - 1) % tile + 1,
            tile,
            1};
}

}  // namespace opgen_sim::dag
