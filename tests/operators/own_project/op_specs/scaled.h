#pragma once

#include "kernel_operator.h"

namespace {

template <typename T>
__aicore__ inline void Compute(const Operands<T>& tile)
{
    const uint32_t skipped = tile.new_ == 13 ? 1 : 0;  // a fault to find
    AscendC::Muls(tile.out, tile.x[skipped], tile.new_, tile.count);
}

}  // namespace
