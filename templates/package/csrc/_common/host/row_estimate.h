// The time of a reduction for one way to cut it, by which the tiler compares whole lines, passes and sharing.
#pragma once

#include "_common/host/row_costs.h"

namespace opgen::rows {

class Estimate {
public:
    Estimate(const Problem& problem, const Costs& costs, const Demand& demand, const Work& whole,
             const PassWork& passes)
        : space_(problem.space), costs_(costs), demand_(demand), whole_(whole), passes_(passes)
    {
        float most = 0;
        for (int at = 0; at < problem.inputs + problem.outputs; ++at) {
            const Tensor& tensor = problem.tensors[at];
            const float elements = tensor.source == Source::kMemory ? DistinctElements(problem, tensor) : 0;
            casts_[at >= problem.inputs] += elements >= Lanes(space_) && tensor.elementBytes != kLaneBytes;
            if (elements > most) {
                most = elements;
                largest_ = &tensor;
            }
        }
    }

    // In microseconds.
    float Time(const Split& split, Buffers buffers, Holding holding, int64_t mostCores,
               bool paysForLaunches) const
    {
        const int64_t groups = TileGroups(space_, split);
        const int64_t allTiles = AllTiles(space_, split);
        const float cores = std::min(mostCores, groups * split.parts);
        const float units = DivideUp(groups * split.parts, mostCores);
        const float steps = DivideUp(allTiles / groups, split.parts);
        const float full =
            static_cast<float>(split.tileRows) * split.tileCols / std::max(Lanes(space_), 1.0f);
        // The slowest core has only full tiles, unless it has the short ones of its own lines too.
        const float share = split.parts > 1 || units * steps == 1 ? full : 1.0f / allTiles;
        const float registers = share / full * Registers(split);

        const float waste = largest_ == nullptr ? 1 : SectorWaste(*largest_, split);
        const float load =
            std::max(demand_.loads * costs_.leastCopy, demand_.bytesIn * share * costs_.coreByte * waste);
        const float store =
            std::max(demand_.stores * costs_.leastCopy, demand_.bytesOut * share * costs_.storeByte * waste);
        const float gm =
            TimesOfTile(costs_, demand_, cores, allTiles / cores).gm * allTiles / (cores * units * steps);
        const float held = split.parts > 1 ? demand_.bytesIn : demand_.bytesIn * cores / groups;
        const float again = held > costs_.l2Bytes * 0.75f ? std::max(load, gm) : load;
        const auto computing = [&](const Work& work, int casts) {
            const float vector = (work.instructions + casts) * costs_.startInstruction +
                                 registers * (work.cycles + casts) * costs_.cycle;
            return std::max(vector, (kTileScalarCycles + work.instructions * kScalarCycles) * costs_.cycle);
        };
        // The copies of a queue with one buffer wait while that is held.
        const auto step = [&](float loading, float work, float storing) {
            const float waiting = loading + costs_.loadLatency + holding.in * work;
            return std::max({work, loading, buffers.in > 1 ? waiting / 2 : waiting,
                             storing + (buffers.out > 1 ? 0 : costs_.storeLatency + holding.out * work)});
        };
        const float first = std::max(load, gm);
        const float kib = split.inPasses && split.parts == 1 ? kPassesKib : kGeneralKib;
        const float launch = paysForLaunches ? kLaunchTime + FetchTime(costs_, kib, cores) : 0;
        const float start = launch + cores * costs_.startCore / 2 + costs_.loadLatency;
        if (!split.inPasses) {
            const float work = computing(whole_, casts_[0] + casts_[1]);
            return start + first + work + store + (units - 1) * step(first, work, store);
        }

        const bool isShared = split.parts > 1;
        const int count = passes_.count - (isShared ? 0 : passes_.TotalsCount());
        Work work = passes_.reducing;
        work.Add(isShared * passes_.totals.instructions, isShared * passes_.totals.cycles);
        const float reducing = count == 0 ? 0 : computing(work, count * casts_[0]);
        const float storing = split.storesTiles ? computing(passes_.storing, casts_[0] + casts_[1]) : 0;
        const float each = (count == 0 ? 0 : step(first + (count - 1) * again, reducing, 0)) +
                           (split.storesTiles ? step(count == 0 ? first : again, storing, store) : 0);
        const float lanes = RoundUp(TileLines(space_, split), kBlockLanes);
        const float merge = passes_.merging.instructions *
                            (costs_.startInstruction + std::ceil(lanes / kRepeatLanes) * costs_.cycle);
        float time = start + units * (steps * each + (count > 0) * Merges(steps, lanes) * merge) +
                     std::min(first, reducing + storing) + store;
        if (isShared) {
            const float collecting = kCollectingCopies * costs_.loadLatency +
                                     Merges(split.parts, lanes) * merge +
                                     split.parts * lanes * kLaneBytes * 2 * costs_.coreByte;
            time += passes_.count * start + (split.storesTiles ? units * collecting + again : collecting);
        }
        return time;
    }

private:
    static constexpr float kLaunchTime = 2;
    static constexpr float kPassesKib = 12;  // of code, in a launch that takes all passes
    static constexpr float kTileScalarCycles = 400;
    static constexpr float kScalarCycles = 20;  // for each instruction
    static constexpr float kCollectingCopies = 3;

    // Narrow states merge several abreast, and then by halves.
    static float Merges(float states, float lanes)
    {
        const float abreast = std::min(states, std::max(std::floor(kRepeatLanes / lanes), 1.0f));
        return std::ceil(states / abreast) - 1 + std::ceil(std::log2(abreast));
    }

    float Registers(const Split& split) const
    {
        const int64_t pitch = Pitch(split.tileCols, split);
        return static_cast<float>(split.tileRows) *
               (space_.reducesDown ? RoundUp(pitch, kRepeatLanes) : pitch) / kRepeatLanes;
    }

    const Space& space_;
    const Costs& costs_;
    const Demand& demand_;
    const Work whole_;
    const PassWork& passes_;
    const Tensor* largest_ = nullptr;
    int casts_[2] = {};  // of inputs, and of outputs
};

}  // namespace opgen::rows
