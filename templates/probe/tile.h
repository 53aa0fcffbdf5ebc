// The operands and results of a probe of instructions, in UB.
#pragma once

#include "_common/kernel/basics.h"

namespace probe {

using opgen::As;
using opgen::Floats;

constexpr uint32_t kLanes = 1024;
constexpr uint32_t kOperands = 3;
constexpr uint32_t kResults = 8;
constexpr uint32_t kTemporaries = 3;
constexpr uint32_t kPlaneBytes = kLanes * sizeof(float);
constexpr uint32_t kTileBytes = (kOperands + kResults + kTemporaries) * kPlaneBytes;

class Tile {
public:
    __aicore__ inline void CopyIn(AscendC::TPipe& pipe, GM_ADDR inAddr)
    {
        pipe.InitBuffer(inQueue_, 1, kOperands * kPlaneBytes);
        pipe.InitBuffer(outQueue_, 1, kResults * kPlaneBytes);
        pipe.InitBuffer(tmpBuf_, kTemporaries * kPlaneBytes);
        AscendC::GlobalTensor<float> inGm;
        inGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(inAddr));
        Floats operands = inQueue_.AllocTensor<float>();
        AscendC::DataCopyPad(operands, inGm, opgen::CopyParams<float>(kOperands * kLanes),
                             opgen::NoPadding<float>());
        inQueue_.EnQue(operands);
        operands_ = inQueue_.DeQue<float>();
        results_ = outQueue_.AllocTensor<float>();
        AscendC::Duplicate(results_, 0.0f, kResults * kLanes);
        opgen::VectorBarrier();
    }

    __aicore__ inline Floats Operand(uint32_t at) { return operands_[at * kLanes]; }
    __aicore__ inline Floats Result(uint32_t at) { return results_[at * kLanes]; }
    __aicore__ inline Floats Temporary(uint32_t at) { return tmpBuf_.Get<float>()[at * kLanes]; }

    __aicore__ inline void CopyOut(GM_ADDR outAddr)
    {
        AscendC::GlobalTensor<float> outGm;
        outGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(outAddr));
        inQueue_.FreeTensor(operands_);
        outQueue_.EnQue(results_);
        Floats results = outQueue_.DeQue<float>();
        AscendC::DataCopyPad(outGm, results, opgen::CopyParams<float>(kResults * kLanes));
        outQueue_.FreeTensor(results);
    }

private:
    AscendC::TQue<AscendC::TPosition::VECIN, 1> inQueue_;
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> outQueue_;
    AscendC::TBuf<AscendC::TPosition::VECCALC> tmpBuf_;
    Floats operands_;
    Floats results_;
};

}  // namespace probe
