// By default, the 950 rounds an infinity or an overflow to the largest 16-bit float, and NaN to 0.
#pragma once

#include "kernel_operator.h"

namespace opgen {

#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
// Turns that off for as long as it lives.
class KeepInfinities {
public:
    __aicore__ inline KeepInfinities() : before_(AscendC::GetCtrlSpr<kBit, kBit>())
    {
        AscendC::SetCtrlSpr<kBit, kBit>(1);
    }
    __aicore__ inline ~KeepInfinities() { AscendC::SetCtrlSpr<kBit, kBit>(before_); }

private:
    static constexpr int8_t kBit = 48;  // of the CTRL register
    int64_t before_;
};
#else
class [[maybe_unused]] KeepInfinities {};
#endif

}  // namespace opgen
