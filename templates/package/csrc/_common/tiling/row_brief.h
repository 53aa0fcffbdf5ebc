// A row kernel's layout in a tenth of the bytes, for a plain call: one matrix of whole tiles, from memory.
#pragma once

#include <algorithm>

#include "_common/tiling/row_layout.h"

namespace opgen::rows {

// Sizes and offsets in UB are in blocks.
template <int kTensorCount, int kOperandCount, int kPlaceCount>
struct Brief {
    struct Matrix {
        uint32_t stride;
        uint32_t raw : 14;
        uint32_t stored : 4;
        uint32_t elementBytes : 4;
        uint32_t colStride : 1;
        uint32_t narrow : 1;
        uint32_t moves : 1;
        uint32_t kept : 1;
        uint32_t bypassesL2 : 1;
    };
    struct Use {
        uint32_t low : 9;
        uint32_t high : 9;
        uint32_t number : 4;
        uint32_t form : 2;
        uint32_t source : 2;
        uint32_t inQueue : 1;
        uint32_t repeats : 2;
    };

    uint32_t cols;
    uint32_t rows;
    uint32_t units;
    uint32_t keptPeriod;
    Matrix tensors[kTensorCount];
    Use operands[kOperandCount];
    Place places[kPlaceCount];
    uint16_t tileRows;
    uint16_t tileCols;
    uint16_t copies;
    uint16_t keptInputs;
    uint16_t needsKept;
    uint16_t freesQueue;
    uint16_t inQueue;
    uint16_t keptQueue;
    uint16_t outQueue;
    uint16_t work;
    uint16_t plane;
    uint16_t narrowPlane;
    uint16_t slabs;
    uint16_t blocks;
    uint16_t halves;
    uint16_t staging;
    uint16_t stagedPlane;
    uint8_t pitchStep;
    uint8_t inputs;
    uint8_t outputs;
    uint8_t inBuffers : 3;
    uint8_t outBuffers : 3;
    uint8_t reducesDown : 1;
    uint8_t writesQueue : 1;
};

inline bool IsPlain(const Space& space, const Tensor& tensor)
{
    const bool isAbsent = tensor.source != Source::kMemory;
    return tensor.source != Source::kCounter && tensor.origin == 0 && tensor.real == 0 &&
           !__builtin_signbit(tensor.real) && tensor.indices == kNoTensor && tensor.addsTo == kNoTensor &&
           !tensor.summed && (isAbsent || tensor.run == space.rows) && tensor.colStride <= 1 &&
           tensor.stride[0] <= UINT32_MAX;
}

// Returns false if the call is not plain.
template <int kTensorCount, int kOperandCount, int kPlaceCount, typename LayoutType>
bool Shorten(Brief<kTensorCount, kOperandCount, kPlaceCount>& brief, const LayoutType& layout, int tensors)
{
    const auto& [space, split, ub, matrices, routines, operands, places] = layout;
    const Space& domain = space;
    if (tensors > 16 || kPlaceCount > 512 || split.passes > 0 || space.dims != 1 || ub.joins ||
        std::max({space.cols, space.rows, split.units}) > UINT32_MAX ||
        !std::all_of(matrices, matrices + tensors, [&](const Tensor& one) { return IsPlain(domain, one); })) {
        return false;
    }
    brief.cols = space.cols;
    brief.rows = space.rows;
    brief.reducesDown = space.reducesDown;
    brief.units = split.units;
    brief.keptPeriod = split.keptPeriod;
    brief.tileRows = split.tileRows;
    brief.tileCols = split.tileCols;
    brief.pitchStep = split.pitchStep;
    brief.keptInputs = ub.keptInputs;
    brief.inQueue = ub.inQueue / kBlockBytes;
    brief.keptQueue = ub.keptQueue / kBlockBytes;
    brief.outQueue = ub.outQueue / kBlockBytes;
    brief.work = ub.work / kBlockBytes;
    brief.plane = ub.plane / kBlockBytes;
    brief.narrowPlane = ub.narrowPlane / kBlockBytes;
    brief.slabs = ub.slabs / kBlockBytes;
    brief.blocks = ub.blocks / kBlockBytes;
    brief.halves = ub.halves / kBlockBytes;
    brief.staging = ub.staging / kBlockBytes;
    brief.stagedPlane = ub.stagedPlane / kBlockBytes;
    brief.inBuffers = ub.inBuffers;
    brief.outBuffers = ub.outBuffers;
    brief.copies = routines[0].copies;
    brief.needsKept = routines[0].needsKept;
    brief.freesQueue = routines[0].freesQueue;
    brief.inputs = routines[0].inputs;
    brief.outputs = routines[0].outputs;
    brief.writesQueue = routines[0].writesQueue;
    for (int at = 0; at < kTensorCount; ++at) {
        const Tensor& from = matrices[at];
        brief.tensors[at] = {static_cast<uint32_t>(from.stride[0]),
                             from.raw / kBlockBytes,
                             static_cast<uint32_t>(from.stored),
                             from.elementBytes,
                             static_cast<uint32_t>(from.colStride),
                             from.narrow,
                             from.moves,
                             from.kept,
                             from.bypassesL2};
    }
    for (int at = 0; at < kOperandCount; ++at) {
        const Operand& from = operands[at];
        brief.operands[at] = {from.place[0],
                              from.place[1],
                              from.number,
                              static_cast<uint32_t>(from.form),
                              static_cast<uint32_t>(from.source),
                              from.inQueue,
                              static_cast<uint32_t>(from.repeats)};
    }
    std::copy_n(places, kPlaceCount, brief.places);
    return true;
}

}  // namespace opgen::rows
