// Runs the stages that an operator's inference has listed.
#include <ATen/ops/empty.h>

#include "_common/host/deposits.h"
#include "_common/host/launcher.h"
#include "_common/host/task.h"

namespace opgen {
namespace {

bool Has(uint64_t set, int member) { return (set >> member & 1) != 0; }

struct PlannedLaunch {
    const Stage* stage;
    rows::Domain domain;
    uint64_t outputs = 0;
    uint64_t seeds = 0;
    std::vector<int> addsTo;

    int Inputs() const { return static_cast<int>(stage->inputs.size()); }
    int Outputs() const { return static_cast<int>(stage->outputs.size()); }
    const Stage::Input& Input(int at) const { return stage->inputs.begin()[at]; }
    const Stage::Output& Output(int at) const { return stage->outputs.begin()[at]; }
    Integers SizesOf(bool narrow) const { return narrow ? domain.NarrowSizes() : domain.sizes; }
};

class StageLauncher {
public:
    StageLauncher(const TorchCall& call, const Destinations& destinations)
        : call_(call), destinations_(destinations), views_(call), deposits_(call, views_)
    {
    }

    void Forward()
    {
        CheckOverlap(call_, destinations_);
        for (const Stage* stage : call_.Stages()) {
            Plan(*stage);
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
        for (const PlannedLaunch& launch : launches_) {
            Run(launch);
        }
        for (size_t result = 0; result < destinations_.size(); ++result) {
            if (!stored[result].is_same(destinations_[result].tensor)) {
                destinations_[result].tensor.copy_(stored[result]);
            }
        }
    }

    void Backward(c10::ArrayRef<int> tensorArguments)
    {
        for (size_t result = 0; result < destinations_.size(); ++result) {
            if (destinations_[result].tensor.defined()) {
                deposits_.Want(tensorArguments[result], destinations_[result].tensor);
            }
        }
        for (const Stage* stage : call_.Stages()) {
            Plan(*stage);
        }
        deposits_.Prepare();
        for (const PlannedLaunch& launch : launches_) {
            Run(launch);
        }
        deposits_.Finish();
    }

private:
    bool IsResult(int slot, size_t result) const
    {
        const int root = views_.Root(slot);
        return views_.Is(root, Derivation::kResult) &&
               call_.DerivationOf(root).result == static_cast<int>(result);
    }

    void Bind(size_t result, const at::Tensor& tensor)
    {
        for (const Stage* stage : call_.Stages()) {
            for (const Stage::Output& output : stage->outputs) {
                if (IsResult(output.slot, result)) {
                    views_.Bind(views_.Root(output.slot), tensor);
                }
            }
        }
    }

    // Binds a result's gradient on the way.
    bool IsGiven(int seed)
    {
        const int root = views_.Root(call_.DerivationOf(seed).parent);
        for (const auto& [result, argument] : call_.IncomingGradients()) {
            if (!IsResult(root, result)) {
                continue;
            }
            if (!call_.HaveSameSizes(argument, root) || IsHostNumber(call_.Tensor(argument))) {
                call_.Refuse("argument " + call_.Named(argument) +
                             " must have its result's shape and device");
            }
            views_.BindGradient(root, InPlainFormat(call_.Tensor(argument)));
            return true;
        }
        return deposits_.HasShares(root);
    }

    void Plan(const Stage& stage)
    {
        const size_t first = launches_.size();
        for (const Stage::Part& part : stage.parts) {
            if (part.seed != kNone && !IsGiven(stage.inputs.begin()[part.seed].slot)) {
                continue;
            }
            rows::Domain domain{views_.SizesOf(part.domain), part.reduced != kNone};
            if (domain.reduces) {
                const Derivation& reduction = call_.DerivationOf(part.reduced);
                domain = {views_.SizesOf(reduction.parent), true, reduction.dims};
            }
            const auto canJoin = [&](const PlannedLaunch& launch) {
                return launch.domain == domain || (launch.domain.sizes == domain.sizes && !domain.reduces);
            };
            auto launch = std::find_if(launches_.begin() + first, launches_.end(), canJoin);
            launch = launch != launches_.end() ? launch : launches_.insert(launch, {&stage, domain});
            launch->outputs |= part.outputs;
            launch->seeds |= part.seed == kNone ? 0 : uint64_t{1} << part.seed;
        }
        for (size_t number = first; number < launches_.size(); ++number) {
            ChooseOutputs(launches_[number], static_cast<int>(number));
        }
    }

    void ChooseOutputs(PlannedLaunch& launch, int number)
    {
        launch.addsTo.assign(launch.Outputs(), kNone);
        for (int at = 0; at < launch.Outputs(); ++at) {
            const Stage::Output& output = launch.Output(at);
            const Integers sizes = launch.SizesOf(output.narrow);
            if (CountOf(sizes) == 0 || (output.deposits && !deposits_.IsWanted(output.slot))) {
                launch.outputs &= ~(uint64_t{1} << at);
            } else if (output.deposits && Has(launch.outputs, at)) {
                launch.addsTo[at] = deposits_.Announce(output.slot, sizes, output.narrow, number, at);
            }
        }
    }

    bool IsNoChange(const PlannedLaunch& launch, int at)
    {
        const Stage::Output& output = launch.Output(at);
        const auto to = output.copyOf == kNone ? std::nullopt : views_.Find(output.slot);
        const auto from = to ? views_.Find(launch.Input(output.copyOf).slot) : std::nullopt;
        return from && IsFloating(from->dtype) && AreSameElements(*from, *to);
    }

    static bool AreSameElements(const TensorPart& a, const TensorPart& b)
    {
        return a.base == b.base && a.dtype == b.dtype && a.layout == b.layout && !a.rows && !b.rows;
    }

    uint64_t Stored(const PlannedLaunch& launch)
    {
        uint64_t stored = 0;
        for (int at = 0; at < launch.Outputs(); ++at) {
            stored |= uint64_t{Has(launch.outputs, at) && !IsNoChange(launch, at)} << at;
        }
        return stored;
    }

    // The inputs that a launch loads. The others serve other parts.
    uint64_t Loaded(const PlannedLaunch& launch, uint64_t stored) const
    {
        uint64_t loaded = 0;
        for (int at = 0; at < launch.Outputs(); ++at) {
            loaded |= Has(stored, at) ? launch.Output(at).reads : 0;
        }
        for (const Stage::Part& part : launch.stage->parts) {
            loaded &= part.seed == kNone ? ~uint64_t{0} : ~(uint64_t{1} << part.seed);
        }
        for (int at = 0; at < launch.Inputs(); ++at) {
            const Integers sizes = launch.SizesOf(launch.Input(at).narrow);
            const bool fits = BroadcastsTo(views_.SizesOf(launch.Input(at).slot), sizes);
            loaded = fits && CountOf(sizes) > 0 ? loaded | (launch.seeds & uint64_t{1} << at)
                                                : loaded & ~(uint64_t{1} << at);
        }
        return loaded;
    }

    bool MayRead(int slot, const TensorPart& written, bool isInStep)
    {
        const int root = views_.Root(slot);
        if (views_.Is(root, Derivation::kLookup)) {
            const Derivation& lookup = call_.DerivationOf(root);
            return MayRead(lookup.parent, written, false) || MayRead(lookup.indices, written, false);
        }
        const std::optional<TensorPart> view = views_.Find(slot);
        const TensorPart read = view ? *view : views_.Read(root);
        return read.source == rows::Source::kMemory && MayOverlap(read.Bytes(), written.Bytes()) &&
               !(isInStep && view && AreSameElements(read, written));
    }

    // A core may write an element only if no other core, and no later launch, still has to read it.
    bool CanWriteDirectly(size_t result)
    {
        if (!KernelCanStore(call_.Results()[result].dtype, destinations_[result].tensor)) {
            return false;
        }
        std::vector<TensorPart> earlier;
        for (const PlannedLaunch& launch : launches_) {
            const uint64_t stored = Stored(launch);
            const size_t before = earlier.size();
            for (int at = 0; at < launch.Outputs(); ++at) {
                if (Has(stored, at) && IsResult(launch.Output(at).slot, result)) {
                    const std::optional<TensorPart> written = views_.Find(launch.Output(at).slot);
                    if (!written) {
                        return false;
                    }
                    earlier.push_back(*written);
                    earlier.back().narrow = launch.Output(at).narrow;
                }
            }
            const uint64_t loaded = Loaded(launch, stored);
            for (int at = 0; at < launch.Inputs(); ++at) {
                for (size_t write = 0; Has(loaded, at) && write < earlier.size(); ++write) {
                    // Several cores may load as wide what one stores as narrow.
                    const bool isInStep = write >= before && earlier[write].narrow == launch.Input(at).narrow;
                    if (MayRead(launch.Input(at).slot, earlier[write], isInStep)) {
                        return false;
                    }
                }
            }
        }
        return true;
    }

    void Run(const PlannedLaunch& launch)
    {
        const uint64_t stored = Stored(launch);
        if (stored == 0) {
            return;
        }
        const uint64_t loaded = Loaded(launch, stored);
        std::vector<TensorPart> inputs(launch.Inputs());
        for (int at = 0; at < launch.Inputs(); ++at) {
            const auto& [slot, narrow] = launch.Input(at);
            inputs[at] = Has(loaded, at) ? views_.Read(slot).Expanded(launch.SizesOf(narrow)) : TensorPart();
            inputs[at].narrow = narrow;
        }
        std::vector<TensorPart> outputs(launch.Outputs(), TensorPart::Skipped());
        for (int at = 0; at < launch.Outputs(); ++at) {
            const Stage::Output& output = launch.Output(at);
            const Integers sizes = launch.SizesOf(output.narrow);
            if (Has(stored, at) && launch.addsTo[at] != kNone) {
                outputs[at] = outputs[launch.addsTo[at]];
                outputs[at].summed = false;
                outputs[at].addsTo = launch.Inputs() + launch.addsTo[at];
            } else if (Has(stored, at)) {
                outputs[at] = output.deposits ? deposits_.Room(output.slot, sizes, output.narrow)
                                              : views_.Find(output.slot)->Expanded(sizes);
            }
            outputs[at].narrow = output.narrow;
        }
        const std::vector<TensorPart> sums =
            LaunchRows(launch.stage->prepare, call_, launch.domain, inputs, outputs);
        for (int at = 0; at < launch.Outputs(); ++at) {
            if (Has(stored, at) && launch.Output(at).deposits && launch.addsTo[at] == kNone) {
                deposits_.Collect(launch.Output(at).slot, outputs[at], sums[at]);
            }
        }
    }

    const TorchCall& call_;
    const Destinations& destinations_;
    StageViews views_;
    Deposits deposits_;
    std::vector<PlannedLaunch> launches_;
};

}  // namespace

void LaunchStages(const TorchOp& op, const TorchCall& call, const Destinations& destinations, Variant variant)
{
    StageLauncher launcher(call, destinations);
    variant == Variant::kBackward ? launcher.Backward(op.tensorArguments) : launcher.Forward();
}

}  // namespace opgen
