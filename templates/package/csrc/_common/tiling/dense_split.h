// The tiling data of a pointwise launch whose tensors are all dense. A core starts later for each 64 bytes of
// arguments, so this holds only what the kernel cannot know from its own source.
#pragma once

#include "_common/tiling/layout.h"

namespace opgen {

// An operand's byte is its Dtype and these.
constexpr uint8_t kDtypeBits = 0x0F;
constexpr uint8_t kInQueueBit = 0x10;
constexpr uint8_t kBypassesL2Bit = 0x20;

template <int kOperands>
struct DenseSplit {
    uint32_t elements;
    uint32_t unused;  // as in UbMap
    uint16_t unitsPerCore;
    uint16_t tile;
    uint8_t coresWithOneMore;
    uint8_t unitLanes;  // in kCompareLanes
    uint8_t buffers;
    Dtype packed[2];
    uint8_t operands[kOperands];  // the inputs, then the results
};

}  // namespace opgen
