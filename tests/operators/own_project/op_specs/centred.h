#pragma once

#include "kernel_operator.h"

namespace {

__aicore__ inline void Compute(const Operands<float>& tile)
{
    AscendC::Adds(tile.out, tile.x, -tile.x.GetValue(0), tile.count);
}

}  // namespace
