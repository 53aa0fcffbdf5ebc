// Gathering the shares that backward kernels compute for views into the gradients of what those view.
#pragma once

#include "_common/host/stage.h"
#include "_common/host/stage_views.h"

namespace opgen {

using ScatterFunction = void (*)(const TorchCall&, const TensorPart& target, const TensorPart& values,
                                 StoreMode);

// First every share is announced. A gradient whose shares tile it exactly is then written in place, and any
// other starts from zeros in float32.
class GradientAccumulator {
public:
    GradientAccumulator(const TorchCall& call, StageViews& views, ScatterFunction scatter)
        : call_(call), views_(views), scatter_(scatter)
    {
    }

    // The gradient of an argument goes here. Those of temporaries find their own room.
    void Want(int argument, const at::Tensor& destination) { gradients_[argument].destination = destination; }
    bool IsWanted(int slot) const;
    bool HasShares(int slot) const;

    // A share in these sizes, to which the slot's broadcast. Returns the output of the same launch that goes
    // to the very same elements, if there is one.
    int Announce(int slot, const Integers& sizes, bool isReduced, int launch, int output);
    void Prepare();

    // Where a kernel is to store a share, and what follows when it has.
    TensorPart Room(int slot, const Integers& sizes, bool isReduced);
    void Collect(int slot, const TensorPart& room, const TensorPart& sums);
    void Finish();

private:
    struct Share {
        std::optional<Strided> target;  // none behind a lookup
        bool isDirect;                  // its base is its owner
        bool isReduced;
        int launch;
        int output;
    };
    struct Gradient {
        at::Tensor destination;
        at::Tensor total;
        std::vector<Share> shares;
        bool isTiled = false;
    };

    // The argument or temporary whose gradient a share ends in.
    int Owner(int slot) const { return views_.Owner(slot); }
    // The last step on the way to a view that strides cannot store: its root, a step that copies, or windows
    // that overlap.
    int Base(int slot) const;
    // Where a share in these sizes lies in a contiguous gradient of that.
    Strided InBase(int slot, const Integers& sizes) const;
    std::optional<Strided> InOwner(int slot, const Integers& sizes) const;
    bool IsTiled(int root, const Gradient& gradient) const;
    at::Tensor NewFloats(const Integers& sizes) const;
    void Add(int slot, const TensorPart& share);
    void AddLookedUp(int lookup, const at::Tensor& rows);

    const TorchCall& call_;
    StageViews& views_;
    ScatterFunction scatter_;  // null for an operator that looks nothing up
    std::map<int, Gradient> gradients_;
};

}  // namespace opgen
