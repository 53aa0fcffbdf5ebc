// The host's estimate of a row kernel's time, from the constants of _common/tiling/costs.h.
#pragma once

#include "_common/tiling/row_tiler.h"

namespace opgen::rows {

struct Buffers {
    int in;
    int out;
};

// The elements that a launch moves of a tensor, if it moves none twice.
inline float DistinctElements(const Problem& problem, const Tensor& tensor)
{
    const Space& space = problem.space;
    const Tensor& picks = tensor.indices == kNoTensor ? tensor : problem.tensors[tensor.indices];
    float elements = tensor.colStride == 0 ? 1 : space.cols;
    for (int dim = 0; dim < space.dims; ++dim) {
        elements *= tensor.stride[dim] != 0 || picks.stride[dim] != 0 ? space.shape[dim] : 1;
    }
    return elements;
}

class Pace {
public:
    Pace(const Problem& problem, const RoutineNeeds& whole, const Costs& costs) : costs_(costs)
    {
        lanes_ = static_cast<float>(problem.space.cols) * problem.space.rows * problem.space.outer;
        int casts = 0;
        for (int at = 0; at < problem.inputs + problem.outputs; ++at) {
            const Tensor& tensor = problem.tensors[at];
            const bool isMade = tensor.source == Source::kCounter;
            starts_ += isMade ? kCounterStarts : 0;
            casts += isMade;
            if (tensor.source == Source::kMemory) {
                const float elements = DistinctElements(problem, tensor);
                Traffic& traffic = at < problem.inputs ? in_ : out_;
                traffic.bytes += elements * tensor.elementBytes;
                traffic.copies += elements >= lanes_;
                casts += elements >= lanes_ && tensor.elementBytes != kLaneBytes;
            }
        }
        starts_ += whole.effort.starts + casts;
        cycles_ = lanes_ / kRepeatLanes * (whole.effort.cycles + casts);
    }

    bool OutgrowsL2() const { return in_.bytes + out_.bytes > static_cast<float>(costs_.l2Bytes); }

    // In passes, a tile meets several routines.
    void TakePasses(const std::initializer_list<RoutineNeeds>& routines)
    {
        for (const RoutineNeeds& routine : routines) {
            starts_ += &routine == routines.begin() ? 0 : routine.effort.starts;
        }
    }

    // Each further core starts later, and has less to do. Near the top, that makes little difference.
    int64_t QuickestCores(int64_t most) const
    {
        const float alone = (in_.bytes + out_.bytes) * costs_.coreByte + cycles_ * costs_.cycle;
        const float cores = std::sqrt(alone / costs_.startCore) + 0.5f;
        return 3 * cores >= 2 * most ? most : std::max(static_cast<int64_t>(cores), int64_t{1});
    }

    // More tiles overlap more of the copying with the computing, but each starts its instructions again.
    float QuickestTiles(float cores) const
    {
        const Stages all = StagesOf(cores, 1);
        const float starts = starts_ * costs_.startInstruction;
        const float hidden =
            all.in + all.out + all.work - starts - std::max({all.in, all.out, all.work - starts});
        const float each =
            all.work > all.in ? starts : in_.copies * kCopyBytes * costs_.gmByte * cores + costs_.startCopy;
        return std::max(
            std::floor(std::sqrt(std::max(hidden, 0.0f) / std::max(each, costs_.startCopy)) + 0.5f), 1.0f);
    }

    // For tiles of so many lanes. The routine holds its inputs and its outputs for these shares of its time.
    float Time(float cores, float tileLanes, Buffers buffers, float holdsIn, float holdsOut) const
    {
        const float tiles = std::max(lanes_ / (cores * tileLanes), 1.0f);
        const Stages tile = StagesOf(cores, tiles);
        const float period = std::max({tile.work, tile.in + (buffers.in > 1 ? 0 : holdsIn * tile.work),
                                       tile.out + (buffers.out > 1 ? 0 : holdsOut * tile.work)});
        return tile.in + tile.work + tile.out + (tiles - 1) * period;
    }

private:
    static constexpr int kCounterStarts = 10;
    static constexpr float kCopyBytes = 2048;  // what each copy costs GM beyond its own

    struct Traffic {
        float bytes = 0;
        int copies = 0;  // for each tile
    };
    struct Stages {
        float in;
        float work;
        float out;
    };

    // Of one tile. Stores stay in L2.
    Stages StagesOf(float cores, float tilesPerCore) const
    {
        const float share = 1 / (cores * tilesPerCore);
        const float alone = in_.copies * costs_.startCopy + in_.bytes * share * costs_.coreByte;
        const float together = (in_.copies * kCopyBytes + in_.bytes * share) * costs_.gmByte * cores;
        return {std::max(alone, together), starts_ * costs_.startInstruction + cycles_ * share * costs_.cycle,
                out_.copies * costs_.startCopy + out_.bytes * share * costs_.coreByte};
    }

    const Costs& costs_;
    Traffic in_;
    Traffic out_;
    float lanes_ = 0;
    float cycles_ = 0;
    int starts_ = 0;
};

}  // namespace opgen::rows
