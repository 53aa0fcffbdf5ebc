#include "_common/host/strided.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace opgen {
namespace {

std::optional<Strided> Reshaped(const Strided& old, const Integers& target)
{
    Strided view{target, Integers(target.size(), 0), old.offset};
    if (old.Count() == 0) {
        return view;
    }
    // From the innermost out, new dimensions use up contiguous stretches of old ones.
    int64_t left = 1;
    int64_t stride = 0;
    size_t next = old.sizes.size();
    for (size_t dim = target.size(); dim-- > 0;) {
        while (left % target[dim] != 0) {
            if (old.sizes[--next] == 1) {
                continue;
            }
            if (left > 1 && old.strides[next] != stride * left) {
                return std::nullopt;
            }
            stride = left > 1 ? stride : old.strides[next];
            left *= old.sizes[next];
        }
        view.strides[dim] = target[dim] == 1 ? 0 : stride;
        stride *= target[dim];
        left /= target[dim];
    }
    return view;
}

// The bytes that it spans, leaving out the dimensions whose strides are multiples of the period.
int64_t Span(const Footprint& tensor, int64_t period)
{
    int64_t span = tensor.elementBytes;
    for (size_t dim = 0; dim < tensor.layout.sizes.size(); ++dim) {
        const int64_t stride = tensor.layout.strides[dim] * tensor.elementBytes;
        span += period > 0 && stride % period == 0 ? 0 : (tensor.layout.sizes[dim] - 1) * stride;
    }
    return span;
}

}  // namespace

int64_t CountOf(const Integers& sizes)
{
    return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies<>());
}

bool BroadcastsTo(const Integers& sizes, const Integers& target)
{
    auto other = target.rbegin();
    return std::all_of(sizes.rbegin(), sizes.rend(), [&](int64_t size) {
        return (other != target.rend() && size == *other++) || size == 1;
    });
}

Strided Strided::Of(Integers sizes, Integers strides)
{
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
        strides[dim] = sizes[dim] == 1 ? 0 : strides[dim];
    }
    return {std::move(sizes), std::move(strides)};
}

Strided Strided::Contiguous(const Integers& sizes)
{
    Integers strides(sizes.size());
    std::exclusive_scan(sizes.rbegin(), sizes.rend(), strides.rbegin(), int64_t{1}, std::multiplies<>());
    return Of(sizes, strides);
}

Strided Strided::Counting(const Integers& sizes, const Integers& dims)
{
    Integers strides(sizes.size(), 0);
    int64_t stride = 1;
    for (auto dim = dims.rbegin(); dim != dims.rend(); stride *= sizes[*dim++]) {
        strides[*dim] = stride;
    }
    return Of(sizes, strides);
}

Strided Strided::Expanded(const Integers& target) const
{
    Strided view{target, Integers(target.size(), 0), offset};
    std::copy_n(strides.rbegin(), std::min(strides.size(), target.size()), view.strides.rbegin());
    return view;
}

Strided Strided::Cropped(const Integers& target) const
{
    Strided view = Of(target, Expanded(target).strides);
    view.offset = offset;
    return view;
}

std::optional<Strided> Strided::Viewed(const ShapeValue& step, const Integers& target, int64_t start) const
{
    Strided view{target, strides, offset};
    switch (step.kind) {
        case ShapeValue::kSlice: {
            const int64_t dim = step.dims[0];
            view.offset += start * strides[dim];
            view.strides[dim] = target[dim] <= 1 ? 0 : strides[dim] * step.step;
            return view;
        }
        case ShapeValue::kCrop:
            return Cropped(target);
        case ShapeValue::kPermute:
            std::transform(step.dims.begin(), step.dims.end(), view.strides.begin(),
                           [&](int64_t dim) { return strides[dim]; });
            return view;
        case ShapeValue::kUnfold:
            view.strides.push_back(0);
            for (int64_t dim : step.dims) {
                view.strides.back() = target.back() <= 1 ? 0 : strides[dim];
                view.strides[dim] = target[dim] <= 1 ? 0 : strides[dim] * step.step;
            }
            return view;
        case ShapeValue::kDiagonal: {
            const int64_t row = step.dims[0];
            const int64_t column = step.dims[1];
            view.offset += start < 0 ? -start * strides[row] : start * strides[column];
            view.strides.erase(view.strides.begin() + std::max(row, column));
            view.strides.erase(view.strides.begin() + std::min(row, column));
            view.strides.push_back(target.back() <= 1 ? 0 : strides[row] + strides[column]);
            return view;
        }
        case ShapeValue::kRemap:
            return std::nullopt;
        case ShapeValue::kReshape:
            return Reshaped(*this, target);
        default:
            return Expanded(target);
    }
}

Strided Strided::WithoutRepeats() const
{
    Strided view = *this;
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
        view.sizes[dim] = strides[dim] == 0 ? std::min<int64_t>(sizes[dim], 1) : sizes[dim];
    }
    return view;
}

int64_t Strided::Count() const { return CountOf(sizes); }

bool MayOverlap(const Footprint& a, const Footprint& b)
{
    const int64_t distance = static_cast<int64_t>(b.base - a.base) + b.layout.offset * b.elementBytes -
                             a.layout.offset * a.elementBytes;
    if (a.layout.Count() == 0 || b.layout.Count() == 0 || distance >= Span(a, 0) || -distance >= Span(b, 0)) {
        return false;
    }
    const auto separates = [&](const Footprint& tensor) {
        return std::any_of(tensor.layout.strides.begin(), tensor.layout.strides.end(), [&](int64_t stride) {
            const int64_t period = stride * tensor.elementBytes;
            const int64_t phase = period == 0 ? 0 : (distance % period + period) % period;
            return period > 0 && Span(a, period) <= phase && phase + Span(b, period) <= period;
        });
    };
    return !separates(a) && !separates(b);
}

}  // namespace opgen
