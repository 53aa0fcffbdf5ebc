#include "_common/host/slots.h"

#include <algorithm>
#include <numeric>
#include <sstream>
#include <utility>

namespace opgen {
namespace {

template <typename... Parts>
std::string Text(const Parts&... parts)
{
    std::ostringstream text;
    (text << ... << parts);
    return text.str();
}

std::string Listed(const Sizes& sizes)
{
    std::string text;
    for (const Extent& size : sizes) {
        text += Text(text.empty() ? "" : ", ", size);
    }
    return "[" + text + "]";
}

Extent Product(Sizes::const_iterator first, Sizes::const_iterator last)
{
    return std::accumulate(first, last, Extent(1), [](const Extent& a, const Extent& b) { return a * b; });
}

Extent Product(const Sizes& sizes) { return Product(sizes.begin(), sizes.end()); }

bool HasNegative(const Sizes& sizes)
{
    return std::any_of(sizes.begin(), sizes.end(), [](const Extent& size) { return size < 0; });
}

// One end of a Python slice.
Extent Clamped(const Extent& end, const Extent& size)
{
    const Extent counted = end < 0 ? end + size : end;
    return counted < 0 ? Extent(0) : counted > size ? size : counted;
}

Sizes WithLeadingOnes(Sizes sizes, size_t rank)
{
    sizes.insert(sizes.begin(), std::max(rank, sizes.size()) - sizes.size(), Extent(1));
    return sizes;
}

// Empty if PyTorch pads a dimension of this size so.
std::string PadFault(Remap mode, const Extent& size, const Extent& before, const Extent& after)
{
    const Extent kept = size + (before < 0 ? before : Extent(0)) + (after < 0 ? after : Extent(0));
    const Extent most = before < after ? after : before;
    if (mode == Remap::kConstant || mode == Remap::kCircular) {
        return kept < 0                                  ? "crops more than there is"
               : mode == Remap::kCircular && most > kept ? "wraps around more than once"
                                                         : "";
    }
    return size + before + after < 0                 ? "crops more than there is"
           : mode == Remap::kReflect && most >= size ? "reflects more than there is"
                                                     : "";
}

bool Contains(const Integers& dims, int64_t dim) { return std::count(dims.begin(), dims.end(), dim) > 0; }

}  // namespace

Sizes Slots::SizesOf(int slot) const
{
    return slot < kFirstSlot ? ArgumentSizes(slot) : entries_[slot - kFirstSlot].sizes;
}

Sym Slots::SymSize(int slot, const Sym& dim) const
{
    const Sizes sizes = SizesOf(slot);
    const int64_t rank = static_cast<int64_t>(sizes.size());
    if (dim.Integer() >= rank || dim.Integer() < -rank) {
        Refuse(Text(Described(slot), " has no dimension ", dim.Integer()));
    }
    return Sym(sizes[Wrapped(dim.Integer(), rank)]);
}

Sym Slots::SymNumel(int slot) const { return Sym(Product(SizesOf(slot))); }

Sym Slots::SymReducedCount(int reduced) const
{
    const Sizes sizes = SizesOf(ShapeValueOf(reduced).parent);
    Extent count = 1;
    for (int64_t dim : ShapeValueOf(reduced).dims) {
        count = count * sizes[dim];
    }
    return Sym(count);
}

bool Slots::HaveSameSizes(int first, int second) const { return SizesOf(first) == SizesOf(second); }

Slots::Entry& Slots::Define(int slot, ShapeValue::Kind kind, int parent, Sizes sizes)
{
    entries_.resize(std::max<size_t>(entries_.size(), slot - kFirstSlot + 1));
    return entries_[slot - kFirstSlot] = {{kind, parent}, std::move(sizes), 0};
}

int64_t Slots::Wrapped(int64_t dim, size_t rank) const
{
    const int64_t count = std::max<int64_t>(rank, 1);
    if (dim < -count || dim >= count) {
        Refuse(Text("Dimension out of range (expected to be in range of [", -count, ", ", count - 1,
                    "], but got ", dim, ")"));
    }
    return dim < 0 ? dim + count : dim;
}

Integers Slots::DimsOf(int list, size_t rank) const
{
    Integers dims;
    for (const Extent& given : SizesOf(list)) {
        const int64_t dim = Wrapped(Fixed(given), rank);
        if (Contains(dims, dim)) {
            Refuse(Text("dim ", dim, " appears multiple times in the list of dims"));
        }
        dims.push_back(dim);
    }
    return rank == 0 ? Integers() : dims;
}

Sizes Slots::Inferred(int list, const Extent& elements) const
{
    Sizes sizes = SizesOf(list);
    const auto open = std::find(sizes.begin(), sizes.end(), Extent(-1));
    if (open != sizes.end()) {
        *open = 1;
        const Extent others = Product(sizes);
        *open = others > 0 ? elements / others : Extent(-1);
    }
    if (HasNegative(sizes) || Product(sizes) != elements) {
        Refuse(Text("shape ", Listed(SizesOf(list)), " is invalid for ", elements, " elements"));
    }
    return sizes;
}

void Slots::List(int slot, std::initializer_list<Item> items)
{
    Sizes all;
    for (const Item& item : items) {
        const Sizes own = item.number ? Sizes{item.number->AsExtent()} : SizesOf(item.slot);
        all.insert(all.end(), own.begin(), own.end());
    }
    Define(slot, ShapeValue::kShape, 0, all);
}

void Slots::Sublist(int slot, int list, const Sym& start, const Sym& stop)
{
    const Sizes all = SizesOf(list);
    const int64_t first = Fixed(Clamped(start.Integer(), static_cast<int64_t>(all.size())));
    const int64_t last = Fixed(Clamped(stop.Integer(), static_cast<int64_t>(all.size())));
    Define(slot, ShapeValue::kShape, 0, Sizes(all.begin() + first, all.begin() + std::max(first, last)));
}

void Slots::LastDims(int slot, int list)
{
    Sizes dims;
    for (int64_t dim = -static_cast<int64_t>(SizesOf(list).size()); dim < 0; ++dim) {
        dims.emplace_back(dim);
    }
    Define(slot, ShapeValue::kShape, 0, dims);
}

void Slots::Reversed(int slot, int list)
{
    const Sizes items = SizesOf(list);
    Define(slot, ShapeValue::kShape, 0, Sizes(items.rbegin(), items.rend()));
}

void Slots::Totals(int slot, int list, const Sym& areSizes)
{
    const Sizes items = SizesOf(list);
    if (areSizes && HasNegative(items)) {
        Refuse("sizes cannot be negative: " + Listed(items));
    }
    Sizes totals{Extent(0)};
    for (const Extent& item : items) {
        totals.push_back(totals.back() + item);
    }
    Define(slot, ShapeValue::kShape, 0, totals);
}

void Slots::Interleaved(int slot, int first, int second)
{
    const Sizes even = WithLeadingOnes(SizesOf(first), SizesOf(second).size());
    const Sizes odd = WithLeadingOnes(SizesOf(second), even.size());
    Sizes items;
    for (size_t at = 0; at < even.size(); ++at) {
        items.insert(items.end(), {even[at], odd[at]});
    }
    Define(slot, ShapeValue::kShape, 0, items);
}

void Slots::Products(int slot, int first, int second)
{
    Sizes items = WithLeadingOnes(SizesOf(first), SizesOf(second).size());
    const Sizes factors = WithLeadingOnes(SizesOf(second), items.size());
    if (HasNegative(items)) {
        Refuse("repeats cannot be negative: " + Listed(SizesOf(first)));
    }
    for (size_t at = 0; at < items.size(); ++at) {
        items[at] = items[at] * factors[at];
    }
    Define(slot, ShapeValue::kShape, 0, items);
}

void Slots::UnitDims(int slot, int shape, int joint)
{
    const Sizes own = SizesOf(shape);
    const int64_t rank = static_cast<int64_t>(own.size());
    Sizes dims;
    for (int64_t dim = -static_cast<int64_t>(SizesOf(joint).size()); dim < 0; ++dim) {
        if (dim < -rank || own[rank + dim] == 1) {
            dims.emplace_back(dim);
        }
    }
    Define(slot, ShapeValue::kShape, 0, dims);
}

void Slots::Shape(int slot, int list)
{
    const Sizes sizes = SizesOf(list);
    if (HasNegative(sizes)) {
        Refuse("the output would have a negative size: " + Listed(sizes));
    }
    Define(slot, ShapeValue::kShape, 0, sizes);
}

void Slots::Range(int slot, const Sym& start, const Sym& end, const Sym& step, const Sym& isInt64)
{
    const Sym zero(0);
    const bool areWhole = !start.IsFloat() && !end.IsFloat() && !step.IsFloat();
    const bool isSymbolic = areWhole && (start.IsSymbolic() || end.IsSymbolic() || step.IsSymbolic());
    if (!(step > zero || step < zero) || (isInt64 && step.AsExtent() == 0)) {
        Refuse("step must be nonzero");
    }
    if (!isSymbolic && !(std::isfinite(start.Value().Real()) && std::isfinite(end.Value().Real()))) {
        Refuse(Text("unsupported range: ", start.Value().Real(), " -> ", end.Value().Real()));
    }
    if (step > zero ? end < start : end > start) {
        Refuse("upper bound and lower bound inconsistent with step sign");
    }
    if (isSymbolic) {
        const Extent distance = (step > zero ? end - start : start - end).AsExtent();
        const Extent stride = (step > zero ? step : -step).AsExtent();
        Define(slot, ShapeValue::kShape, 0, {(distance + stride - 1) / stride});
        return;
    }
    double length = std::ceil((end.Value().Real() - start.Value().Real()) / step.Value().Real());
    if (isInt64) {
        const __int128 stride = step.Integer();
        length = static_cast<double>(
            (__int128{end.Integer()} - start.Integer() + stride - (stride > 0 ? 1 : -1)) / stride);
    }
    if (!(length < 0x1p62)) {
        Refuse("invalid size, possible overflow?");
    }
    Define(slot, ShapeValue::kShape, 0, {static_cast<int64_t>(length)});
}

void Slots::Broadcast(int slot, std::initializer_list<int> shapes)
{
    Sizes joint;
    for (int shape : shapes) {
        const Sizes sizes = SizesOf(shape);
        const Sizes before = joint;
        joint.insert(joint.begin(), std::max(joint.size(), sizes.size()) - joint.size(), Extent(1));
        auto own = joint.rbegin();
        for (auto size = sizes.rbegin(); size != sizes.rend(); ++size, ++own) {
            if (*own == 1) {
                *own = *size;
            } else if (*size != 1 && *size != *own) {
                Refuse(Described(shape) + " has shape " + Listed(sizes) + ", which does not broadcast with " +
                       Listed(before));
            }
        }
    }
    Define(slot, ShapeValue::kShape, 0, joint);
}

void Slots::Concatenation(int slot, const Sym& dim, std::initializer_list<int> shapes)
{
    Sizes joint = SizesOf(*shapes.begin());
    if (joint.empty()) {
        Refuse("a zero-dimensional tensor cannot be concatenated");
    }
    const int64_t at = Wrapped(dim.Integer(), joint.size());
    for (const int* shape = shapes.begin() + 1; shape != shapes.end(); ++shape) {
        Sizes sizes = SizesOf(*shape);
        const Extent length = sizes.size() == joint.size() ? std::exchange(sizes[at], joint[at]) : Extent(0);
        if (sizes != joint) {
            Refuse(Text("shapes ", Listed(SizesOf(*shapes.begin())), " and ", Listed(SizesOf(*shape)),
                        " cannot be joined along dimension ", at));
        }
        joint[at] = joint[at] + length;
    }
    Define(slot, ShapeValue::kShape, 0, joint);
}

void Slots::Reduced(int slot, int parent, int dims, const Sym& noneIsAll)
{
    Sizes sizes = SizesOf(parent);
    Integers reduced = DimsOf(dims, sizes.size());
    if (reduced.empty() && noneIsAll) {
        reduced.resize(sizes.size());
        std::iota(reduced.begin(), reduced.end(), 0);
    }
    std::sort(reduced.begin(), reduced.end());
    for (int64_t dim : reduced) {
        sizes[dim] = 1;
    }
    Define(slot, ShapeValue::kShape, parent, sizes).derivation.dims = reduced;
}

void Slots::Ranks(int slot, int reduced, const Sym& first, const Sym& count)
{
    if (first.AsExtent() < 0 || count.AsExtent() < 0 ||
        count.AsExtent() > SymReducedCount(reduced).AsExtent() - first.AsExtent()) {
        Refuse(Text("k is out of range for a dimension of size ", SymReducedCount(reduced).AsExtent()));
    }
    Sizes sizes = SizesOf(reduced);
    for (int64_t dim : ShapeValueOf(reduced).dims) {
        sizes[dim] = count.AsExtent();
    }
    Define(slot, ShapeValue::kShape, reduced, sizes).start = first.AsExtent();
}

void Slots::Windows(int slot, int parent, Windowing kind, const Sym& dim, const Sym& count, int list,
                    const Sym& factor)
{
    Sizes sizes = SizesOf(parent);
    sizes[Wrapped(dim.Integer(), sizes.size())] = count.AsExtent();
    ShapeValue& windows = Define(slot, ShapeValue::kShape, parent, sizes).derivation;
    windows.windowing = kind;
    windows.dims = {dim.Integer()};
    windows.indices = list;
    windows.factor = factor.Value().Real();
}

void Slots::Expand(int slot, int parent, int sizes)
{
    const Sizes own = SizesOf(parent);
    Sizes target = SizesOf(sizes);
    bool fits = own.size() <= target.size();
    auto size = target.rbegin();
    for (auto old = own.rbegin(); fits && old != own.rend(); ++old, ++size) {
        *size = *size == -1 ? *old : *size;
        fits = *old == *size || *old == 1;
    }
    if (!fits || HasNegative(target)) {
        Refuse(Described(parent) + " has shape " + Listed(own) + ", which does not expand to " +
               Listed(SizesOf(sizes)));
    }
    Define(slot, ShapeValue::kExpand, parent, target);
}

void Slots::SliceBetween(int slot, int parent, int64_t dim, const Extent& start, const Extent& stop,
                         int64_t step)
{
    Sizes sizes = SizesOf(parent);
    const Extent span = stop < start ? Extent(0) : stop - start;
    sizes[dim] = step == 1 ? span : span == 0 ? span : (span - 1) / step + 1;
    Entry& entry = Define(slot, ShapeValue::kSlice, parent, sizes);
    entry.derivation.dims = {dim};
    entry.derivation.step = step;
    entry.start = start;
}

void Slots::Slice(int slot, int parent, const Sym& dim, const Sym& start, const Sym& stop, const Sym& step)
{
    const Extent size = SymSize(parent, dim).AsExtent();
    if (step.Integer() < 1) {
        Refuse("the step of a slice must be greater than zero");
    }
    SliceBetween(slot, parent, Wrapped(dim.Integer(), SizesOf(parent).size()),
                 Clamped(start.AsExtent(), size), Clamped(stop.AsExtent(), size), step.Integer());
}

void Slots::Narrow(int slot, int parent, const Sym& dim, const Sym& start, const Sym& length)
{
    const Extent size = SymSize(parent, dim).AsExtent();
    const Extent first = start.AsExtent() < 0 ? start.AsExtent() + size : start.AsExtent();
    if (first < 0 || length.AsExtent() < 0 || length.AsExtent() > size - first) {
        Refuse(Text(length.AsExtent(), " element(s) from index ", start.AsExtent(),
                    " are out of bounds for dimension ", dim.Integer(), " with size ", size));
    }
    SliceBetween(slot, parent, Wrapped(dim.Integer(), SizesOf(parent).size()), first,
                 first + length.AsExtent(), 1);
}

void Slots::CheckWithin(int inner, int outer, int64_t exceptDim) const
{
    Sizes sizes = SizesOf(inner);
    Sizes room = SizesOf(outer);
    if (Product(sizes) == 0) {
        return;
    }
    sizes.resize(std::max<size_t>(sizes.size(), 1), Extent(1));
    room.resize(std::max<size_t>(room.size(), 1), Extent(1));
    bool fits = sizes.size() == room.size();
    for (size_t dim = 0; fits && dim < sizes.size(); ++dim) {
        fits = static_cast<int64_t>(dim) == exceptDim || sizes[dim] <= room[dim];
    }
    if (!fits) {
        Refuse(Text("the index has shape ", Listed(SizesOf(inner)), ", which does not fit ", Described(outer),
                    " with shape ", Listed(SizesOf(outer))));
    }
}

void Slots::Crop(int slot, int parent, int sizes)
{
    CheckWithin(sizes, parent, /*exceptDim=*/-1);
    Define(slot, ShapeValue::kCrop, parent, SizesOf(sizes));
}

void Slots::Permute(int slot, int parent, int dims)
{
    const Sizes own = SizesOf(parent);
    const Integers order = DimsOf(dims, own.size());
    if (order.size() != own.size()) {
        Refuse(Text("permute names ", order.size(), " dimensions of a tensor that has ", own.size()));
    }
    Sizes sizes;
    for (int64_t dim : order) {
        sizes.push_back(own[dim]);
    }
    Define(slot, ShapeValue::kPermute, parent, sizes).derivation.dims = order;
}

void Slots::Transpose(int slot, int parent, const Sym& first, const Sym& second)
{
    Sizes sizes = SizesOf(parent);
    Integers order(sizes.size());
    std::iota(order.begin(), order.end(), 0);
    const int64_t a = Wrapped(first.Integer(), sizes.size());
    const int64_t b = Wrapped(second.Integer(), sizes.size());
    if (a != b) {
        std::swap(order[a], order[b]);
        std::swap(sizes[a], sizes[b]);
    }
    Define(slot, ShapeValue::kPermute, parent, sizes).derivation.dims = order;
}

void Slots::Unfold(int slot, int parent, const Sym& dim, const Sym& size, const Sym& step)
{
    Sizes sizes = SizesOf(parent);
    const int64_t at = Wrapped(dim.Integer(), sizes.size());
    const Extent whole = sizes.empty() ? Extent(1) : sizes[at];
    if (size.AsExtent() < 0 || size.AsExtent() > whole || step.Integer() < 1) {
        Refuse(Text("a dimension of size ", whole, " has no windows of size ", size.AsExtent(), " and step ",
                    step.Integer()));
    }
    const Integers dims(sizes.empty() ? 0 : 1, at);
    for (int64_t own : dims) {
        sizes[own] = (whole - size.AsExtent()) / step.Integer() + 1;
    }
    sizes.push_back(size.AsExtent());
    ShapeValue& windows = Define(slot, ShapeValue::kUnfold, parent, sizes).derivation;
    windows.dims = dims;
    windows.step = step.Integer();
}

void Slots::Diagonal(int slot, int parent, const Sym& offset, const Sym& first, const Sym& second)
{
    Sizes sizes = SizesOf(parent);
    const int64_t row = Wrapped(first.Integer(), sizes.size());
    const int64_t column = Wrapped(second.Integer(), sizes.size());
    if (row == column) {
        Refuse(Text("diagonal dimensions cannot be identical: ", first.Integer(), ", ", second.Integer()));
    }
    const Extent start = offset.AsExtent();
    const Extent rows = start < 0 ? sizes[row] + start : sizes[row];
    const Extent columns = start < 0 ? sizes[column] : sizes[column] - start;
    const Extent length = rows < columns ? rows : columns;
    sizes.erase(sizes.begin() + std::max(row, column));
    sizes.erase(sizes.begin() + std::min(row, column));
    sizes.push_back(length < 0 ? Extent(0) : length);
    Entry& entry = Define(slot, ShapeValue::kDiagonal, parent, sizes);
    entry.derivation.dims = {row, column};
    entry.start = length > 0 ? start : Extent(0);
}

Slots::Entry& Slots::DefineRemap(int slot, Remap kind, int parent)
{
    Entry& entry = Define(slot, ShapeValue::kRemap, parent, SizesOf(parent));
    entry.derivation.remap = kind;
    entry.shifts.assign(entry.sizes.size(), Extent(0));
    return entry;
}

Remapping Slots::RemappingOf(int slot) const
{
    const Entry& entry = entries_[slot - kFirstSlot];
    Remapping remapping{entry.derivation.remap, {}, entry.derivation.fill};
    for (const Extent& shift : entry.shifts) {
        remapping.shifts.push_back(Fixed(shift));
    }
    return remapping;
}

void Slots::Pad(int slot, int parent, int amounts, const Sym& mode, const Sym& fill)
{
    const Sizes given = SizesOf(amounts);
    const Sizes own = SizesOf(parent);
    const Remap kind = static_cast<Remap>(mode.Integer());
    Entry& entry = DefineRemap(slot, kind, parent);
    entry.derivation.fill = fill.Value();
    size_t emptied = 0;
    for (size_t at = 0; at < std::min(given.size() / 2, own.size()); ++at) {
        const size_t dim = own.size() - 1 - at;
        if (const std::string fault = PadFault(kind, own[dim], given[2 * at], given[2 * at + 1]);
            !fault.empty()) {
            Refuse(Text("padding ", Listed(given), " of shape ", Listed(own), " ", fault));
        }
        entry.shifts[dim] = given[2 * at];
        entry.sizes[dim] = own[dim] + given[2 * at] + given[2 * at + 1];
        emptied += entry.sizes[dim] == 0;
    }
    const bool hasBatch = own.size() > given.size() / 2 + 1;
    if ((kind == Remap::kReflect || kind == Remap::kReplicate) &&
        (emptied == given.size() / 2 || Product(own.begin() + hasBatch, own.end()) == 0)) {
        Refuse(
            Text("padding ", Listed(given), " of shape ", Listed(own), " has no elements but for its batch"));
    }
}

void Slots::Flip(int slot, int parent, int dims)
{
    const Integers flipped = DimsOf(dims, SizesOf(parent).size());
    Entry& entry = DefineRemap(slot, Remap::kFlip, parent);
    for (int64_t dim : flipped) {
        entry.shifts[dim] = 1;
    }
}

void Slots::Roll(int slot, int parent, int shifts, int dims)
{
    const Sizes amounts = SizesOf(shifts);
    const Sizes rolled = SizesOf(dims);
    Entry& entry = DefineRemap(slot, Remap::kRoll, parent);
    for (size_t at = 0; at < std::min(amounts.size(), rolled.size()) && Product(entry.sizes) != 0; ++at) {
        const Extent size = SymSize(parent, Sym(rolled[at])).AsExtent();
        Extent& shift = entry.shifts[Wrapped(Fixed(rolled[at]), entry.sizes.size())];
        shift = shift + amounts[at] % size;
    }
}

void Slots::Unsqueeze(int slot, int parent, const Sym& dim)
{
    Sizes sizes = SizesOf(parent);
    sizes.insert(sizes.begin() + Wrapped(dim.Integer(), sizes.size() + 1), Extent(1));
    Define(slot, ShapeValue::kReshape, parent, sizes);
}

void Slots::Squeeze(int slot, int parent, int dims)
{
    const Sizes own = SizesOf(parent);
    const Integers named = DimsOf(dims, own.size());
    Sizes sizes;
    for (size_t dim = 0; dim < own.size(); ++dim) {
        if (!Contains(named, dim) || own[dim] != 1) {
            sizes.push_back(own[dim]);
        }
    }
    Define(slot, ShapeValue::kReshape, parent, sizes);
}

void Slots::DropReduced(int slot, int parent, int reduced, const Sym& keepdim)
{
    const Sizes own = SizesOf(parent);
    Sizes sizes;
    for (size_t dim = 0; dim < own.size(); ++dim) {
        if (keepdim || !Contains(ShapeValueOf(reduced).dims, dim)) {
            sizes.push_back(own[dim]);
        }
    }
    Define(slot, ShapeValue::kReshape, parent, sizes);
}

void Slots::Unflatten(int slot, int parent, const Sym& dim, int sizes)
{
    const Sizes inner = Inferred(sizes, SymSize(parent, dim).AsExtent());
    Sizes all = SizesOf(parent);
    all.insert(all.erase(all.begin() + Wrapped(dim.Integer(), all.size())), inner.begin(), inner.end());
    Define(slot, ShapeValue::kReshape, parent, all);
}

void Slots::Flatten(int slot, int parent, const Sym& first, const Sym& last)
{
    Sizes sizes = SizesOf(parent);
    sizes.resize(std::max<size_t>(sizes.size(), 1), Extent(1));
    const auto begin = sizes.begin() + Wrapped(first.Integer(), sizes.size());
    const auto end = sizes.begin() + Wrapped(last.Integer(), sizes.size()) + 1;
    if (begin >= end) {
        Refuse("flatten() has invalid args: start_dim cannot come after end_dim");
    }
    *begin = Product(begin, end);
    sizes.erase(begin + 1, end);
    Define(slot, ShapeValue::kReshape, parent, sizes);
}

void Slots::Reshape(int slot, int parent, int sizes)
{
    Define(slot, ShapeValue::kReshape, parent, Inferred(sizes, Product(SizesOf(parent))));
}

void Slots::Lookup(int slot, int table, int indices, const Sym& dim, Indexing indexing)
{
    Sizes own = SizesOf(table);
    Sizes sizes = SizesOf(indices);
    const int64_t at = Wrapped(dim.Integer(), own.size());
    own.resize(std::max<size_t>(own.size(), 1), Extent(1));
    if (own[at] == 0 && indexing != Indexing::kFirstRows && Product(sizes) != 0) {
        Refuse(Described(table) + " has no rows to look up");
    }
    if (indexing == Indexing::kAlong) {
        CheckWithin(indices, table, at);
    } else if (indexing == Indexing::kFirstRows) {
        sizes = own;
    } else {
        sizes.insert(sizes.begin(), own.begin(), own.begin() + at);
        sizes.insert(sizes.end(), own.begin() + at + 1, own.end());
    }
    ShapeValue& lookup = Define(slot, ShapeValue::kLookup, table, sizes).derivation;
    lookup.indices = indices;
    lookup.indexing = indexing;
    lookup.dims = {at};
}

void Slots::Index(int slot, int shape, const Sym& dim)
{
    const Sizes sizes = SizesOf(shape);
    SymSize(shape, dim);  // refuses a dimension that is not there
    Define(slot, ShapeValue::kIota, shape, sizes).derivation.dims = {Wrapped(dim.Integer(), sizes.size())};
}

void Slots::Position(int slot, int reduced)
{
    const ShapeValue reduction = ShapeValueOf(reduced);
    Define(slot, ShapeValue::kIota, reduction.parent, SizesOf(reduction.parent)).derivation.dims =
        reduction.dims;
}

void Slots::Temporary(int slot, int shape, Dtype dtype, const Sym&)
{
    Define(slot, ShapeValue::kTemporary, shape, SizesOf(shape)).derivation.dtype =
        IsFloating(dtype) ? Dtype::kFloat32 : dtype;
}

void Slots::Result(int slot, int shape, const Sym& result)
{
    Define(slot, ShapeValue::kResult, shape, SizesOf(shape)).derivation.result =
        static_cast<int>(result.Integer());
}

void Slots::Gradient(int slot, int parent) { Define(slot, ShapeValue::kGradient, parent, SizesOf(parent)); }

}  // namespace opgen
