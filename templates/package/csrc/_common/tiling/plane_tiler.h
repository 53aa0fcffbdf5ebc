// Whether a kernel can keep a loop's state in UB, and with which cores and tiles.
#pragma once

#include <vector>

#include "_common/tiling/call.h"
#include "_common/tiling/launch.h"
#include "_common/tiling/options.h"
#include "_common/tiling/plane_layout.h"

namespace opgen::planes {

using Shape = std::vector<int64_t>;

class Problem {
public:
    Problem(const Call& own, int64_t count, int available) : call(own), turns(count), cores(available) {}

    virtual Dtype ResultDtype(int result) const = 0;
    // Of contiguous tensors in the domain's shape. A result's own shape broadcasts to that.
    virtual uint8_t* Input(int argument, const Shape& domain) = 0;
    virtual uint8_t* Result(int result, const Shape& own, const Shape& domain) = 0;

    const Call& call;
    const int64_t turns;
    const int cores;

protected:
    ~Problem() = default;
};

// Gives nothing if no kernel takes the call.
using Prepare = const Launch* (*)(Problem&);

struct ShapePair {
    int first;
    int second;
};

struct Instance {
    uint32_t key;
    std::initializer_list<Dtype> dtypes;  // of its inputs, and then of its results
};

struct Kernel {
    std::initializer_list<int> inputs;
    std::initializer_list<int> results;           // their shapes, before any last reshape
    std::initializer_list<ShapePair> reductions;  // the shapes before and after each
    std::initializer_list<ShapePair> alike;       // those that must broadcast in the same way
    int buffers;
    Work once;
    Work inTurn;
};

struct Tiled {
    uint32_t key;
    uint32_t cores;
    Tiling tiling;
    std::vector<uint8_t*> addresses;  // of the inputs, and then of the results
};

// Fills in a `Lines` for each reduction. False if the shapes or dtypes do not suit, or a tile would not fit.
bool Tile(Tiled& tiled, Lines* lines, Problem& problem, const Kernel& kernel,
          std::initializer_list<Instance> instances, const TilingOptions& options);

}  // namespace opgen::planes
