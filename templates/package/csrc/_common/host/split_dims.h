// A reshape that no strides can express, as of a transposed or broadcast tensor, needs no copy if the launch
// keeps apart the dimensions that it would merge.
#pragma once

#include "_common/host/row_space.h"

namespace opgen {

class SplitDims {
public:
    explicit SplitDims(const Integers& domain) : domain_(domain), cuts_(domain.size()) {}

    // For this layout, reshaped to sizes that broadcast to the domain. False if no split would do.
    bool Add(const Strided& layout, const Integers& sizes);

    // These take sizes that broadcast to the domain.
    Integers Of(const Integers& sizes) const;
    Strided Reshaped(const Strided& layout, const Integers& sizes) const;
    rows::Domain Of(rows::Domain domain) const;

private:
    Integers domain_;
    std::vector<Integers> cuts_;  // by dimension: the elements inside each cut, from the most to the fewest
};

}  // namespace opgen
