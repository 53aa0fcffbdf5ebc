// Which elements the threads of one core visit. Only the device pass may include this.
#pragma once

#include "_common/kernel/basics.h"
#include "_common/kernel/events.h"
#include "_common/tiling/thread_layout.h"

namespace opgen::simt {

// Thread t visits first + t, and then every step-th.
struct Share {
    uint64_t first;
    uint64_t end;
    uint64_t step;
};

// The cores take turns.
template <typename LayoutType>
__aicore__ inline Share ShareOf(const LayoutType& layout, uint64_t threads)
{
    return {AscendC::GetBlockIdx() * threads, layout.count, AscendC::GetBlockNum() * threads};
}

// How many elements of the diagonal lie before this offset in the result.
__aicore__ inline uint64_t ElementsBefore(uint64_t offset, uint64_t count, const uint64_t* table, int result)
{
    uint64_t before = 0;
    for (int dim = static_cast<int>(table[0]) - 1; dim >= 0; --dim) {
        const uint64_t size = table[kFirstDimWord + dim * kDimWords + kSize];
        const uint64_t stride = table[kFirstOperandWord + result * kOperandWords + kStrides + dim];
        if (offset / stride >= size) {
            return before + count;
        }
        count /= size;
        before += offset / stride * count;
        offset %= stride;
    }
    return before + (offset > 0 ? 1 : 0);
}

__aicore__ inline void FillWithZeros(AscendC::TPipe& pipe, GM_ADDR address, uint64_t bytes)
{
    const uint32_t most = bytes < kZeroBytes ? static_cast<uint32_t>(bytes) : kZeroBytes;
    AscendC::TBuf<AscendC::TPosition::VECOUT> buffer;
    pipe.InitBuffer(buffer, kZeroBytes);
    AscendC::Duplicate(buffer.Get<int32_t>(), 0, (most + kLaneBytes - 1) / kLaneBytes);
    Wait<AscendC::HardEvent::V_MTE3>();
    AscendC::GlobalTensor<uint8_t> gm;
    gm.SetGlobalBuffer(address);
    for (uint64_t done = 0; done < bytes; done += most) {
        const uint32_t length = bytes - done < most ? static_cast<uint32_t>(bytes - done) : most;
        AscendC::DataCopyPad(gm[done], buffer.Get<uint8_t>(), AscendC::DataCopyExtParams{1, length, 0, 0, 0});
    }
    Wait<AscendC::HardEvent::MTE3_V>();
}

// A core's threads write the diagonal only where that core has put the zeros, so no core waits for another.
template <typename LayoutType>
__aicore__ inline Share ShareAfterZeros(AscendC::TPipe& pipe, const LayoutType& layout, GM_ADDR address,
                                        int result, uint64_t threads)
{
    const Zeros& zeros = layout.zeros;
    if (zeros.bytes == 0) {
        return ShareOf(layout, threads);
    }
    const uint64_t first = AscendC::GetBlockIdx() * zeros.bytesPerCore;
    const uint64_t end = first + zeros.bytesPerCore < zeros.bytes ? first + zeros.bytesPerCore : zeros.bytes;
    FillWithZeros(pipe, address + first, end - first);
    return {ElementsBefore(first / zeros.elementBytes, layout.count, layout.table, result),
            ElementsBefore(end / zeros.elementBytes, layout.count, layout.table, result), threads};
}

}  // namespace opgen::simt
