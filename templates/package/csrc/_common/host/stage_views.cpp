#include "_common/host/stage_views.h"

#include <ATen/ops/empty.h>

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

TensorPart StageViews::Lookup(const ShapeValue& lookup, const Integers& sizes)
{
    TensorPart part = Read(lookup.parent);
    const TensorPart indices = Read(lookup.indices);
    const Strided table = part.layout;
    part.layout = table.FirstRow().Expanded(sizes);
    if (indices.source == Source::kNumber) {
        const int64_t index = indices.number.Integer();
        const int64_t row = index + (lookup.wraps && index < 0 ? table.sizes[0] : 0);
        if (row < 0 || row >= table.sizes[0]) {
            call_.Refuse("index " + std::to_string(index) + " is out of range for " +
                         std::to_string(table.sizes[0]) + " rows");
        }
        part.layout.offset += row * table.strides[0];
        return part;
    }
    part.rows = {indices.base,     indices.dtype,  indices.layout.ExpandedAtEnd(sizes),
                 table.strides[0], table.sizes[0], lookup.wraps};
    part.indexOwner = indices.owner;
    return part;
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
        case ShapeValue::kLookup:
            return Lookup(step, sizes);
        case ShapeValue::kIota: {
            TensorPart iota;
            iota.source = Source::kIota;
            iota.dtype = Dtype::kInt64;
            iota.layout = Strided::Counting(sizes, step.dims);
            return iota;
        }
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
        return TensorPart(part->Tensor().contiguous().view(sizes));
    }
    if (layout && part->rows) {
        part->rows->indices = *part->rows->indices.Viewed(step, sizes, start);
    }
    part->layout = layout.value_or(Strided());
    return layout ? part : std::nullopt;
}

}  // namespace opgen
