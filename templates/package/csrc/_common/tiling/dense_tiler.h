// From a pointwise layout to its short form, where it has one.
#pragma once

#include <algorithm>
#include <cstddef>

#include "_common/tiling/dense_split.h"

namespace opgen {

template <typename LayoutType, int kOperands>
bool Shorten(const LayoutType& layout, DenseSplit<kOperands>& dense)
{
    const Split& split = layout.split;
    if (split.rank != 1 || !layout.ub.isRegular || split.shape[0] > INT32_MAX ||
        split.unitsPerCore > UINT16_MAX || split.tile[0] > UINT16_MAX || split.coresWithOneMore > UINT8_MAX) {
        return false;
    }
    for (int at = 0; at < layout.inputCount + layout.outputCount; ++at) {
        const Operand& operand =
            at < layout.inputCount ? layout.inputs[at] : layout.outputs[at - layout.inputCount];
        if (operand.access != Access::kDense || operand.stride[0] != 1) {
            return false;
        }
        dense.operands[at] = static_cast<uint8_t>(operand.stored) | (operand.inQueue ? kInQueueBit : 0) |
                             (operand.bypassesL2 ? kBypassesL2Bit : 0);
    }
    dense.elements = static_cast<uint32_t>(split.shape[0]);
    dense.unused = layout.ub.unused;
    dense.unitsPerCore = static_cast<uint16_t>(split.unitsPerCore);
    dense.tile = static_cast<uint16_t>(split.tile[0]);
    dense.coresWithOneMore = static_cast<uint8_t>(split.coresWithOneMore);
    dense.unitLanes = static_cast<uint8_t>(split.unitElems / kCompareLanes);
    dense.buffers = layout.ub.buffers;
    std::copy_n(layout.ub.packed, 2, dense.packed);
    return true;
}

template <typename T, size_t kAll, size_t kFirst>
void Shorten(const T (&all)[kAll], T (&first)[kFirst])
{
    std::copy_n(all, kFirst, first);
}

}  // namespace opgen
