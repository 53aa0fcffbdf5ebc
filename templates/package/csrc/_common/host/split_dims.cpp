#include "_common/host/split_dims.h"

#include <algorithm>
#include <functional>

namespace opgen {

bool SplitDims::Add(const Strided& layout, const Integers& sizes)
{
    std::vector<Integers> cuts = cuts_;
    int64_t inside = 1;     // the elements of the layout's dimensions so far
    int64_t following = 0;  // the stride that would continue them
    int64_t whole = 1;      // the elements of those of `sizes` that they fill
    size_t filled = 0;
    for (size_t dim = layout.sizes.size(); dim-- > 0;) {
        if (layout.sizes[dim] == 1) {
            continue;
        }
        if (inside > 1 && layout.strides[dim] != following) {
            while (whole * sizes.rbegin()[filled] <= inside) {
                whole *= sizes.rbegin()[filled++];
            }
            Integers& own = cuts.rbegin()[filled];
            const int64_t cut = inside / whole;
            const auto nests = [&](int64_t other) { return other % cut == 0 || cut % other == 0; };
            if (inside % whole != 0 || sizes.rbegin()[filled] % cut != 0 ||
                !std::all_of(own.begin(), own.end(), nests)) {
                return false;
            }
            if (cut > 1 && std::count(own.begin(), own.end(), cut) == 0) {
                own.insert(std::upper_bound(own.begin(), own.end(), cut, std::greater<>()), cut);
            }
        }
        inside *= layout.sizes[dim];
        following = layout.strides[dim] * layout.sizes[dim];
    }
    cuts_ = cuts;
    return true;
}

Integers SplitDims::Of(const Integers& sizes) const
{
    Integers split;
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
        int64_t left = sizes[dim];
        for (int64_t cut : cuts_[domain_.size() - sizes.size() + dim]) {
            split.push_back(sizes[dim] == 1 ? 1 : left / cut);
            left /= split.back();
        }
        split.push_back(left);
    }
    return split;
}

Strided SplitDims::Reshaped(const Strided& layout, const Integers& sizes) const
{
    return *layout.Viewed({ShapeValue::kReshape, 0}, Of(sizes), 0);
}

rows::Domain SplitDims::Of(rows::Domain domain) const
{
    Integers reduced;
    int64_t next = 0;
    for (size_t dim = 0; dim < cuts_.size(); ++dim) {
        const bool isReduced =
            std::count(domain.reduced.begin(), domain.reduced.end(), static_cast<int64_t>(dim)) > 0;
        for (size_t piece = 0; piece <= cuts_[dim].size(); ++piece, ++next) {
            if (isReduced) {
                reduced.push_back(next);
            }
        }
    }
    domain.sizes = Of(domain.sizes);
    domain.reduced = reduced;
    return domain;
}

}  // namespace opgen
