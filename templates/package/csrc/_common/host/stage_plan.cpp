#include "_common/host/stage_plan.h"

#include "_common/host/split_dims.h"
#include "_common/host/task.h"

namespace opgen {

void StagePlan::Add(const Stage& stage, const std::function<bool(const Stage::Part&)>& isDue)
{
    const size_t first = launches.size();
    views.remap = stage.remap != nullptr ? stage.remap : views.remap;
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
    const auto isLookup = [&](int slot) { return views.Is(views.Root(slot), ShapeValue::kLookup); };
    const bool mayStay =
        output.copyOf != kNone && !isLookup(output.slot) && !isLookup(launch.Input(output.copyOf).slot);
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
        const Integers sizes = InputSizes(launch, at);
        const bool fits = BroadcastsTo(views.SizesOf(launch.Input(at).slot), sizes);
        loaded = fits && CountOf(sizes) > 0 ? loaded | (launch.seeds & uint64_t{1} << at)
                                            : loaded & ~(uint64_t{1} << at);
    }
    return loaded;
}

// For the inputs whose views hold a reshape that their strides do not allow.
void StagePlan::ReadReshaped(const PlannedLaunch& launch, uint64_t reshaped, LaunchOperands& operands)
{
    const auto isPlain = [](const TensorPart& output) { return !output.summed && !output.rows; };
    const bool maySplit = launch.stage->launch == LaunchRows && !launch.domain.scans &&
                          !launch.domain.ranks &&
                          std::all_of(operands.outputs.begin(), operands.outputs.end(), isPlain);
    SplitDims split(launch.domain.sizes);
    uint64_t unshaped = 0;
    for (int at = 0; at < launch.Inputs(); ++at) {
        if (!Has(reshaped, at)) {
            continue;
        }
        const int slot = launch.Input(at).slot;
        const std::optional<TensorPart> before =
            maySplit ? views.Find(views.BeforeReshapes(slot)) : std::nullopt;
        if (before && split.Add(before->layout, views.SizesOf(slot))) {
            operands.inputs[at] = *before;
            unshaped |= uint64_t{1} << at;
        } else {
            operands.inputs[at] = views.Read(slot).Expanded(InputSizes(launch, at));
        }
    }
    if (unshaped == 0) {
        return;
    }
    const auto reshape = [&](TensorPart& part, const Integers sizes) {
        part.layout = split.Reshaped(part.layout, sizes);
        if (part.rows) {
            part.rows->indices = split.Reshaped(part.rows->indices, sizes);
        }
    };
    for (int at = 0; at < launch.Inputs(); ++at) {
        TensorPart& input = operands.inputs[at];
        reshape(input, Has(unshaped, at) ? views.SizesOf(launch.Input(at).slot) : input.layout.sizes);
        input = Has(unshaped, at) ? input.Expanded(split.Of(InputSizes(launch, at))) : input;
    }
    for (TensorPart& output : operands.outputs) {
        reshape(output, output.layout.sizes);
    }
    operands.domain = split.Of(launch.domain);
}

// Stores the outputs that are only padded, flipped or rolled, and returns the others.
uint64_t StagePlan::WithoutRemapped(const PlannedLaunch& launch, uint64_t stored)
{
    views.ForgetRemapped();
    for (int at = 0; at < launch.Outputs() && launch.stage->remap != nullptr; ++at) {
        const Stage::Output& output = launch.Output(at);
        if (!Has(stored, at) || output.copyOf == kNone ||
            views.Owner(output.slot) != views.Root(output.slot)) {
            continue;
        }
        const TensorPart target = Target(launch, at);
        const bool keepsBits = output.isVerbatim || IsFloating(target.dtype);
        if (keepsBits && views.RemapDirectly(launch.Input(output.copyOf).slot, target)) {
            stored &= ~(uint64_t{1} << at);
        }
    }
    return stored;
}

std::optional<LaunchOperands> StagePlan::Gather(const PlannedLaunch& launch,
                                                const std::function<TensorPart(int)>& target)
{
    const StageInNames named(launch.stage->number);
    const uint64_t stored = WithoutRemapped(launch, Stored(launch));
    if (stored == 0) {
        return std::nullopt;
    }
    const uint64_t loaded = Loaded(launch, stored);
    LaunchOperands operands{launch.domain, std::vector<TensorPart>(launch.Inputs()), {}};
    uint64_t reshaped = 0;
    for (int at = 0; at < launch.Inputs(); ++at) {
        const int slot = launch.Input(at).slot;
        if (!Has(loaded, at)) {
            continue;
        }
        const bool isLookup = views.Is(views.Root(slot), ShapeValue::kLookup);
        if (const std::optional<TensorPart> view = isLookup ? views.Read(slot) : views.Find(slot)) {
            operands.inputs[at] = view->Expanded(InputSizes(launch, at));
        } else {
            reshaped |= uint64_t{1} << at;
        }
    }
    for (int at = 0; at < launch.Outputs(); ++at) {
        const Stage::Output& output = launch.Output(at);
        TensorPart& part =
            operands.outputs.emplace_back(Has(stored, at) ? target(at) : TensorPart::Skipped());
        part.isReduced = output.isReduced;
        if (output.copyOf != kNone && (output.isVerbatim || IsFloating(part.dtype))) {
            part.copyOf = output.copyOf;
        }
    }
    if (reshaped != 0) {
        ReadReshaped(launch, reshaped, operands);
    }
    for (int at = 0; at < launch.Inputs(); ++at) {
        operands.inputs[at].isReduced = launch.Input(at).isReduced;
        operands.inputs[at].precedesSort = launch.Input(at).precedesSort;
    }
    if (LeavesToScatter(launch, operands.inputs, operands.outputs)) {
        return std::nullopt;
    }
    if (const auto start = starts_.find(&launch); start != starts_.end()) {
        operands.outputs[0].start = start->second;
    }
    return operands;
}

std::vector<TensorPart> StagePlan::Run(const Stage& stage, const LaunchOperands& operands) const
{
    const StageInNames named(stage.number);
    return stage.launch(stage.prepare, call, operands.domain, operands.inputs, operands.outputs);
}

TensorPart StagePlan::Target(const PlannedLaunch& launch, int at)
{
    const Stage::Output& output = launch.Output(at);
    return views.Find(output.slot)->Expanded(launch.SizesOf(output.isReduced));
}

}  // namespace opgen
