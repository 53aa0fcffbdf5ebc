// A pointwise launch as the host's tiling is told of it.
#pragma once

#include <array>
#include <initializer_list>

#include "_common/tiling/call.h"
#include "_common/tiling/options.h"
#include "_common/tiling/sizes.h"

namespace opgen {

struct TensorView {
    uint8_t* address = nullptr;  // none for an input that is one number, or a result that is not stored
    Dtype dtype = Dtype::kFloat32;
    Number number = 0;
    int64_t stride[kMaxRank] = {};
};

// One launch. It has at least one element.
struct Problem {
    const Call& call;
    int rank;
    int64_t shape[kMaxRank];
    TensorView* tensors;  // the tensor arguments, then the results
    int cores;

    bool Stores(int tensor) const { return tensors[tensor].address != nullptr; }

    template <size_t kCount>
    std::array<uint8_t*, kCount> Addresses() const
    {
        std::array<uint8_t*, kCount> addresses{};
        std::transform(tensors, tensors + kCount, addresses.begin(), [](auto& view) { return view.address; });
        return addresses;
    }
};

}  // namespace opgen
