#include "_common/host/filter.h"

#include "_common/host/task.h"
#include "_common/host/window_call.h"
#include "_common/host/window_tiler.h"
#include "_common/tiling/filter_launch.h"

namespace opgen {

std::vector<TensorPart> Filter(const TorchCall& call, int slot, bool isTransposed,
                               const std::vector<TensorPart>& inputs, const TensorPart& output)
{
    const WindowCall windows(call, slot, output);
    const TensorPart source = windows.Dense(inputs[0]);
    const TensorPart weights = windows.Dense(inputs[1]);
    const TensorPart bias = inputs.size() > 2 ? windows.Dense(inputs[2]) : weights;
    WindowTiling tiling{};
    tiling.rows = windows.axes.size() == 2 ? windows.axes[1] : KeptAxis(1);
    tiling.cols = windows.axes[0];
    call.Require(int64_t{tiling.rows.kernel} * tiling.cols.kernel < kLongestAxis,
                 "a filter must have fewer than 2^29 weights");
    tiling.planes = windows.planes;
    tiling.channels = static_cast<uint32_t>(weights.layout.sizes[0]);
    tiling.combining = Combining::kWeightedSum;
    tiling.source = source.dtype;
    tiling.result = windows.result.dtype;
    tiling.weights = weights.dtype;
    tiling.bias = bias.dtype;
    tiling.hasBias = inputs.size() > 2;
    tiling.isTransposed = isTransposed;
    Enqueue(call, PrepareFilter(source.Address(), weights.Address(), bias.Address(), windows.result.Address(),
                                TileWindows(tiling, call.Cores())));
    return windows.Finish();
}

}  // namespace opgen
