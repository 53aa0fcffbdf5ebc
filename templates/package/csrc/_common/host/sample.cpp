#include "_common/host/sample.h"

#include "_common/host/shared_division.h"
#include "_common/host/task.h"
#include "_common/host/window_call.h"
#include "_common/host/window_tiler.h"
#include "_common/tiling/sample_launch.h"
#include "_common/tiling/sizes.h"

namespace opgen {
namespace {

// As SampleKernel::Init lays them out, without the planes.
int64_t SampleUbBytes(const SampleTiling& tiling)
{
    const int64_t lanes = 2 * tiling.dims + 2 + 4 * tiling.corners + kSampleWorkLanes + 1;
    return lanes * tiling.tilePoints * kLaneBytes;
}

// More channels at once share the work on the corners, and fewer give more cores something to do.
SampleTiling TileSamples(SampleTiling tiling, int mostCores)
{
    const Costs& costs = SharedCosts();
    const int64_t pitch = tiling.zeroAt * ElementBytes(tiling.source) + kBlockBytes;
    const float perCore = costs.startCore + kUsualKernelKib * costs.shareKib;
    SampleTiling best = tiling;
    float least = INFINITY;
    for (tiling.tilePoints = kCompareLanes; tiling.tilePoints <= 1024; tiling.tilePoints *= 2) {
        const float vector = static_cast<float>(tiling.tilePoints / kCompareLanes) * costs.cycle;
        const float finding = tiling.dims * (22 * costs.startInstruction + (40 + kGatherCycles) * vector);
        const float picking = 7 * costs.startInstruction + tiling.corners * (kGatherCycles + 4) * vector;
        const int64_t fitting = std::min<int64_t>((kWindowUbBytes - SampleUbBytes(tiling)) / pitch, 256);
        for (int64_t most = fitting; most > 0; most = most * 2 / 3) {
            most = EvenPart(tiling.channels, most);
            const int64_t chunks = DivideUp(tiling.points, tiling.tilePoints);
            const int64_t tiles = tiling.batch * DivideUp(tiling.channels, most) * chunks;
            const float tile = finding + static_cast<float>(most) * picking;
            const int64_t worthStarting =
                1 + static_cast<int64_t>(std::sqrt(static_cast<float>(tiles) * tile / perCore));
            const int64_t share = DivideUp(tiles, std::min<int64_t>(mostCores, worthStarting));
            const int64_t cores = DivideUp(tiles, share);
            const float loading = static_cast<float>(DivideUp(share, chunks) * most * pitch) * costs.coreByte;
            const float time =
                static_cast<float>(cores) * perCore + static_cast<float>(share) * tile + loading;
            if (time < least) {
                least = time;
                best = tiling;
                best.groupChannels = static_cast<uint16_t>(most);
                best.cores = static_cast<uint8_t>(cores);
            }
        }
    }
    return best;
}

}  // namespace

std::vector<TensorPart> SampleAtGrid(const TorchCall& call, int slot, const std::vector<TensorPart>& inputs,
                                     const TensorPart& output)
{
    const WindowCall windows(call, slot, output);
    const TensorPart source = windows.Dense(inputs[0]);
    const TensorPart grid = windows.Dense(inputs[1]);
    const WindowAxis& first = windows.axes[0];
    SampleTiling tiling{};
    tiling.batch = output.layout.sizes[0];
    tiling.channels = output.layout.sizes[1];
    tiling.points = output.layout.Count() / windows.planes;
    tiling.plane = static_cast<uint16_t>(source.layout.Count() / windows.planes);
    tiling.zeroAt = static_cast<uint16_t>(RoundUp(tiling.plane, kBlockBytes / ElementBytes(source.dtype)));
    for (const WindowAxis& axis : windows.axes) {
        tiling.sizes[tiling.dims++] = static_cast<uint16_t>(axis.inputs);
    }
    tiling.corners = static_cast<uint8_t>(first.kernel == 1 ? 1 : 1 << tiling.dims);
    tiling.padding = static_cast<GridPadding>(first.padding);
    tiling.alignsCorners = first.option;
    tiling.source = source.dtype;
    tiling.grid = grid.dtype;
    tiling.result = windows.result.dtype;
    Enqueue(call, PrepareSample(source.Address(), grid.Address(), windows.result.Address(),
                                TileSamples(tiling, call.Cores())));
    return windows.Finish();
}

}  // namespace opgen
