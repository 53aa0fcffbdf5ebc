#include "_common/host/lookup_shape.h"

#include "_common/host/copy.h"
#include "_common/tiling/options.h"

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

LookupShape::LookupShape(const TorchCall& call, const TensorPart& lookup) : call_(call), lookup_(lookup)
{
    const Strided& layout = lookup.layout;
    for (int64_t dim = static_cast<int64_t>(layout.sizes.size()); dim-- > 0;) {
        if (layout.sizes[dim] == 1) {
            continue;
        }
        const bool isWidth =
            leads * entries == 1 && lookup.rows->indices.strides[dim] == 0 && layout.strides[dim] == width;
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
    indices.layout = WithDims(lookup_.rows->indices, {leadDims_, entryDims_});
    return indices;
}

TensorPart LookupShape::InOrder(const TensorPart& values) const
{
    TensorPart ordered = values;
    ordered.layout = WithDims(values.layout, {leadDims_, entryDims_, widthDims_});
    return ordered;
}

Strided LookupShape::Merge(TensorPart& part, int64_t middle, int64_t cols) const
{
    const Integers sizes{leads, middle, cols};
    const std::optional<Strided> merged = part.layout.Viewed({ShapeValue::kReshape}, sizes, 0);
    if (merged && (cols > 1 ? merged->strides[2] == 1 : middle == 1 || merged->strides[1] == 1)) {
        return *merged;
    }
    part = TensorPart(Contiguous(call_, part.Tensor()));
    return Strided::Contiguous(sizes);
}

Strided LookupShape::ValuesLayout() const
{
    Integers order = leadDims_;
    order.insert(order.end(), entryDims_.begin(), entryDims_.end());
    order.insert(order.end(), widthDims_.begin(), widthDims_.end());
    return Strided::Counting(lookup_.layout.sizes, order);
}

IndexTiling LookupShape::TileIndices(TensorPart& indices, int64_t mostRows, int64_t mostEntries,
                                     int cores) const
{
    const TensorPart::Rows& rows = *lookup_.rows;
    const int64_t leadStride = Merge(indices, entries, 1).strides[0];
    const bool adjoin = (leadStride == 0 || leadStride == entries) && rows.indexing != Indexing::kMaskedRows;
    const int64_t batch = std::min({mostRows / rows.count, mostEntries / entries, DivideUp(leads, cores)});
    return {leads,
            entries,
            leadStride,
            rows.Range(),
            static_cast<uint32_t>(adjoin ? std::max<int64_t>(batch, 1) : 1),
            static_cast<uint32_t>(cores)};
}

}  // namespace opgen
