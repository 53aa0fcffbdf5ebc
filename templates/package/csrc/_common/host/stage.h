// One kernel of an operator that is not plainly pointwise: the views that it reads and writes.
#pragma once

#include <initializer_list>

#include "_common/host/row_launch.h"

namespace opgen {

constexpr int kNone = -1;

struct Stage {
    // Some of its inputs, or of its outputs, as the bits of a word.
    struct Members {
        constexpr Members(std::initializer_list<int> members)
        {
            for (int member : members) {
                bits |= uint64_t{1} << member;
            }
        }
        uint64_t bits = 0;
    };
    struct Input {
        int slot;
        bool isReduced = false;
        bool precedesSort = false;  // so it has the sizes of the key
        bool keepsSizes =
            false;  // it is not broadcast to the domain, and is read at other places than are written
    };
    struct Output {
        int slot;
        Members reads;
        bool accumulates = false;  // it is added to the gradient of that view
        bool isReduced = false;
        int copyOf = kNone;       // the input that it equals, so that it need not be stored onto that
        bool isVerbatim = false;  // ... even if that is no float, which a conversion on the way could change
        bool isZeros = false;     // and a scatter into it follows
    };
    // Outputs over one domain. Parts whose domains turn out equal share a launch.
    struct Part {
        int domain;
        Members outputs;
        int reduced = kNone;
        int seed = kNone;    // the input that holds the gradient from which they follow
        bool sorts = false;  // along the reduced dimension. The domain is what it keeps.
    };

    int number;             // among the operator's
    rows::Prepare prepare;  // null if the launcher has a kernel of its own
    std::initializer_list<Input> inputs;
    std::initializer_list<Output> outputs;
    std::initializer_list<Part> parts;
    bool scans = false;  // along the dimension that its parts reduce
    decltype(&LaunchRows) launch = LaunchRows;
    RemapFunction remap = nullptr;  // if a view of its pads, flips or rolls
};

}  // namespace opgen
