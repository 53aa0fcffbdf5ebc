#include "_common/host/pool.h"

#include <cmath>

#include "_common/host/task.h"
#include "_common/host/window_call.h"
#include "_common/host/window_tiler.h"
#include "_common/tiling/pool_launch.h"

namespace opgen {
namespace {

// The nearest element is the greatest of one.
WindowTiling PoolingOf(Windowing kind, bool isTransposed)
{
    WindowTiling tiling{};
    tiling.isTransposed = isTransposed;
    if (isTransposed || kind == Windowing::kLinear) {
        tiling.combining = Combining::kWeightedSum;
    } else if (kind == Windowing::kMean || kind == Windowing::kAdaptiveMean) {
        tiling.combining = Combining::kSum;
    } else {
        tiling.combining = Combining::kMax;
        tiling.neutral = -INFINITY;
    }
    return tiling;
}

}  // namespace

std::vector<TensorPart> Pool(const TorchCall& call, int slot, bool isTransposed, const TensorPart& input,
                             const TensorPart& output)
{
    const WindowCall windows(call, slot, output);
    const std::vector<WindowAxis>& axes = windows.axes;
    WindowTiling tiling = PoolingOf(axes[0].kind, isTransposed);
    const auto launch = [&](int64_t planes, const WindowAxis& rows, const WindowAxis& cols,
                            const TensorPart& source, const TensorPart& result) {
        tiling.planes = planes;
        tiling.rows = rows;
        tiling.cols = cols;
        tiling.source = source.dtype;
        tiling.result = result.dtype;
        if (result.layout.Count() > 0) {
            Enqueue(call, PreparePool(source.Address(), result.Address(), TileWindows(tiling, call.Cores())));
        }
    };
    const TensorPart source = windows.Dense(input);
    if (axes.size() < 3) {
        launch(windows.planes, axes.size() == 2 ? axes[1] : KeptAxis(1), axes[0], source, windows.result);
        return windows.Finish();
    }

    // The depth takes a launch of its own, in which a row is a whole slice. Whichever leaves less comes
    // first.
    const auto before = [&](int at) -> int64_t { return isTransposed ? axes[at].outputs : axes[at].inputs; };
    const auto after = [&](int at) -> int64_t { return isTransposed ? axes[at].inputs : axes[at].outputs; };
    const bool startsWithDepth =
        after(2) < before(2) && after(2) * before(1) * before(0) <= 4 * before(2) * after(1) * after(0);
    const int64_t depth = startsWithDepth ? after(2) : before(2);
    const int64_t slice = startsWithDepth ? before(1) * before(0) : after(1) * after(0);
    call.Require(slice < kLongestAxis, "windows in three dimensions take slices of fewer than 2^29 elements");
    const Dtype kept = tiling.combining == Combining::kMax ? source.dtype : Dtype::kFloat32;
    const TensorPart between = windows.New({windows.planes, depth, slice}, kept);
    if (startsWithDepth) {
        launch(windows.planes, axes[2], KeptAxis(slice), source, between);
        launch(windows.planes * depth, axes[1], axes[0], between, windows.result);
    } else {
        launch(windows.planes * depth, axes[1], axes[0], source, between);
        launch(windows.planes, axes[2], KeptAxis(slice), between, windows.result);
    }
    return windows.Finish();
}

}  // namespace opgen
