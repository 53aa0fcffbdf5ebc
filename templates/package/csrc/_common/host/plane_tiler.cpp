#include "_common/tiling/plane_tiler.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "_common/tiling/sizes.h"

namespace opgen::planes {
namespace {

constexpr int64_t kMostPlanes = 510;  // an instruction repeats for at most 255 lines, which have two or more
constexpr int64_t kMostTransposed = 2048;

// With ones before it, up to the rank.
Shape ShapeOf(const Call& call, int slot, size_t rank)
{
    Shape shape(rank - call.Dim(slot), 1);
    for (int dim = 0; dim < call.Dim(slot); ++dim) {
        shape.push_back(call.Size(slot, dim));
    }
    return shape;
}

int64_t Product(const Shape& shape, size_t first, size_t end)
{
    return std::accumulate(shape.begin() + first, shape.begin() + end, int64_t{1}, std::multiplies<>());
}

// The shape to which all the formula's values broadcast. False if there is none, or it has no elements.
bool FindDomain(Shape& domain, const Call& call, const Kernel& kernel)
{
    std::vector<int> slots(kernel.inputs);
    slots.insert(slots.end(), kernel.results);
    for (const auto& pairs : {kernel.reductions, kernel.alike}) {
        for (const ShapePair& pair : pairs) {
            slots.insert(slots.end(), {pair.first, pair.second});
        }
    }
    for (int slot : slots) {
        domain.resize(std::max<size_t>(domain.size(), call.Dim(slot)), 1);
    }
    for (int slot : slots) {
        const Shape shape = ShapeOf(call, slot, domain.size());
        for (size_t dim = 0; dim < domain.size(); ++dim) {
            if (shape[dim] == 0 || (shape[dim] != 1 && domain[dim] != 1 && shape[dim] != domain[dim])) {
                return false;
            }
            domain[dim] = std::max(domain[dim], shape[dim]);
        }
    }
    return std::all_of(kernel.alike.begin(), kernel.alike.end(), [&](const ShapePair& pair) {
        return ShapeOf(call, pair.first, domain.size()) == ShapeOf(call, pair.second, domain.size());
    });
}

// Returns the planes, or 0 if they are too many, or a reduction's dimensions are not neighbours.
int64_t FindLines(Lines* lines, const Shape& domain, const Call& call, const Kernel& kernel)
{
    const size_t rank = domain.size();
    std::vector<std::pair<size_t, size_t>> ranges;
    size_t outermost = rank;
    for (const auto& [before, after] : kernel.reductions) {
        const Shape full = ShapeOf(call, before, rank);
        const Shape reduced = ShapeOf(call, after, rank);
        const size_t first = std::mismatch(full.begin(), full.end(), reduced.begin()).first - full.begin();
        const size_t end = full.rend() - std::mismatch(full.rbegin(), full.rend(), reduced.rbegin()).first;
        ranges.emplace_back(first, std::max(first, end));
        outermost = std::min(outermost, first);
        if (Product(domain, first, ranges.back().second) !=
            Product(full, 0, rank) / Product(reduced, 0, rank)) {
            return 0;
        }
    }
    for (const auto& [first, end] : ranges) {
        *lines++ = {static_cast<uint16_t>(Product(domain, outermost, first)),
                    static_cast<uint16_t>(Product(domain, first, end)),
                    static_cast<uint16_t>(Product(domain, end, rank))};
    }
    const int64_t planes = Product(domain, outermost, rank);
    return planes <= kMostPlanes ? planes : 0;
}

bool Takes(const Instance& instance, const Problem& problem, const Kernel& kernel)
{
    std::vector<Dtype> dtypes;
    for (int argument : kernel.inputs) {
        dtypes.push_back(problem.call.DtypeOf(argument));
    }
    for (size_t result = 0; result < kernel.results.size(); ++result) {
        dtypes.push_back(problem.ResultDtype(static_cast<int>(result)));
    }
    return std::equal(dtypes.begin(), dtypes.end(), instance.dtypes.begin());
}

// Short tiles spread the work over more cores, but each instruction takes its time to start.
bool Divide(Tiled& tiled, const Problem& problem, const Kernel& kernel, const TilingOptions& options)
{
    const Costs& costs = options.costs;
    Tiling& tiling = tiled.tiling;
    const bool isFlat = tiling.planes == 1;
    const int64_t step = isFlat ? kBankRowLanes : kPatch;
    // There are two queues besides, and a register's load may reach past the last buffer.
    const int64_t laneBytes =
        (isFlat ? 1 : RoundUp(tiling.planes, kPatch)) * kLaneBytes * (kernel.buffers + 2);
    const int64_t fitting = (options.ubBudget - kCompareLanes * kLaneBytes) / laneBytes;
    const int64_t most =
        std::min({fitting, isFlat ? fitting : kMostTransposed, RoundUp(tiling.matrices, step)});
    const auto turns = static_cast<float>(problem.turns);
    const float instructions = kernel.once.instructions + turns * kernel.inTurn.instructions;
    const float cycles = (kernel.once.cycles + turns * kernel.inTurn.cycles) * tiling.planes / kCompareLanes;
    float least = INFINITY;
    for (int64_t lanes = step; lanes <= most; lanes += step) {
        const int64_t tiles = DivideUp(tiling.matrices, lanes);
        const int64_t rounds = DivideUp(tiles, problem.cores);
        const int64_t cores = DivideUp(tiles, rounds);
        const float tile =
            costs.loadLatency + instructions * costs.startInstruction + cycles * lanes * costs.cycle;
        const float time = cores * costs.startCore + FetchTime(costs, kUsualKernelKib, cores) + rounds * tile;
        if (time < least) {
            least = time;
            tiled.cores = static_cast<uint32_t>(cores);
            tiling.lanes = static_cast<uint32_t>(lanes);
        }
    }
    return least < INFINITY;
}

}  // namespace

bool Tile(Tiled& tiled, Lines* lines, Problem& problem, const Kernel& kernel,
          std::initializer_list<Instance> instances, const TilingOptions& options)
{
    const auto takes = [&](const Instance& instance) { return Takes(instance, problem, kernel); };
    const Instance* instance = std::find_if(instances.begin(), instances.end(), takes);
    Shape domain;
    if (instance == instances.end() || !FindDomain(domain, problem.call, kernel)) {
        return false;
    }
    const int64_t planes = FindLines(lines, domain, problem.call, kernel);
    if (planes == 0) {
        return false;
    }
    tiled.key = instance->key;
    tiled.tiling = {Product(domain, 0, domain.size()) / planes, problem.turns, static_cast<uint32_t>(planes),
                    0};
    if (!Divide(tiled, problem, kernel, options)) {
        return false;
    }
    for (int argument : kernel.inputs) {
        tiled.addresses.push_back(problem.Input(argument, domain));
    }
    int result = 0;
    for (int shape : kernel.results) {
        tiled.addresses.push_back(
            problem.Result(result++, ShapeOf(problem.call, shape, domain.size()), domain));
    }
    return true;
}

}  // namespace opgen::planes
