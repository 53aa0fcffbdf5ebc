// Where a view's elements lie, and what a step of a view makes of that.
#pragma once

#include <optional>

#include "_common/host/shape_value.h"

namespace opgen {

// In elements. Along a dimension of size 1, the stride is 0.
struct Strided {
    Integers sizes;
    Integers strides;
    int64_t offset = 0;

    static Strided Of(Integers sizes, Integers strides);
    static Strided Contiguous(const Integers& sizes);
    // Each element's place is its flat index over these dimensions.
    static Strided Counting(const Integers& sizes, const Integers& dims);

    Strided Expanded(const Integers& target) const;
    Strided Cropped(const Integers& target) const;
    // None if it needs a copy, as it does to merge dimensions that are not contiguous.
    std::optional<Strided> Viewed(const ShapeValue& step, const Integers& target, int64_t start) const;
    Strided WithoutRepeats() const;  // with size 1 where it is broadcast
    int64_t Count() const;

    bool operator==(const Strided& other) const
    {
        return sizes == other.sizes && strides == other.strides && offset == other.offset;
    }
};

int64_t CountOf(const Integers& sizes);
bool BroadcastsTo(const Integers& sizes, const Integers& target);

// Elements of some size, from an address.
struct Footprint {
    const Strided& layout;
    uintptr_t base;
    int64_t elementBytes;
};

// It can tell apart slices of the same rows, and the odd elements from the even.
bool MayOverlap(const Footprint& a, const Footprint& b);

}  // namespace opgen
