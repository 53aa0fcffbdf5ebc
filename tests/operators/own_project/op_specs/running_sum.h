#pragma once

#include "kernel_operator.h"

namespace {

__aicore__ inline void Compute(const Operands<float>& tile)
{
    float total = 0.0f;
    for (uint32_t at = 0; at < tile.sums_count; ++at) {
        total += tile.x.GetValue(at) * (tile.has_weight ? tile.weight.GetValue(at) : 1.0f);
        tile.sums.SetValue(at, total);
    }
    tile.before.SetValue(0, static_cast<int32_t>(tile.row) - 1);
}

}  // namespace
