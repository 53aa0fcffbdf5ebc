// From a brief layout to the full one.
#pragma once

#include "_common/tiling/row_brief.h"
#include "kernel_operator.h"

namespace opgen::rows {

// It leaves unset what a plain call never reads.
template <typename LayoutType, int kTensorCount, int kOperandCount, int kPlaceCount>
__aicore__ inline void Expand(LayoutType& layout,
                              const Brief<kTensorCount, kOperandCount, kPlaceCount>& brief)
{
    Space& space = layout.space;
    space.cols = brief.cols;
    space.rows = space.shape[0] = brief.rows;
    space.outer = space.rowDims = space.dims = 1;
    space.reducesDown = brief.reducesDown;
    space.reducesOuter = false;
    layout.split = {brief.units, 1, brief.keptPeriod, brief.tileRows, brief.tileCols, brief.pitchStep};

    UbMap& ub = layout.ub;
    ub.keptInputs = brief.keptInputs;
    ub.inQueue = brief.inQueue * kBlockBytes;
    ub.keptQueue = brief.keptQueue * kBlockBytes;
    ub.outQueue = brief.outQueue * kBlockBytes;
    ub.work = brief.work * kBlockBytes;
    ub.plane = brief.plane * kBlockBytes;
    ub.narrowPlane = brief.narrowPlane * kBlockBytes;
    ub.slabs = brief.slabs * kBlockBytes;
    ub.blocks = brief.blocks * kBlockBytes;
    ub.halves = brief.halves * kBlockBytes;
    ub.staging = brief.staging * kBlockBytes;
    ub.stagedPlane = brief.stagedPlane * kBlockBytes;
    ub.inBuffers = brief.inBuffers;
    ub.outBuffers = brief.outBuffers;
    ub.joins = false;
    layout.routines[0] = {
        brief.copies,          0, 0, brief.needsKept, brief.freesQueue, brief.inputs, brief.outputs,
        brief.writesQueue != 0};

    for (int at = 0; at < kTensorCount; ++at) {
        const auto& from = brief.tensors[at];
        Tensor& tensor = layout.tensors[at];
        tensor.stride[0] = from.stride;
        tensor.colStride = from.colStride;
        tensor.run = brief.rows;
        tensor.origin = 0;
        tensor.real = 0;
        tensor.raw = from.raw * kBlockBytes;
        tensor.indices = tensor.addsTo = kNoTensor;
        tensor.elementBytes = from.elementBytes;
        tensor.stored = static_cast<Dtype>(from.stored);
        tensor.narrow = from.narrow;
        tensor.moves = from.moves;
        tensor.kept = from.kept;
        tensor.bypassesL2 = from.bypassesL2;
        tensor.paired = tensor.summed = false;
    }
    for (int at = 0; at < kOperandCount; ++at) {
        const auto& from = brief.operands[at];
        layout.operands[at] = {{static_cast<uint16_t>(from.low), static_cast<uint16_t>(from.high)},
                               static_cast<uint8_t>(from.number),
                               static_cast<Form>(from.form),
                               layout.tensors[from.number].stored,
                               static_cast<Source>(from.source),
                               from.inQueue != 0,
                               static_cast<Repetition>(from.repeats)};
    }
    for (int at = 0; at < kPlaceCount; ++at) {
        layout.places[at] = brief.places[at];
    }
}

}  // namespace opgen::rows
