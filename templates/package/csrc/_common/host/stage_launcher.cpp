#include "_common/host/stage_launcher.h"

#include <ATen/ops/empty.h>

#include "_common/host/copy.h"
#include "_common/host/stage_plan.h"
#include "_common/host/task.h"

namespace opgen {
namespace {

class Launcher {
public:
    Launcher(const TorchCall& call, const Destinations& destinations)
        : call_(call), destinations_(destinations), plan_(call)
    {
    }

    void Run(const std::function<void(StagePlan&)>& launchAll)
    {
        CheckOverlap(call_, destinations_);
        for (const Stage* stage : call_.Stages()) {
            plan_.Add(*stage, [](const Stage::Part&) { return true; });
        }
        std::vector<at::Tensor> stored;
        for (size_t result = 0; result < destinations_.size(); ++result) {
            Bind(result, stored.emplace_back(destinations_[result].tensor));
        }
        // A stand-in brings back the copies that were no work in place, and they read the others.
        for (size_t result = 0; result < destinations_.size(); ++result) {
            const auto& [tensor, argument] = destinations_[result];
            if (argument != kNewTensor && stored[result].is_same(tensor) && !CanWriteDirectly(result)) {
                Bind(result,
                     stored[result] = at::empty(
                         tensor.sizes(), tensor.options().dtype(ToTorch(call_.Results()[result].dtype))));
                result = -1;
            }
        }
        launchAll(plan_);
        for (size_t result = 0; result < destinations_.size(); ++result) {
            if (!stored[result].is_same(destinations_[result].tensor)) {
                CopyInto(call_, destinations_[result].tensor, stored[result]);
            }
        }
    }

private:
    void Bind(size_t result, const at::Tensor& tensor)
    {
        for (const Stage* stage : call_.Stages()) {
            for (const Stage::Output& output : stage->outputs) {
                if (plan_.IsResult(output.slot, result)) {
                    plan_.views.Bind(plan_.views.Owner(output.slot), tensor);
                }
            }
        }
    }

    bool MayRead(int slot, const TensorPart& written, bool isInStep)
    {
        const int root = plan_.views.Root(slot);
        if (plan_.views.Is(root, ShapeValue::kLookup)) {
            const ShapeValue& lookup = call_.ShapeValueOf(root);
            return MayRead(lookup.parent, written, false) || MayRead(lookup.indices, written, false);
        }
        if (plan_.views.Is(root, ShapeValue::kResult)) {  // the stages are in an order for that
            return false;
        }
        const std::optional<TensorPart> view = plan_.views.Find(slot);
        const TensorPart read = view ? *view : plan_.views.Read(root);
        return read.source == Source::kMemory && MayOverlap(read.Bytes(), written.Bytes()) &&
               !(isInStep && view && AreSameElements(read, written));
    }

    // The lookup behind a slot, if there is one.
    const ShapeValue* LookupOf(int slot) const
    {
        const int root = plan_.views.Root(slot);
        return plan_.views.Is(root, ShapeValue::kLookup) ? &call_.ShapeValueOf(root) : nullptr;
    }

    // A core may write an element only if no other core, and no later launch, still has to read it.
    bool CanWriteDirectly(size_t result)
    {
        const at::Tensor& tensor = destinations_[result].tensor;
        if (!KernelCanStore(call_.Results()[result].dtype, tensor)) {
            return false;
        }
        const bool isNarrower = tensor.scalar_type() != ToTorch(call_.Results()[result].dtype);
        std::vector<TensorPart> earlier;
        std::vector<bool> isIndexed;
        for (const PlannedLaunch& launch : plan_.launches) {
            const uint64_t stored = plan_.Stored(launch);
            const size_t before = earlier.size();
            for (int at = 0; at < launch.Outputs(); ++at) {
                if (Has(stored, at) && plan_.IsResult(launch.Output(at).slot, result)) {
                    const ShapeValue* lookup = LookupOf(launch.Output(at).slot);
                    const auto written = plan_.views.Find(lookup ? lookup->parent : launch.Output(at).slot);
                    if (!written || (lookup && isNarrower)) {
                        return false;
                    }
                    earlier.push_back(*written);
                    earlier.back().isReduced = launch.Output(at).isReduced;
                    isIndexed.push_back(lookup && lookup->indexing != Indexing::kFirstRows);
                }
            }
            const uint64_t loaded = plan_.Loaded(launch, stored);
            for (size_t write = 0; write < earlier.size(); ++write) {
                for (int at = 0; at < launch.Inputs(); ++at) {
                    const Stage::Input& input = launch.Input(at);
                    // Several cores may load as full what one stores as reduced.
                    const bool isInStep = write >= before && !isIndexed[write] && !input.keepsSizes &&
                                          earlier[write].isReduced == input.isReduced;
                    if (Has(loaded, at) && (MayRead(input.slot, earlier[write], isInStep) ||
                                            (isNarrower && plan_.IsResult(input.slot, result)))) {
                        return false;
                    }
                }
                for (int at = 0; at < launch.Outputs(); ++at) {
                    const ShapeValue* lookup = Has(stored, at) ? LookupOf(launch.Output(at).slot) : nullptr;
                    if (lookup && MayRead(lookup->indices, earlier[write], false)) {
                        return false;
                    }
                }
            }
        }
        return true;
    }

    const TorchCall& call_;
    const Destinations& destinations_;
    StagePlan plan_;
};

}  // namespace

void LaunchStages(const TorchCall& call, const Destinations& destinations,
                  const std::function<void(StagePlan&)>& launchAll)
{
    Launcher(call, destinations).Run(launchAll);
}

void Stages(const TorchOp&, const TorchCall& call, const Destinations& destinations)
{
    LaunchStages(call, destinations, [](StagePlan& plan) {
        for (const PlannedLaunch& launch : plan.launches) {
            if (const auto operands = plan.Gather(launch, [&](int at) { return plan.Target(launch, at); })) {
                plan.Run(*launch.stage, *operands);
            }
        }
    });
}

}  // namespace opgen
