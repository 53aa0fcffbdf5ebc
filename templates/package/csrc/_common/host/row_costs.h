// What a row kernel asks of the chip, for the estimate in _common/tiling/costs.h.
#pragma once

#include "_common/host/row_shapes.h"

namespace opgen::rows {

constexpr float kGeneralKib = 9;  // the code that a launch of a general kernel runs
constexpr int kMostTilesForOverlap = 16;
// The estimate is rough, so a queue keeps its buffers unless giving them up brings the time below this.
constexpr float kWorthABuffer = 0.98f;

inline float Lanes(const Space& space) { return static_cast<float>(space.cols) * space.rows * space.outer; }

// The elements that a launch moves of a tensor, if it moves none twice.
inline float DistinctElements(const Problem& problem, const Tensor& tensor)
{
    const Space& space = problem.space;
    const Tensor& picks = tensor.indices == kNoTensor ? tensor : problem.tensors[tensor.indices];
    float elements = tensor.colStride == 0 ? 1 : tensor.followsSort ? problem.ranks.count : space.cols;
    for (int dim = 0; dim < space.dims; ++dim) {
        elements *= tensor.stride[dim] != 0 || picks.stride[dim] != 0 ? space.shape[dim] : 1;
    }
    return elements;
}

// The bytes that a tile's copy moves for each that it needs. It takes each row in whole sectors.
inline float SectorWaste(const Tensor& tensor, const Split& split)
{
    constexpr int64_t kSectorBytes = 128;
    const int64_t bytes = int64_t{split.tileCols} * tensor.elementBytes;
    const bool isOnePiece =
        tensor.stride[0] == split.tileCols && Pitch(split.tileCols, split) == split.tileCols;
    const bool isAligned = (tensor.stride[0] * tensor.elementBytes | bytes) % kSectorBytes == 0;
    return isOnePiece || isAligned ? 1 : 1 + static_cast<float>(kSectorBytes) / bytes;
}

inline Demand DemandOf(const Problem& problem, const Work& work)
{
    constexpr int kIotaStarts = 10;
    constexpr float kCyclesToStartACopy = 50;
    const float lanes = Lanes(problem.space);
    Demand demand{0, 0, 0, 0, 0, work.instructions};
    int cycles = work.cycles;
    float loneRows = 0;  // those that an index picks each take a copy, whose start further cores share out
    for (int at = 0; at < problem.inputs + problem.outputs; ++at) {
        const Tensor& tensor = problem.tensors[at];
        if (tensor.source == Source::kIota) {
            demand.instructions += kIotaStarts;
            ++cycles;
        } else if (tensor.source == Source::kMemory) {
            const float elements = DistinctElements(problem, tensor);
            const bool isWide = elements >= lanes;
            const bool isCast = isWide && tensor.elementBytes != kLaneBytes;
            (at < problem.inputs ? demand.bytesIn : demand.bytesOut) += elements * tensor.elementBytes;
            (at < problem.inputs ? demand.loads : demand.stores) += isWide;
            demand.instructions += isCast;
            cycles += isCast;
            loneRows += tensor.indices == kNoTensor ? 0 : elements / std::max<float>(problem.space.cols, 1);
        }
    }
    demand.cycles = std::max(lanes / kRepeatLanes * cycles, loneRows * kCyclesToStartACopy);
    return demand;
}

// A core's time for so many tiles. The copies of a queue with one buffer wait while that is held.
inline float TimeWith(const Costs& costs, const Demand& demand, float cores, float tiles, Buffers buffers,
                      Holding holding)
{
    const TileTimes tile = TimesOfTile(costs, demand, cores, tiles);
    const float load = tile.load + costs.loadLatency;
    const float store = tile.store + costs.storeLatency;
    // A load that cannot start early also waits behind those of other cores.
    const float loading = buffers.in > 1 ? std::max(tile.load, (load + holding.in * tile.compute) / 2)
                                         : (load + std::max(load, tile.gm)) / 2 + holding.in * tile.compute;
    const float storing = buffers.out > 1 ? tile.store : store + holding.out * tile.compute;
    const float slowest = std::max({tile.gm, loading, tile.compute, storing, tile.scalar});
    return std::max(load, tile.gm) + tile.compute + store + (tiles - 1) * slowest;
}

}  // namespace opgen::rows
