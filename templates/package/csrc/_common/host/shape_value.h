// How a slot's elements follow from another's, once the call's numbers are known.
#pragma once

#include <cstdint>
#include <vector>

#include "_common/tiling/call.h"

namespace opgen {

using Integers = std::vector<int64_t>;

struct ShapeValue {
    enum Kind {
        kShape,  // it has no elements
        // Views of the parent
        kExpand,
        kSlice,
        kPermute,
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
    bool wraps = false;  // a negative index counts from the end
    int result = 0;
    Integers dims{};  // sliced, permuted, reduced or counted
    int64_t step = 1;
    Dtype dtype = Dtype::kFloat32;

    bool IsView() const { return kind >= kExpand && kind <= kReshape; }
};

}  // namespace opgen
