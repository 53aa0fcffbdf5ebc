#include "_common/host/lookup_shape.h"

#include "_common/host/copy.h"

namespace opgen {
namespace {

Strided WithDims(const Strided& layout, std::initializer_list<Integers> groups)
{
    Strided picked{{}, {}, layout.offset};
    for (const Integers& dims : groups) {
        for (int64_t dim : dims) {
            picked.sizes.push_back(layout.sizes[dim]);
            picked.strides.push_back(layout.strides[dim]);
        }
    }
    return picked;
}

}  // namespace

LookupShape::LookupShape(const TorchCall& call, const TensorPart& lookup, bool byColumns)
    : call_(call), lookup_(lookup), byColumns_(byColumns)
{
    const Strided& layout = lookup.layout;
    for (int64_t dim = static_cast<int64_t>(layout.sizes.size()); dim-- > 0;) {
        if (layout.sizes[dim] == 1) {
            continue;
        }
        const bool isWidth = leads * entries == 1 &&
                             lookup.rows->indices.strides[dim] == (byColumns ? width : 0) &&
                             layout.strides[dim] == width;
        const bool isEntry = layout.strides[dim] == 0;
        Integers& dims = isWidth ? widthDims_ : isEntry ? entryDims_ : leadDims_;
        dims.insert(dims.begin(), dim);
        (isWidth ? width : isEntry ? entries : leads) *= layout.sizes[dim];
    }
}

TensorPart LookupShape::Table() const
{
    TensorPart table = lookup_;
    table.rows.reset();
    table.layout = WithDims(lookup_.layout, {leadDims_, widthDims_});
    table.layout.sizes.insert(table.layout.sizes.begin() + leadDims_.size(), lookup_.rows->count);
    table.layout.strides.insert(table.layout.strides.begin() + leadDims_.size(), lookup_.rows->stride);
    return table;
}

TensorPart LookupShape::Indices() const
{
    TensorPart indices(lookup_.indexOwner);
    indices.layout =
        WithDims(lookup_.rows->indices, {leadDims_, entryDims_, byColumns_ ? widthDims_ : Integers()});
    return indices;
}

TensorPart LookupShape::InOrder(const TensorPart& values) const
{
    TensorPart ordered = values;
    ordered.layout = WithDims(values.layout, {leadDims_, entryDims_, widthDims_});
    return ordered;
}

std::optional<SlabStrides> LookupShape::Merged(const TensorPart& part, int64_t middle, int64_t cols) const
{
    const std::optional<Strided> merged =
        part.layout.Viewed({ShapeValue::kReshape}, {leads, middle, cols}, 0);
    if (!merged) {
        return std::nullopt;
    }
    const int64_t row = middle == 1 ? cols : merged->strides[1];
    const bool areApart = row >= cols && row * ElementBytes(part.dtype) <= UINT32_MAX;
    const bool suits = cols == 1 ? row == 1 : merged->strides[2] == 1 && (areApart || !byColumns_);
    return suits ? std::optional(SlabStrides{merged->strides[0], row}) : std::nullopt;
}

SlabStrides LookupShape::Merge(TensorPart& part, int64_t middle, int64_t cols) const
{
    if (const std::optional<SlabStrides> merged = Merged(part, middle, cols)) {
        return *merged;
    }
    part = TensorPart(Contiguous(call_, part.Tensor()));
    return {middle * cols, cols};
}

Strided LookupShape::ValuesLayout() const
{
    Integers order = leadDims_;
    order.insert(order.end(), entryDims_.begin(), entryDims_.end());
    order.insert(order.end(), widthDims_.begin(), widthDims_.end());
    return Strided::Counting(lookup_.layout.sizes, order);
}

}  // namespace opgen
