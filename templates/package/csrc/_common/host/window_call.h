// What the launchers of windows share: the axes that a call's slots give, and contiguous tensors.
#pragma once

#include "_common/host/stage.h"
#include "_common/tiling/window_layout.h"

namespace opgen {

// It leaves a dimension of this size as it is.
WindowAxis KeptAxis(int64_t size);

class WindowCall {
public:
    // The slot is the windows' shape.
    WindowCall(const TorchCall& call, int slot, const TensorPart& output);

    TensorPart New(const Integers& sizes, Dtype dtype) const;
    // The tensor itself, or a copy.
    TensorPart Dense(const TensorPart& input) const;
    // After the last launch. Returns what LaunchRows does.
    std::vector<TensorPart> Finish() const;

    std::vector<WindowAxis> axes;  // the innermost first
    int64_t planes = 1;
    TensorPart result;  // contiguous

private:
    const TorchCall& call_;
    const TensorPart& output_;
};

}  // namespace opgen
