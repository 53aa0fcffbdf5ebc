// Broadcasting among dense tensors, which are all that the registry hands to a kernel.
#pragma once

#include <algorithm>
#include <optional>

#include "_common/registry/schema.h"

namespace opgen::registry {

inline bool IsKnown(const Extents& shape)
{
    return std::all_of(shape.begin(), shape.end(), [](int64_t extent) { return extent >= 0; });
}

inline int64_t ElementsIn(const Extents& shape)
{
    int64_t product = 1;
    for (int64_t extent : shape) {
        product *= extent;
    }
    return product;
}

inline std::string TextOf(const Extents& shape)
{
    std::string text;
    for (int64_t extent : shape) {
        text += (text.empty() ? "" : ", ") + std::to_string(extent);
    }
    return "[" + text + "]";
}

// None if the two do not broadcast.
inline std::optional<Extents> Broadcast(const Extents& first, const Extents& second)
{
    if (first == Extents{kUnknownRank} || second == Extents{kUnknownRank}) {
        return Extents{kUnknownRank};
    }
    Extents longer = first.size() < second.size() ? second : first;
    const Extents& shorter = first.size() < second.size() ? first : second;
    auto extent = longer.end() - static_cast<std::ptrdiff_t>(shorter.size());
    for (int64_t other : shorter) {
        if (*extent == 1 || (*extent == kUnknownExtent && other != 1)) {
            *extent = other;
        } else if (other != *extent && other != 1 && other != kUnknownExtent) {
            return std::nullopt;
        }
        ++extent;
    }
    return longer;
}

// A shape in as few dimensions as its operands allow, innermost first, and their strides in elements.
struct IndexSpace {
    Extents shape;
    std::vector<Extents> strides;

    // Each operand broadcasts to the whole.
    IndexSpace(const Extents& whole, const std::vector<Extents>& operands) : strides(operands.size())
    {
        Extents inner(operands.size(), 1);
        for (size_t fromEnd = 1; fromEnd <= whole.size(); ++fromEnd) {
            const int64_t extent = whole[whole.size() - fromEnd];
            Extents steps(operands.size(), 0);
            for (size_t at = 0; at < operands.size(); ++at) {
                if (fromEnd <= operands[at].size() && operands[at][operands[at].size() - fromEnd] != 1) {
                    steps[at] = inner[at];
                    inner[at] *= extent;
                }
            }
            if (extent != 1) {
                Add(extent, steps);
            }
        }
        if (shape.empty()) {
            Add(1, inner);
        }
    }

private:
    void Add(int64_t extent, const Extents& steps)
    {
        bool continuesLast = !shape.empty();
        for (size_t at = 0; continuesLast && at < steps.size(); ++at) {
            continuesLast = steps[at] == strides[at].back() * shape.back();
        }
        if (continuesLast) {
            shape.back() *= extent;
            return;
        }
        shape.push_back(extent);
        for (size_t at = 0; at < steps.size(); ++at) {
            strides[at].push_back(steps[at]);
        }
    }
};

}  // namespace opgen::registry
