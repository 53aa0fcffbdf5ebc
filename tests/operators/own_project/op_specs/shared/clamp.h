#pragma once

#include "kernel_operator.h"

__aicore__ inline void Clamp(const AscendC::LocalTensor<float>& values, float limit, uint32_t count)
{
    AscendC::Mins(values, values, limit, count);
    AscendC::Maxs(values, values, -limit, count);
}
