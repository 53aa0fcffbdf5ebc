// Queues and buffers at fixed addresses, ordered by flags. They have the methods of TPipe, TQue and TBuf,
// whose set-up and bookkeeping would be a large part of a short call. No TPipe may exist beside them.
#pragma once

#include "kernel_operator.h"

namespace opgen {

class FixedBuffer {
public:
    template <typename T, AscendC::TPosition kPosition = AscendC::TPosition::VECCALC>
    __aicore__ inline AscendC::LocalTensor<T> Get() const
    {
        return AscendC::LocalTensor<T>(kPosition, address_, bytes_ / sizeof(T));
    }

private:
    friend class FixedPipe;
    uint32_t address_;
    uint32_t bytes_;
};

// Its buffers go round in order. Each has an event number, for a flag that says filled and one that says
// free.
template <AscendC::TPosition kPosition>
class FixedQueue {
public:
    template <typename T>
    __aicore__ inline AscendC::LocalTensor<T> AllocTensor() const
    {
        AscendC::WaitFlag<kFree>(filling_.event);
        return AscendC::LocalTensor<T>(kPosition, filling_.address, bytes_ / sizeof(T));
    }

    template <typename T>
    __aicore__ inline void EnQue(const AscendC::LocalTensor<T>&)
    {
        AscendC::SetFlag<kFilled>(filling_.event);
        filling_ = After(filling_);
    }

    template <typename T>
    __aicore__ inline AscendC::LocalTensor<T> DeQue() const
    {
        AscendC::WaitFlag<kFilled>(emptying_.event);
        return AscendC::LocalTensor<T>(kPosition, emptying_.address, bytes_ / sizeof(T));
    }

    template <typename T>
    __aicore__ inline void FreeTensor(const AscendC::LocalTensor<T>&)
    {
        AscendC::SetFlag<kFree>(emptying_.event);
        emptying_ = After(emptying_);
    }

private:
    friend class FixedPipe;
    static constexpr bool kIsInput = kPosition == AscendC::TPosition::VECIN;
    static constexpr auto kFilled = kIsInput ? AscendC::HardEvent::MTE2_V : AscendC::HardEvent::V_MTE3;
    static constexpr auto kFree = kIsInput ? AscendC::HardEvent::V_MTE2 : AscendC::HardEvent::MTE3_V;

    struct Buffer {
        uint32_t address;
        int32_t event;
    };

    __aicore__ inline Buffer After(const Buffer& buffer) const
    {
        const Buffer next{buffer.address + bytes_, buffer.event + 1};
        return next.address == end_ ? first_ : next;
    }

    Buffer first_;
    Buffer filling_;
    Buffer emptying_;
    uint32_t bytes_;
    uint32_t end_;
};

// Hands out UB, in whole blocks, and at most six event numbers for the inputs and six for the results.
class FixedPipe {
public:
    __aicore__ inline FixedPipe()
    {
        AscendC::InitSocState();
        for (int32_t event = 0; event < kEvents; ++event) {
            AscendC::SetFlag<AscendC::HardEvent::V_MTE2>(event);
            AscendC::SetFlag<AscendC::HardEvent::MTE3_V>(event);
        }
    }

    // A flag that is left set would hang a later kernel.
    __aicore__ inline ~FixedPipe()
    {
        for (int32_t event = 0; event < kEvents; ++event) {
            AscendC::WaitFlag<AscendC::HardEvent::V_MTE2>(event);
            AscendC::WaitFlag<AscendC::HardEvent::MTE3_V>(event);
        }
        AscendC::PipeBarrier<PIPE_ALL>();
    }

    __aicore__ inline void InitBuffer(FixedBuffer& buffer, uint32_t bytes)
    {
        buffer.address_ = end_;
        buffer.bytes_ = bytes;
        end_ += bytes;
    }

    template <AscendC::TPosition kPosition>
    __aicore__ inline void InitBuffer(FixedQueue<kPosition>& queue, int32_t buffers, uint32_t bytes)
    {
        constexpr int kSide = FixedQueue<kPosition>::kIsInput ? 0 : 1;
        queue.first_ = queue.filling_ = queue.emptying_ = {end_, events_[kSide]};
        queue.bytes_ = bytes;
        queue.end_ = end_ += buffers * bytes;
        events_[kSide] += buffers;
    }

private:
    static constexpr int32_t kEvents = 6;
    uint32_t end_ = 0;
    int32_t events_[2] = {};
};

}  // namespace opgen
