#include "_common/host/stage_views.h"

#include <ATen/ops/empty.h>

#include "_common/host/copy.h"
#include "_common/host/task.h"

namespace opgen {

Integers StageViews::SizesOf(int slot) const
{
    Integers sizes;
    for (const Extent& size : call_.SizesOf(slot)) {
        sizes.push_back(Fixed(size));
    }
    return sizes;
}

int StageViews::Root(int slot) const
{
    return slot >= kFirstSlot && call_.ShapeValueOf(slot).IsView() ? Root(call_.ShapeValueOf(slot).parent)
                                                                   : slot;
}

int StageViews::Owner(int slot) const
{
    const int root = Root(slot);
    return Is(root, ShapeValue::kLookup) ? Root(call_.ShapeValueOf(root).parent) : root;
}

std::optional<Strided> StageViews::Follow(int from, int slot, const Strided& layout) const
{
    if (slot == from) {
        return layout;
    }
    const ShapeValue& step = call_.ShapeValueOf(slot);
    const std::optional<Strided> parent = Follow(from, step.parent, layout);
    return parent ? parent->Viewed(step, SizesOf(slot), call_.SliceStart(slot)) : std::nullopt;
}

TensorPart StageViews::Argument(int argument)
{
    if (!call_.IsTensor(argument) || IsHostNumber(call_.Tensor(argument))) {
        TensorPart part;
        part.number = call_.NumberOf(argument);
        return part;
    }
    at::Tensor& plain = tensors_[argument];
    plain = plain.defined() ? plain : InPlainFormat(call_.Tensor(argument));
    return TensorPart(plain);
}

TensorPart StageViews::LookUp(int slot, const TensorPart& table, bool isStored)
{
    const ShapeValue& lookup = call_.ShapeValueOf(slot);
    const Integers sizes = SizesOf(slot);
    const int64_t dim = lookup.dims[0];
    const Strided whole = table.layout.sizes.empty() ? table.layout.Expanded({1}) : table.layout;
    TensorPart part = table;
    TensorPart indices = Read(lookup.indices);
    if (lookup.indexing == Indexing::kFirstRows && indices.source == Source::kNumber) {
        indices = TensorPart(NumberOnDevice(call_, indices.number, Dtype::kInt64));
    } else if (isStored && lookup.indexing != Indexing::kAlong && indices.source == Source::kMemory) {
        indices = TensorPart(Contiguous(call_, indices.Tensor()));
    }
    const int64_t count = indices.layout.Count();
    Strided& picks = indices.layout;
    part.layout = whole;
    part.layout.strides[dim] = 0;
    if (lookup.indexing == Indexing::kAlong) {
        part.layout = part.layout.Cropped(sizes);
    } else if (lookup.indexing == Indexing::kFirstRows) {
        part.layout = whole;
        picks = Strided::Counting(sizes, {dim});
    } else {
        Integers& strides = part.layout.strides;
        strides.insert(strides.erase(strides.begin() + dim), picks.sizes.size(), 0);
        picks.strides.insert(picks.strides.begin(), dim, 0);
        picks.strides.resize(sizes.size(), 0);
        picks.sizes = part.layout.sizes = sizes;
    }
    if (indices.source == Source::kNumber) {
        const int64_t index = indices.number.Integer();
        const int64_t row =
            index + (lookup.indexing == Indexing::kWrappedRows && index < 0 ? whole.sizes[dim] : 0);
        if (row < 0 && lookup.indexing == Indexing::kMaskedRows) {
            part.source = Source::kNone;
        } else if (row < 0 || row >= whole.sizes[dim]) {
            call_.Refuse("index " + std::to_string(index) + " is out of range for " +
                         std::to_string(whole.sizes[dim]) + " rows");
        }
        part.layout.offset += row * whole.strides[dim];
        return part;
    }
    part.rows = {indices.base,     indices.dtype,   picks, whole.strides[dim],
                 whole.sizes[dim], lookup.indexing, count};
    part.indexOwner = indices.owner;
    return part;
}

// What is broadcast stays so, unless it gets filled margins.
TensorPart StageViews::Remapped(int slot, TensorPart source)
{
    Remapping remapping = call_.RemappingOf(slot);
    const Integers sizes = SizesOf(slot);
    Integers stored = sizes;
    bool changes = false;
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
        const bool isKept = remapping.shifts[dim] == 0 && sizes[dim] == source.layout.sizes[dim];
        const bool repeats = source.layout.strides[dim] == 0 && source.layout.Count() > 0 && sizes[dim] > 0;
        if (repeats && (isKept || remapping.kind != Remap::kConstant)) {
            source.layout.sizes[dim] = stored[dim] = 1;
            remapping.shifts[dim] = 0;
        } else {
            changes |= !isKept;
        }
    }
    if (!changes) {
        return source.Expanded(sizes);
    }
    if (source.source == Source::kNumber) {
        const Dtype dtype = source.number.IsFloat() ? Dtype::kFloat32 : Dtype::kInt64;
        source = TensorPart(NumberOnDevice(call_, source.number, dtype)).Expanded(source.layout.sizes);
    }
    const TensorPart copy(at::empty(stored, source.owner.options()));
    remap(call_, remapping, copy, source);
    return remapped_[slot] = copy.Expanded(sizes);
}

bool StageViews::RemapDirectly(int slot, const TensorPart& target)
{
    const int step = BeforeReshapes(slot);
    if (!Is(step, ShapeValue::kRemap) || target.rows || target.layout.sizes != SizesOf(slot)) {
        return false;
    }
    const std::optional<Strided> layout = target.layout.Viewed({ShapeValue::kReshape}, SizesOf(step), 0);
    const int parent = call_.ShapeValueOf(step).parent;
    const std::optional<TensorPart> root = Find(Root(parent));
    if (!layout || root->source != Source::kMemory || root->dtype != target.dtype ||
        MayOverlap(root->Bytes(), target.Bytes())) {
        return false;
    }
    TensorPart unshaped = target;
    unshaped.layout = *layout;
    remap(call_, call_.RemappingOf(step), unshaped, Read(parent));
    return true;
}

std::optional<TensorPart> StageViews::Resolve(int slot, bool mayCopy, bool ofGradient)
{
    if (slot < kFirstSlot) {
        return Argument(slot);
    }
    const ShapeValue& step = call_.ShapeValueOf(slot);
    const Integers sizes = SizesOf(slot);
    switch (step.kind) {
        case ShapeValue::kTemporary:
        case ShapeValue::kResult: {
            at::Tensor& tensor = (ofGradient ? gradients_ : tensors_)[slot];
            tensor = tensor.defined()
                         ? tensor
                         : at::empty(sizes, at::device(call_.Device()).dtype(ToTorch(step.dtype)));
            return TensorPart(tensor);
        }
        case ShapeValue::kGradient:
            return Resolve(step.parent, mayCopy, true);
        case ShapeValue::kLookup: {
            const std::optional<TensorPart> table = Resolve(step.parent, mayCopy, ofGradient);
            return table ? std::optional(LookUp(slot, *table, /*isStored=*/!mayCopy)) : std::nullopt;
        }
        case ShapeValue::kIota: {
            TensorPart iota;
            iota.source = Source::kIota;
            iota.dtype = Dtype::kInt64;
            iota.layout = Strided::Counting(sizes, step.dims);
            return iota;
        }
        case ShapeValue::kRemap:
            if (!mayCopy) {
                return std::nullopt;
            }
            return remapped_.count(slot) > 0 ? remapped_.at(slot) : Remapped(slot, Read(step.parent));
        default:
            break;
    }
    std::optional<TensorPart> part = Resolve(step.parent, mayCopy, ofGradient);
    if (!part) {
        return std::nullopt;
    }
    const int64_t start = call_.SliceStart(slot);
    std::optional<Strided> layout = part->layout.Viewed(step, sizes, start);
    if (!layout && mayCopy) {
        return TensorPart(Contiguous(call_, part->Tensor()).view(sizes));
    }
    if (layout && part->rows) {
        part->rows->indices = *part->rows->indices.Viewed(step, sizes, start);
    }
    part->layout = layout.value_or(Strided());
    return layout ? part : std::nullopt;
}

}  // namespace opgen
