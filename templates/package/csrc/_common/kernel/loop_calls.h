// The scalar unit's part in register loops: their arguments, and the work between two of them.
// Only the device pass may include this.
#pragma once

#include "_common/kernel/basics.h"
#include "_common/kernel/events.h"
#include "_common/kernel/registers.h"
#include "_common/tiling/dtype.h"

namespace opgen {

template <typename T>
__aicore__ inline __ubuf__ T* Address(const AscendC::LocalTensor<T>& tensor)
{
    return (__ubuf__ T*)tensor.GetPhyAddr();
}

__aicore__ inline uint16_t Repeats(uint32_t count) { return (count + kVectorLanes - 1) / kVectorLanes; }
__aicore__ inline uint32_t LanesIf(bool truth) { return truth ? kVectorLanes : 0; }

// What Narrow must know of the dtype that `code` names.
__aicore__ inline uint16_t IsFloat16(int32_t code) { return static_cast<Dtype>(code) == Dtype::kFloat16; }
__aicore__ inline uint16_t IsBfloat16(int32_t code) { return static_cast<Dtype>(code) == Dtype::kBfloat16; }
__aicore__ inline int32_t KeptBits(int32_t code)
{
    return static_cast<Dtype>(code) == Dtype::kUint8 ? 0xFF : -1;
}
__aicore__ inline int16_t UnusedBits(int32_t code)
{
    return static_cast<Dtype>(code) == Dtype::kInt8 ? 24 : static_cast<Dtype>(code) == Dtype::kInt16 ? 16 : 0;
}

// Of a mask that a loop has stored.
__aicore__ inline bool AnyLaneSet(const AscendC::LocalTensor<uint32_t>& mask)
{
    Wait<AscendC::HardEvent::V_S>();
    uint64_t bits = 0;
    for (uint32_t pair = 0; pair < kMaskWords / 2; ++pair) {
        bits |= As<uint64_t>(mask).GetValue(pair);
    }
    Wait<AscendC::HardEvent::S_V>();
    return (bits & 0x1111111111111111) != 0;
}

}  // namespace opgen
