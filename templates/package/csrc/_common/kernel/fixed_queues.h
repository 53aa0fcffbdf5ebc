// Queues and buffers at fixed addresses, ordered by flags. They have the methods of TPipe, TQue and TBuf,
// whose set-up and bookkeeping would be a large part of a short call. No TPipe may exist beside them.
#pragma once

#include "kernel_operator.h"

namespace opgen {

class FixedBuffer {
public:
    template <typename T>
    __aicore__ inline AscendC::LocalTensor<T> Get() const
    {
        return AscendC::LocalTensor<T>(AscendC::TPosition::VECCALC, address_, bytes_ / sizeof(T));
    }

private:
    friend class FixedPipe;
    uint32_t address_;
    uint32_t bytes_;
};

// Its buffers go round in order. Each has an event number, for one flag that says filled and one that says
// free.
template <AscendC::TPosition kPosition>
class FixedQueue {
public:
    template <typename T>
    __aicore__ inline AscendC::LocalTensor<T> AllocTensor() const
    {
        AscendC::WaitFlag<kFree>(filling_);
        return At<T>(filling_);
    }

    template <typename T>
    __aicore__ inline void EnQue(const AscendC::LocalTensor<T>&)
    {
        AscendC::SetFlag<kFilled>(filling_);
        filling_ = filling_ == last_ ? first_ : filling_ + 1;
    }

    template <typename T>
    __aicore__ inline AscendC::LocalTensor<T> DeQue() const
    {
        AscendC::WaitFlag<kFilled>(emptying_);
        return At<T>(emptying_);
    }

    template <typename T>
    __aicore__ inline void FreeTensor(const AscendC::LocalTensor<T>&)
    {
        AscendC::SetFlag<kFree>(emptying_);
        emptying_ = emptying_ == last_ ? first_ : emptying_ + 1;
    }

private:
    friend class FixedPipe;
    static constexpr bool kIsInput = kPosition == AscendC::TPosition::VECIN;
    static constexpr auto kFilled = kIsInput ? AscendC::HardEvent::MTE2_V : AscendC::HardEvent::V_MTE3;
    static constexpr auto kFree = kIsInput ? AscendC::HardEvent::V_MTE2 : AscendC::HardEvent::MTE3_V;

    template <typename T>
    __aicore__ inline AscendC::LocalTensor<T> At(int32_t event) const
    {
        return AscendC::LocalTensor<T>(kPosition, address_ + (event - first_) * bytes_, bytes_ / sizeof(T));
    }

    uint32_t address_;
    uint32_t bytes_;
    int32_t first_;
    int32_t last_;
    int32_t filling_;
    int32_t emptying_;
};

// Hands out UB, in whole blocks, and at most six event numbers for the inputs and six for the results.
class FixedPipe {
public:
    __aicore__ inline FixedPipe() { AscendC::InitSocState(); }

    // A flag that is left set would hang a later kernel.
    __aicore__ inline ~FixedPipe()
    {
        for (int32_t event = 0; event < inputs_; ++event) {
            AscendC::WaitFlag<AscendC::HardEvent::V_MTE2>(event);
        }
        for (int32_t event = 0; event < results_; ++event) {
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
        int32_t& events = FixedQueue<kPosition>::kIsInput ? inputs_ : results_;
        queue.address_ = end_;
        queue.bytes_ = bytes;
        queue.first_ = queue.filling_ = queue.emptying_ = events;
        queue.last_ = events + buffers - 1;
        for (; events <= queue.last_; ++events) {
            AscendC::SetFlag<FixedQueue<kPosition>::kFree>(events);
        }
        end_ += buffers * bytes;
    }

private:
    uint32_t end_ = 0;
    int32_t inputs_ = 0;
    int32_t results_ = 0;
};

}  // namespace opgen
