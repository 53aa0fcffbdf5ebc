// Words that the scalar unit collects in UB, and then copies to GM.
#pragma once

#include "_common/kernel/basics.h"
#include "_common/kernel/events.h"

namespace probe {

class Words {
public:
    __aicore__ inline void Init(AscendC::TPipe& pipe, uint32_t most)
    {
        pipe.InitBuffer(queue_, 1, most * sizeof(int32_t));
        words_ = queue_.AllocTensor<int32_t>();
        count_ = 0;
    }

    template <typename T>
    __aicore__ inline void Add(T value)
    {
        words_.SetValue(count_++, static_cast<int32_t>(value));
    }

    __aicore__ inline void CopyOut(GM_ADDR outAddr)
    {
        AscendC::GlobalTensor<int32_t> outGm;
        outGm.SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(outAddr));
        opgen::Wait<AscendC::HardEvent::S_MTE3>();
        queue_.EnQue(words_);
        opgen::Ints words = queue_.DeQue<int32_t>();
        AscendC::DataCopyPad(outGm, words, opgen::CopyParams<int32_t>(count_));
        queue_.FreeTensor(words);
    }

private:
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> queue_;
    opgen::Ints words_;
    uint32_t count_;
};

}  // namespace probe
