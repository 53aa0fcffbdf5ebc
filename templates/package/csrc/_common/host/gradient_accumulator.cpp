#include "_common/host/gradient_accumulator.h"

#include <ATen/ops/empty.h>

#include "_common/host/sums.h"
#include "_common/host/view_transposes.h"

namespace opgen {

bool GradientAccumulator::IsWanted(int slot) const
{
    const int owner = Owner(slot);
    return views_.Is(owner, ShapeValue::kTemporary) ? IsFloating(call_.ShapeValueOf(owner).dtype)
                                                    : gradients_.count(owner) > 0;
}

bool GradientAccumulator::HasShares(int slot) const
{
    const auto found = gradients_.find(Owner(slot));
    return found != gradients_.end() && !found->second.shares.empty();
}

int GradientAccumulator::Base(int slot) const
{
    if (views_.Root(slot) == slot) {
        return slot;
    }
    const ShapeValue& step = call_.ShapeValueOf(slot);
    const Integers sizes = views_.SizesOf(slot);
    if (step.kind == ShapeValue::kUnfold && step.step < sizes.back() && sizes[step.dims[0]] > 1) {
        return slot;
    }
    const int base = Base(step.parent);
    return views_.Follow(base, slot, Strided::Contiguous(views_.SizesOf(base))) ? base : slot;
}

Strided GradientAccumulator::InBase(int slot, const Integers& sizes) const
{
    const int base = Base(slot);
    return views_.Follow(base, slot, Strided::Contiguous(views_.SizesOf(base)))->Expanded(sizes);
}

std::optional<Strided> GradientAccumulator::InOwner(int slot, const Integers& sizes) const
{
    const int base = Base(slot);
    if (base == Owner(slot)) {
        return InBase(slot, sizes);
    }
    const int parent = call_.ShapeValueOf(base).parent;
    return views_.Is(base, ShapeValue::kLookup) ? std::nullopt : InOwner(parent, views_.SizesOf(parent));
}

int GradientAccumulator::Announce(int slot, const Integers& sizes, bool isReduced, int launch, int output)
{
    const Share share{InOwner(slot, sizes), Base(slot) == Owner(slot), isReduced, launch, output};
    std::vector<Share>& shares = gradients_[Owner(slot)].shares;
    for (const Share& other : shares) {
        if (share.isDirect && other.isDirect && other.target == share.target &&
            other.isReduced == isReduced && other.launch == launch) {
            return other.output;
        }
    }
    shares.push_back(share);
    return kNone;
}

bool GradientAccumulator::IsTiled(int root, const Gradient& gradient) const
{
    int64_t covered = 0;
    for (auto share = gradient.shares.begin(); share != gradient.shares.end(); ++share) {
        const auto overlaps = [&](const Share& other) {
            return MayOverlap({*share->target, 0, 1}, {*other.target, 0, 1});
        };
        if (!share->target || std::any_of(gradient.shares.begin(), share, overlaps)) {
            return false;
        }
        covered += share->target->WithoutRepeats().Count();
    }
    return covered == CountOf(views_.SizesOf(root));
}

at::Tensor GradientAccumulator::NewFloats(const Integers& sizes) const
{
    return at::empty(sizes, at::device(call_.Device()).dtype(at::kFloat));
}

void GradientAccumulator::Prepare()
{
    for (auto& [root, gradient] : gradients_) {
        gradient.isTiled = IsTiled(root, gradient);
        const bool isFinal =
            gradient.destination.defined() &&
            (gradient.isTiled || gradient.shares.empty() || gradient.destination.scalar_type() == at::kFloat);
        gradient.total = isFinal ? gradient.destination : NewFloats(views_.SizesOf(root));
        views_.BindGradient(root, gradient.total);
        if (!gradient.isTiled) {
            FillWithZeros(call_, TensorPart(gradient.total.view(-1)));
        }
    }
}

TensorPart GradientAccumulator::Room(int slot, const Integers& sizes, bool isReduced)
{
    const Gradient& gradient = gradients_.at(Owner(slot));
    const Strided target = InBase(slot, sizes);
    const bool repeats = target.WithoutRepeats().sizes != sizes;
    const bool isInPlace = Base(slot) == Owner(slot) && (repeats ? !isReduced : gradient.isTiled);
    TensorPart room(isInPlace ? gradient.total : NewFloats(sizes));
    room.layout = isInPlace ? target : room.layout;
    room.summed = isInPlace && repeats;
    room.dtype = room.summed ? Dtype::kFloat32 : room.dtype;
    room.isReduced = isReduced;
    return room;
}

void GradientAccumulator::Collect(int slot, const TensorPart& room, const TensorPart& sums)
{
    if (room.summed || !room.owner.is_same(gradients_.at(Owner(slot)).total)) {
        Add(slot, room.summed ? sums : room);
    }
}

// Reading a view gathers at each base on its way, so its transpose scatters at each, from the last back.
void GradientAccumulator::Add(int slot, const TensorPart& share)
{
    const int base = Base(slot);
    const Strided layout = InBase(slot, share.layout.sizes);
    if (base == Owner(slot)) {
        TensorPart total(gradients_.at(base).total);
        total.layout = layout;
        SumInto(call_, total, share, !gradients_.at(base).isTiled);
        return;
    }
    const Integers sizes = views_.SizesOf(base);
    const bool covers = layout.WithoutRepeats().Count() == CountOf(sizes);
    const bool isLaidOut = covers && share.layout == layout && share.owner.numel() == CountOf(sizes);
    const at::Tensor gradient = isLaidOut ? share.owner.view(sizes) : NewFloats(sizes);
    if (!covers) {
        FillWithZeros(call_, TensorPart(gradient.view(-1)));
    }
    if (!isLaidOut) {
        TensorPart total(gradient);
        total.layout = layout;
        SumInto(call_, total, share, false);
    }
    const ShapeValue& step = call_.ShapeValueOf(base);
    const Integers whole = views_.SizesOf(step.parent);
    if (step.kind == ShapeValue::kLookup) {
        AddLookedUp(base, gradient);
    } else if (step.kind == ShapeValue::kUnfold) {
        Add(step.parent, TransposeUnfold(call_, step, TensorPart(gradient), whole));
    } else if (step.kind != ShapeValue::kRemap) {
        Add(step.parent, TensorPart(gradient.view(whole)));
    } else if (CountOf(whole) > 0) {
        Add(step.parent,
            TransposeRemap(call_, views_.remap, call_.RemappingOf(base), TensorPart(gradient), whole));
    }
}

void GradientAccumulator::AddLookedUp(int lookup, const at::Tensor& rows)
{
    // They go straight into the owner's gradient, if each element of the table has a place of its own there.
    const int parent = call_.ShapeValueOf(lookup).parent;
    const Integers sizes = views_.SizesOf(parent);
    const Strided inBase = InBase(parent, sizes);
    const bool isDirect = Base(parent) == Owner(parent) && inBase.WithoutRepeats().sizes == sizes;
    TensorPart table(isDirect ? gradients_.at(Owner(parent)).total : NewFloats(sizes));
    if (isDirect) {
        table.layout = inBase;
    } else {
        FillWithZeros(call_, TensorPart(table.owner.view(-1)));
    }
    scatter_(call_, views_.LookUp(lookup, table, /*isStored=*/false), TensorPart(rows), StoreMode::kAdd);
    if (!isDirect) {
        Add(parent, table);
    }
}

void GradientAccumulator::Finish()
{
    for (const auto& [root, gradient] : gradients_) {
        if (gradient.destination.defined() && !gradient.total.is_same(gradient.destination)) {
            SumInto(call_, TensorPart(gradient.destination), TensorPart(gradient.total), false);
        }
    }
}

}  // namespace opgen
