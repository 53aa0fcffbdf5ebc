// How a slot's elements follow from another's, once the call's numbers are known.
#pragma once

#include <cstdint>
#include <vector>

#include "_common/tiling/call.h"
#include "_common/tiling/indexing.h"

namespace opgen {

using Integers = std::vector<int64_t>;

// The modes of pad come first, in the order of opgen/ir/slots.py.
enum class Remap { kConstant, kReflect, kReplicate, kCircular, kFlip, kRoll };

// A copy in which each index follows from the same dimension's index alone.
struct Remapping {
    Remap kind;
    Integers shifts;  // by dimension: what is padded before it, how far it rolls, or 1 if it is flipped
    Number fill = 0;
};

struct ShapeValue {
    enum Kind {
        kShape,  // it has no elements
        // Views of the parent
        kExpand,
        kSlice,
        kCrop,
        kPermute,
        kUnfold,
        kDiagonal,
        kRemap,  // which no strides express
        kReshape,
        // What views begin from
        kLookup,  // the parent's rows that `indices` picks
        kIota,    // the flat index over `dims`
        kTemporary,
        kResult,
        kGradient,  // the parent's view, of the gradient of what that views
    };

    Kind kind = kShape;
    int parent = 0;
    int indices = 0;
    Indexing indexing = Indexing::kRows;
    int result = 0;
    Integers dims{};  // sliced, indexed, permuted, reduced or counted
    int64_t step = 1;
    Dtype dtype = Dtype::kFloat32;
    Remap remap = Remap::kConstant;
    Number fill = 0;
    Windowing windowing = Windowing::kMax;
    double factor = 0;  // of windows

    bool IsView() const { return kind >= kExpand && kind <= kReshape; }
};

}  // namespace opgen
