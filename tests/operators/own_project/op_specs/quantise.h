#pragma once

#include "kernel_operator.h"
#include "shared/clamp.h"

namespace {

__aicore__ inline void Compute(const Operands<float>& tile)
{
    AscendC::Muls(tile.y, tile.x, tile.inverse, tile.count);
    if (tile.has_bias) {
        AscendC::Add(tile.y, tile.y, tile.bias, tile.count);
    }
    AscendC::CompareScalar(tile.above, tile.y, 0.0f, AscendC::CMPMODE::GT, tile.compare_count);
    AscendC::Duplicate(tile.positive, 1.0f, tile.count);
    AscendC::Select(tile.positive, tile.above, tile.positive, 0.0f, AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE,
                    tile.count);
    Clamp(tile.y, 100.0f, tile.count);
    AscendC::Cast(tile.q, tile.y, AscendC::RoundMode::CAST_FLOOR, tile.count);
    AscendC::Adds(tile.moved, tile.positions, tile.offset, tile.count);
}

}  // namespace
