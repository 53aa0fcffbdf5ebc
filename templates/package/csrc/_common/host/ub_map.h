#pragma once

#include "_common/tiling/tiler.h"

namespace opgen {

inline int Planes(Form form) { return form == Form::kInt64 ? 2 : 1; }

inline bool NeedsNoCast(Form form, Dtype stored)
{
    return (form == Form::kFloat && stored == Dtype::kFloat32) ||
           (form == Form::kInt32 && stored == Dtype::kInt32);
}

// The bytes that a tile takes, in the order in which they lie.
struct UbUse {
    int64_t near;
    int64_t idle;
    int64_t far;

    int64_t Total() const { return near + idle + far; }
};

enum class Spacing { kTight, kByBanks };

// For the tile in layout.split, works out how each operand is copied and where everything lies in UB.
UbUse MapUb(const LayoutView& layout, const RoutineNeeds& needs, const Work& work, Spacing spacing);

}  // namespace opgen
