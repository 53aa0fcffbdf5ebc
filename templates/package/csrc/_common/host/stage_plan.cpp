#include "_common/host/stage_plan.h"

namespace opgen {

void StagePlan::Add(const Stage& stage, const std::function<bool(const Stage::Part&)>& isDue)
{
    const size_t first = launches.size();
    for (const Stage::Part& part : stage.parts) {
        if (!isDue(part)) {
            continue;
        }
        rows::Domain domain{views.SizesOf(part.domain), part.reduced != kNone};
        if (domain.reduces) {
            const ShapeValue& reduction = call.ShapeValueOf(part.reduced);
            domain = {views.SizesOf(reduction.parent), true, reduction.dims, stage.scans};
        }
        if (part.sorts) {
            const int64_t count = domain.reduced.empty() ? 1 : views.SizesOf(part.domain)[domain.reduced[0]];
            domain.ranks = {call.SliceStart(part.domain), count};
        }
        const auto canJoin = [&](const PlannedLaunch& launch) {
            return launch.domain == domain || (launch.domain.sizes == domain.sizes && !domain.reduces);
        };
        auto launch = std::find_if(launches.begin() + first, launches.end(), canJoin);
        launch = launch != launches.end() ? launch : launches.insert(launch, {&stage, domain});
        launch->outputs |= part.outputs.bits;
        launch->seeds |= part.seed == kNone ? 0 : uint64_t{1} << part.seed;
    }
    for (auto launch = launches.begin() + first; launch != launches.end(); ++launch) {
        for (int at = 0; at < launch->Outputs(); ++at) {
            launch->outputs &= ~(uint64_t{CountOf(launch->SizesOf(launch->Output(at).isReduced)) == 0} << at);
        }
    }
}

bool StagePlan::IsResult(int slot, size_t result) const
{
    const int root = views.Owner(slot);
    return views.Is(root, ShapeValue::kResult) && call.ShapeValueOf(root).result == static_cast<int>(result);
}

bool StagePlan::IsNoChange(const PlannedLaunch& launch, int at)
{
    const Stage::Output& output = launch.Output(at);
    const bool mayStay = output.copyOf != kNone &&
                         !views.Is(views.Root(launch.Input(output.copyOf).slot), ShapeValue::kLookup);
    const auto to = mayStay ? views.Find(output.slot) : std::nullopt;
    const auto from = to ? views.Find(launch.Input(output.copyOf).slot) : std::nullopt;
    return from && (output.isVerbatim || IsFloating(from->dtype)) && AreSameElements(*from, *to);
}

// A launch that only fills or copies a table need not run, if the next one scatters over all of that.
bool StagePlan::LeavesToScatter(const PlannedLaunch& launch, const std::vector<TensorPart>& inputs,
                                const std::vector<TensorPart>& outputs)
{
    const PlannedLaunch* next = &launch + 1;
    const uint64_t stored = Stored(launch);
    if (next == launches.data() + launches.size() || next->stage->prepare != nullptr || next->outputs == 0 ||
        !views.Is(next->Output(0).slot, ShapeValue::kLookup) || (stored & (stored - 1)) != 0) {
        return false;
    }
    const int at = __builtin_ctzll(stored);
    const TensorPart& written = outputs[at];
    const std::optional<PlainCopy> copy = PlainCopyAmong(inputs, outputs);
    const bool isCopy = copy && !copy->source.rows && copy->source.layout.strides == written.layout.strides &&
                        !MayOverlap(copy->source.Bytes(), written.Bytes());
    const int slot = next->Output(0).slot;
    const ShapeValue& lookup = call.ShapeValueOf(slot);
    const std::optional<TensorPart> table = views.Find(lookup.parent);
    const std::optional<TensorPart> indices = views.Find(lookup.indices);
    if (!(isCopy || launch.Output(at).isZeros) || !table || !AreSameElements(*table, written) || !indices ||
        indices->source != Source::kMemory || written.layout.sizes.empty()) {
        return false;
    }
    Integers reached = lookup.indexing == Indexing::kAlong ? views.SizesOf(slot) : written.layout.sizes;
    reached.resize(written.layout.sizes.size());
    reached[lookup.dims[0]] = written.layout.sizes[lookup.dims[0]];
    if (reached != written.layout.sizes) {
        return false;
    }
    starts_[next] = isCopy ? copy->source.Address() : nullptr;
    return true;
}

uint64_t StagePlan::Stored(const PlannedLaunch& launch)
{
    uint64_t stored = 0;
    for (int at = 0; at < launch.Outputs(); ++at) {
        stored |= uint64_t{Has(launch.outputs, at) && !IsNoChange(launch, at)} << at;
    }
    return stored;
}

uint64_t StagePlan::Loaded(const PlannedLaunch& launch, uint64_t stored) const
{
    uint64_t loaded = 0;
    for (int at = 0; at < launch.Outputs(); ++at) {
        loaded |= Has(stored, at) ? launch.Output(at).reads.bits : 0;
    }
    for (const Stage::Part& part : launch.stage->parts) {
        loaded &= part.seed == kNone ? ~uint64_t{0} : ~(uint64_t{1} << part.seed);
    }
    for (int at = 0; at < launch.Inputs(); ++at) {
        const Integers sizes = launch.InputSizes(at);
        const bool fits = BroadcastsTo(views.SizesOf(launch.Input(at).slot), sizes);
        loaded = fits && CountOf(sizes) > 0 ? loaded | (launch.seeds & uint64_t{1} << at)
                                            : loaded & ~(uint64_t{1} << at);
    }
    return loaded;
}

std::vector<TensorPart> StagePlan::Run(const PlannedLaunch& launch,
                                       const std::function<TensorPart(int)>& target)
{
    const uint64_t stored = Stored(launch);
    if (stored == 0) {
        return {};
    }
    const uint64_t loaded = Loaded(launch, stored);
    std::vector<TensorPart> inputs(launch.Inputs());
    for (int at = 0; at < launch.Inputs(); ++at) {
        const Stage::Input& input = launch.Input(at);
        inputs[at] = Has(loaded, at) ? views.Read(input.slot).Expanded(launch.InputSizes(at)) : TensorPart();
        inputs[at].isReduced = input.isReduced;
        inputs[at].precedesSort = input.precedesSort;
    }
    std::vector<TensorPart> outputs;
    for (int at = 0; at < launch.Outputs(); ++at) {
        outputs.push_back(Has(stored, at) ? target(at) : TensorPart::Skipped());
        const Stage::Output& output = launch.Output(at);
        outputs.back().isReduced = output.isReduced;
        if (output.copyOf != kNone && (output.isVerbatim || IsFloating(outputs.back().dtype))) {
            outputs.back().copyOf = output.copyOf;
        }
    }
    if (LeavesToScatter(launch, inputs, outputs)) {
        return {};
    }
    if (const auto start = starts_.find(&launch); start != starts_.end()) {
        outputs[0].start = start->second;
    }
    return launch.stage->launch(launch.stage->prepare, call, launch.domain, inputs, outputs);
}

}  // namespace opgen
