#include "_common/host/gradient_launcher.h"

#include "_common/host/stage_plan.h"
#include "_common/host/task.h"

namespace opgen {
namespace {

class Launcher {
public:
    Launcher(const TorchCall& call, ScatterFunction scatter)
        : call_(call), plan_(call), gradients_(call, plan_.views, scatter)
    {
    }

    void Run(c10::ArrayRef<int> tensorArguments, const Destinations& destinations)
    {
        for (size_t result = 0; result < destinations.size(); ++result) {
            if (destinations[result].tensor.defined()) {
                gradients_.Want(tensorArguments[result], destinations[result].tensor);
            }
        }
        for (const Stage* stage : call_.Stages()) {
            plan_.Add(*stage, [&](const Stage::Part& part) {
                return part.seed == kNone || IsGiven(stage->inputs.begin()[part.seed].slot);
            });
            while (addsTo_.size() < plan_.launches.size()) {
                Announce(static_cast<int>(addsTo_.size()));
            }
        }
        gradients_.Prepare();
        for (size_t number = 0; number < plan_.launches.size(); ++number) {
            Launch(plan_.launches[number], addsTo_[number]);
        }
        gradients_.Finish();
    }

private:
    // Binds a result's gradient on the way.
    bool IsGiven(int seed)
    {
        const int root = plan_.views.Root(call_.ShapeValueOf(plan_.views.Owner(seed)).parent);
        for (const auto& [result, argument] : call_.IncomingGradients()) {
            if (!plan_.IsResult(root, result)) {
                continue;
            }
            if (!call_.HaveSameSizes(argument, root) || IsHostNumber(call_.Tensor(argument))) {
                call_.Refuse("argument " + call_.Named(argument) +
                             " must have its result's shape and device");
            }
            plan_.views.BindGradient(root, InPlainFormat(call_.Tensor(argument)));
            return true;
        }
        return gradients_.HasShares(root);
    }

    void Announce(int number)
    {
        PlannedLaunch& launch = plan_.launches[number];
        std::vector<int>& addsTo = addsTo_.emplace_back(launch.Outputs(), kNone);
        for (int at = 0; at < launch.Outputs(); ++at) {
            const Stage::Output& output = launch.Output(at);
            if (output.accumulates && !gradients_.IsWanted(output.slot)) {
                launch.outputs &= ~(uint64_t{1} << at);
            } else if (output.accumulates && Has(launch.outputs, at)) {
                addsTo[at] = gradients_.Announce(output.slot, launch.SizesOf(output.isReduced),
                                                 output.isReduced, number, at);
            }
        }
    }

    void Launch(const PlannedLaunch& launch, const std::vector<int>& addsTo)
    {
        std::vector<TensorPart> targets(launch.Outputs());
        const std::optional<LaunchOperands> operands = plan_.Gather(launch, [&](int at) {
            const Stage::Output& output = launch.Output(at);
            const Integers sizes = launch.SizesOf(output.isReduced);
            if (addsTo[at] != kNone) {
                targets[at] = targets[addsTo[at]];
                targets[at].summed = false;
                targets[at].addsTo = launch.Inputs() + addsTo[at];
            } else {
                targets[at] = output.accumulates ? gradients_.Room(output.slot, sizes, output.isReduced)
                                                 : plan_.Target(launch, at);
            }
            targets[at].isReduced = output.isReduced;
            return targets[at];
        });
        if (!operands) {
            return;
        }
        const std::vector<TensorPart> sums = plan_.Run(*launch.stage, *operands);
        const StageInNames named(launch.stage->number);
        for (int at = 0; at < launch.Outputs(); ++at) {
            if (Has(launch.outputs, at) && launch.Output(at).accumulates && addsTo[at] == kNone) {
                gradients_.Collect(launch.Output(at).slot, targets[at], sums[at]);
            }
        }
    }

    const TorchCall& call_;
    StagePlan plan_;
    GradientAccumulator gradients_;
    std::vector<std::vector<int>> addsTo_;  // by launch: for each output, an earlier one with the same place
};

}  // namespace

void LaunchGradientStages(const TorchOp& op, const TorchCall& call, const Destinations& destinations,
                          ScatterFunction scatter)
{
    Launcher(call, scatter).Run(op.tensorArguments, destinations);
}

}  // namespace opgen
