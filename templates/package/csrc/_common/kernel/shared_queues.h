// The queues of the kernels that all operators share. On dav-2201 the code of a TPipe would take longer to
// fetch than a short call runs. On dav-3510 the library's calls on tensors need one.
#pragma once

#include "_common/kernel/fixed_queues.h"

namespace opgen {

#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
constexpr bool kHasSharedTPipe = true;
using SharedPipe = AscendC::TPipe;
using SharedBuffer = AscendC::TBuf<AscendC::TPosition::VECCALC>;
template <AscendC::TPosition kPosition>
using SharedQueue = AscendC::TQue<kPosition, 1>;
#else
constexpr bool kHasSharedTPipe = false;
using SharedPipe = FixedPipe;
using SharedBuffer = FixedBuffer;
template <AscendC::TPosition kPosition>
using SharedQueue = FixedQueue<kPosition>;
#endif

using SharedInputs = SharedQueue<AscendC::TPosition::VECIN>;
using SharedResults = SharedQueue<AscendC::TPosition::VECOUT>;

// Of a buffer that copies write, which on dav-2201 must be VECIN.
template <typename T>
__aicore__ inline AscendC::LocalTensor<T> Fetched(SharedBuffer& buffer)
{
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
    return buffer.Get<T>();
#else
    return buffer.Get<T, AscendC::TPosition::VECIN>();
#endif
}

// Four buffers for what goes from GM to GM with no vector instruction.
class PassingQueue {
public:
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
    __aicore__ inline PassingQueue(SharedPipe& pipe, uint32_t bytes)
    {
        pipe.InitBuffer(queue_, kBuffers, bytes);
    }

    __aicore__ inline AscendC::LocalTensor<uint8_t> Take() { return queue_.AllocTensor<uint8_t>(); }

    // Between the copies in and the copies out.
    __aicore__ inline void Turn(AscendC::LocalTensor<uint8_t>& tile)
    {
        queue_.EnQue(tile);
        tile = queue_.DeQue<uint8_t>();
    }

    __aicore__ inline void Free(AscendC::LocalTensor<uint8_t>& tile) { queue_.FreeTensor(tile); }

private:
    AscendC::TQueBind<AscendC::TPosition::VECIN, AscendC::TPosition::VECOUT, 1> queue_;
#else
    __aicore__ inline PassingQueue(SharedPipe& pipe, uint32_t bytes) : bytes_(bytes)
    {
        pipe.InitBuffer(buffer_, kBuffers * bytes);
    }

    __aicore__ inline ~PassingQueue()
    {
        for (uint32_t event = 0; event < kBuffers && event < freed_; ++event) {
            AscendC::WaitFlag<AscendC::HardEvent::MTE3_MTE2>(event);
        }
    }

    __aicore__ inline AscendC::LocalTensor<uint8_t> Take()
    {
        if (taken_ >= kBuffers) {
            AscendC::WaitFlag<AscendC::HardEvent::MTE3_MTE2>(taken_ % kBuffers);
        }
        return Fetched<uint8_t>(buffer_)[taken_++ % kBuffers * bytes_];
    }

    // Between the copies in and the copies out.
    __aicore__ inline void Turn(const AscendC::LocalTensor<uint8_t>&) const
    {
        AscendC::SetFlag<AscendC::HardEvent::MTE2_MTE3>((taken_ - 1) % kBuffers);
        AscendC::WaitFlag<AscendC::HardEvent::MTE2_MTE3>((taken_ - 1) % kBuffers);
    }

    __aicore__ inline void Free(const AscendC::LocalTensor<uint8_t>&)
    {
        AscendC::SetFlag<AscendC::HardEvent::MTE3_MTE2>(freed_++ % kBuffers);
    }

private:
    SharedBuffer buffer_;
    const uint32_t bytes_;
    uint32_t taken_ = 0;
    uint32_t freed_ = 0;
#endif
    static constexpr uint32_t kBuffers = 4;
};

}  // namespace opgen
