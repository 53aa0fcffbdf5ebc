// Which launches a call's stages come to, and what each of those reads and writes.
#pragma once

#include <functional>

#include "_common/host/destinations.h"
#include "_common/host/stage.h"
#include "_common/host/stage_views.h"

namespace opgen {

inline bool Has(uint64_t set, int member) { return (set >> member & 1) != 0; }

inline bool AreSameElements(const TensorPart& a, const TensorPart& b)
{
    return a.base == b.base && a.dtype == b.dtype && a.layout == b.layout && !a.rows && !b.rows;
}

struct PlannedLaunch {
    const Stage* stage;
    rows::Domain domain;
    uint64_t outputs = 0;
    uint64_t seeds = 0;

    int Inputs() const { return static_cast<int>(stage->inputs.size()); }
    int Outputs() const { return static_cast<int>(stage->outputs.size()); }
    const Stage::Input& Input(int at) const { return stage->inputs.begin()[at]; }
    const Stage::Output& Output(int at) const { return stage->outputs.begin()[at]; }
    Integers SizesOf(bool isReduced) const { return isReduced ? domain.ReducedSizes() : domain.KeptSizes(); }
    Integers InputSizes(int at) const
    {
        return Input(at).precedesSort ? domain.sizes : SizesOf(Input(at).isReduced);
    }
};

// What a launch runs over.
struct LaunchOperands {
    rows::Domain domain;
    std::vector<TensorPart> inputs;
    std::vector<TensorPart> outputs;
};

class StagePlan {
public:
    explicit StagePlan(const TorchCall& torchCall) : call(torchCall), views(torchCall) {}

    // Adds the launches for those of a stage's parts that are due.
    void Add(const Stage& stage, const std::function<bool(const Stage::Part&)>& isDue);

    bool IsResult(int slot, size_t result) const;
    uint64_t Stored(const PlannedLaunch& launch);
    // The inputs that a launch loads. The others serve other parts.
    uint64_t Loaded(const PlannedLaunch& launch, uint64_t stored) const;

    // `target` gives where a stored output goes. None if there is nothing to launch.
    std::optional<LaunchOperands> Gather(const PlannedLaunch& launch,
                                         const std::function<TensorPart(int)>& target);
    // Returns what LaunchRows does.
    std::vector<TensorPart> Run(const Stage& stage, const LaunchOperands& operands) const;
    // Where a forward launch stores an output.
    TensorPart Target(const PlannedLaunch& launch, int output);

    const TorchCall& call;
    StageViews views;
    std::vector<PlannedLaunch> launches;

private:
    Integers InputSizes(const PlannedLaunch& launch, int at) const
    {
        return launch.Input(at).keepsSizes ? views.SizesOf(launch.Input(at).slot) : launch.InputSizes(at);
    }
    bool IsNoChange(const PlannedLaunch& launch, int at);
    uint64_t WithoutRemapped(const PlannedLaunch& launch, uint64_t stored);
    void ReadReshaped(const PlannedLaunch& launch, uint64_t reshaped, LaunchOperands& operands);
    bool LeavesToScatter(const PlannedLaunch& launch, const std::vector<TensorPart>& inputs,
                         const std::vector<TensorPart>& outputs);

    std::map<const PlannedLaunch*, uint8_t*> starts_;  // of the scatters that write all of their table
};

}  // namespace opgen
