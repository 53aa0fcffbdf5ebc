#include "_common/host/view_transposes.h"

#include <ATen/ops/empty.h>

#include <algorithm>

#include "_common/host/sums.h"

namespace opgen {
namespace {

TensorPart Narrowed(TensorPart part, size_t dim, int64_t start, int64_t length)
{
    part.layout.offset += start * part.layout.strides[dim];
    part.layout.sizes[dim] = length;
    part.layout.strides[dim] = length == 1 ? 0 : part.layout.strides[dim];
    return part;
}

// Its last dimension, from `start` on, as so many groups of so many elements.
TensorPart InGroups(TensorPart part, int64_t start, int64_t groups, int64_t length, int64_t groupStride)
{
    Integers sizes = part.layout.sizes;
    Integers strides = part.layout.strides;
    const int64_t offset = part.layout.offset + start;
    sizes.back() = length;
    sizes.push_back(groups);
    strides.push_back(groupStride);
    part.layout = Strided::Of(sizes, strides);
    part.layout.offset = offset;
    return part;
}

TensorPart NewRemapped(const TorchCall& call, RemapFunction remap, const Remapping& remapping,
                       const TensorPart& source, const Integers& sizes)
{
    const TensorPart target(at::empty(sizes, source.owner.options()));
    remap(call, remapping, target, source);
    return target;
}

// Adds the margins of one dimension to the elements that they repeat, and returns those between them.
TensorPart FoldMargins(const TorchCall& call, RemapFunction remap, Remap mode, const TensorPart& padded,
                       size_t dim, int64_t before, int64_t after)
{
    const int64_t size = padded.layout.sizes[dim] - before - after;
    const TensorPart inside = Narrowed(padded, dim, before, size);
    for (const bool isAfter : {false, true}) {
        const int64_t length = isAfter ? after : before;
        TensorPart margin = Narrowed(padded, dim, isAfter ? before + size : 0, length);
        if (mode == Remap::kConstant || margin.layout.Count() == 0) {
            continue;
        }
        if (mode == Remap::kReflect && length > 1) {
            Remapping flip{Remap::kFlip, Integers(padded.layout.sizes.size(), 0)};
            flip.shifts[dim] = 1;
            margin = NewRemapped(call, remap, flip, margin, margin.layout.sizes);
        }
        const int64_t count = mode == Remap::kReplicate ? 1 : length;
        const int64_t edge = mode == Remap::kReflect ? 1 : 0;
        const bool isAtEnd = isAfter != (mode == Remap::kCircular);
        SumInto(call, Narrowed(inside, dim, isAtEnd ? size - edge - count : edge, count), margin, true);
    }
    return inside;
}

}  // namespace

// Elements that may meet go to different layers: those of each window, or else those of each step within one.
TensorPart TransposeUnfold(const TorchCall& call, const ShapeValue& unfold, const TensorPart& gradient,
                           const Integers& sizes)
{
    const int64_t dim = unfold.dims[0];
    const int64_t size = gradient.layout.sizes.back();
    const int64_t steps = (size - 1) / unfold.step + 1;
    const bool isByWindow = gradient.layout.sizes[dim] <= steps;
    Integers layered = sizes;
    layered.insert(layered.begin(), isByWindow ? gradient.layout.sizes[dim] : steps);
    const TensorPart layers(at::empty(layered, gradient.owner.options()));
    FillWithZeros(call, TensorPart(layers.owner.view(-1)));

    TensorPart windows = layers;
    windows.layout = *Strided::Contiguous(sizes).Viewed(unfold, gradient.layout.sizes, 0);
    if (isByWindow) {
        windows.layout.strides[dim] += CountOf(sizes);
        CopyPart(call, windows, gradient);
        return layers;
    }
    const int64_t layerStride = CountOf(sizes) + unfold.step * windows.layout.strides.back();
    const auto copy = [&](int64_t first, int64_t groups, int64_t length) {
        CopyPart(call, InGroups(windows, first * layerStride, groups, length, layerStride),
                 InGroups(gradient, first * unfold.step, groups, length, unfold.step));
    };
    copy(0, size / unfold.step, unfold.step);
    copy(size / unfold.step, 1, size % unfold.step);
    return layers;
}

TensorPart TransposeRemap(const TorchCall& call, RemapFunction remap, Remapping remapping,
                          const TensorPart& gradient, const Integers& sizes)
{
    const Remap mode = remapping.kind;
    if (mode == Remap::kFlip || mode == Remap::kRoll) {
        for (int64_t& shift : remapping.shifts) {
            shift = -shift;
        }
        return NewRemapped(call, remap, remapping, gradient, sizes);
    }
    const auto before = [&](size_t dim) { return remapping.shifts[dim]; };
    const auto after = [&](size_t dim) { return gradient.layout.sizes[dim] - sizes[dim] - before(dim); };
    const auto uncropped = [&](const TensorPart& part) {
        Remapping zeros{Remap::kConstant, {}};
        Integers whole = part.layout.sizes;
        for (size_t dim = 0; dim < sizes.size(); ++dim) {
            whole[dim] += zeros.shifts.emplace_back(std::max<int64_t>(-before(dim), 0));
            whole[dim] += std::max<int64_t>(-after(dim), 0);
        }
        return whole == part.layout.sizes ? part : NewRemapped(call, remap, zeros, part, whole);
    };
    // These two modes may repeat elements that they crop.
    const bool cropsLast = mode == Remap::kReflect || mode == Remap::kReplicate;
    TensorPart part = cropsLast ? uncropped(gradient) : gradient;
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
        part = FoldMargins(call, remap, mode, part, dim, std::max<int64_t>(before(dim), 0),
                           std::max<int64_t>(after(dim), 0));
    }
    return cropsLast ? part : uncropped(part);
}

}  // namespace opgen
