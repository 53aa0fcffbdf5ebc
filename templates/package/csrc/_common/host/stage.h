// One kernel of an operator that is not plainly pointwise: the views that it reads and writes.
#pragma once

#include "_common/tiling/row_tiler.h"

namespace opgen {

constexpr int kNone = -1;

// Sets of inputs or outputs are the bits of a word.
struct Stage {
    struct Input {
        int slot;
        bool narrow;
    };
    struct Output {
        int slot;
        bool narrow;
        bool deposits;  // it is added to the gradient of that view
        uint64_t reads;
        int copyOf;  // the input that it equals, so that it need not be stored onto that
    };
    // Outputs over one domain. Parts whose domains turn out equal share a launch.
    struct Part {
        int domain;
        int reduced;
        uint64_t outputs;
        int seed;  // the input that holds the gradient from which they follow
    };

    rows::Prepare prepare;
    std::initializer_list<Input> inputs;
    std::initializer_list<Output> outputs;
    std::initializer_list<Part> parts;
};

}  // namespace opgen
