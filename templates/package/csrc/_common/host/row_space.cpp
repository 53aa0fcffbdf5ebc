#include "_common/host/row_space.h"

#include <algorithm>
#include <stdexcept>

#include "_common/tiling/options.h"

namespace opgen::rows {
namespace {

// Costs, in bytes moved. A copy reads and writes its tensor once more, and is a launch.
constexpr double kLaunchCost = 1 << 16;
constexpr double kTileCost = 1 << 13;
constexpr int64_t kUsualPitchStep = 16;
constexpr int64_t kFewestLanesPerTile = 1024;

template <typename Axis>
int64_t Stride(const Strided& layout, const Axis& axis)
{
    return axis.dims.empty() ? 0 : layout.strides[axis.dims.front()];
}

template <typename Axes>
int64_t Size(const Axes& axes)
{
    int64_t size = 1;
    for (const auto& axis : axes) {
        size *= axis.size;
    }
    return size;
}

bool HasLayout(const View& view) { return view.source == Source::kMemory || view.source == Source::kIota; }

template <typename Visit>
bool AllLayouts(const std::vector<View>& views, Visit holds)
{
    return std::all_of(views.begin(), views.end(), [&](const View& view) {
        return !HasLayout(view) || (holds(view.layout) && (!view.rows || holds(view.rows->indices)));
    });
}

template <typename Axis>
bool Varies(const View& view, const Axis& axis)
{
    return Stride(view.layout, axis) != 0 || (view.rows && Stride(view.rows->indices, axis) != 0);
}

}  // namespace

Integers Domain::KeptSizes() const
{
    Integers kept = sizes;
    if (ranks && !reduced.empty()) {
        kept[reduced[0]] = ranks->count;
    }
    return kept;
}

Integers Domain::ReducedSizes() const
{
    Integers kept = sizes;
    for (int64_t dim : reduced) {
        kept[dim] = 1;
    }
    return kept;
}

Arrangement::Arrangement(const Domain& domain, const std::vector<View>& views, int inputs, bool mayCopy)
    : domain_(domain), views_(views), inputs_(inputs)
{
    MergeDimensions();
    // Past the axes comes a column of one element. It suits any strides. Like crumbs, it is so slow that
    // copies may win.
    const int lone = static_cast<int>(axes_.size());
    int best = 0;
    std::pair<int, double> least(INT32_MAX, HUGE_VAL);
    // A sort runs along the columns, and the reduced axis is the first.
    for (int cols = 0; cols <= (domain.ranks ? 0 : lone); ++cols) {
        Arrange(cols);
        const int resort = !awkward_.empty() ? (mayCopy ? 1 : 2) : cols == lone || HasCrumbs() ? 1 : 0;
        // An empty reduction runs across no columns.
        const double cost = cols_.size == 0 ? 0 : CountOf(domain.sizes) == 0 ? HUGE_VAL : Cost();
        if (const std::pair rating(cols_.size == 0 ? -1 : resort, cost); cost < HUGE_VAL && rating < least) {
            least = rating;
            best = cols;
        }
    }
    if (least.second == HUGE_VAL) {
        throw std::runtime_error("a lookup has more dimensions than a kernel takes");
    }
    Arrange(best);
}

void Arrangement::MergeDimensions()
{
    // Reduced dimensions follow the largest input's order, and the others a reduced output's if there is one.
    const auto rank = [&](const View& view, bool isReduced) {
        const bool isOutput = &view >= views_.data() + inputs_;
        const bool leads = !isReduced && isOutput && view.isReduced;
        return view.source != Source::kMemory
                   ? std::pair(false, int64_t{-1})
                   : std::pair(leads, view.layout.WithoutRepeats().Count() + isOutput);
    };
    for (bool isReduced : {true, false}) {
        const View& leader = *std::max_element(
            views_.begin(), views_.end(),
            [&](const View& a, const View& b) { return rank(a, isReduced) < rank(b, isReduced); });
        Integers dims;
        for (int64_t dim = static_cast<int64_t>(domain_.sizes.size()) - 1; dim >= 0; --dim) {
            if (domain_.sizes[dim] != 1 &&
                isReduced == (std::count(domain_.reduced.begin(), domain_.reduced.end(), dim) > 0)) {
                dims.push_back(dim);
            }
        }
        const auto place = [&](int64_t dim) {
            return std::pair(domain_.bound && dim == domain_.bound->dim,
                             static_cast<uint64_t>(leader.layout.strides[dim] - 1));
        };
        std::stable_sort(dims.begin(), dims.end(), [&](int64_t a, int64_t b) { return place(a) < place(b); });
        for (int64_t dim : dims) {
            const auto continues = [&](const Strided& layout) {
                return layout.strides[dim] == Stride(layout, axes_.back()) * axes_.back().size;
            };
            if (dim == dims.front() || !AllLayouts(views_, continues)) {
                axes_.push_back({{}, 1, isReduced});
            }
            axes_.back().dims.push_back(dim);
            axes_.back().size *= domain_.sizes[dim];
        }
    }
}

void Arrangement::Arrange(int cols)
{
    Axes kept;
    Axes reduced;
    for (int at = 0; at < static_cast<int>(axes_.size()); ++at) {
        if (at != cols) {
            (axes_[at].isReduced ? reduced : kept).push_back(axes_[at]);
        }
    }
    const bool isLone = cols == static_cast<int>(axes_.size());
    // A scan runs across the columns or down the rows, and never along the outer index.
    const bool isAcross = domain_.scans ? reduced.empty() : domain_.reduces && Size(kept) >= Size(reduced);
    cols_ = isLone ? Axis{{}, 1, isAcross} : axes_[cols];
    down_ = domain_.reduces && !cols_.isReduced;
    rows_ = down_ ? reduced : kept;
    outer_ = cols_.size == 0 ? Axes() : down_ ? kept : reduced;
    lineRows_ = 1;
    if (!down_ && outer_.empty()) {
        MoveBroadcastAxesOut();
    } else if (!down_ && !isLone && JoinsRows(reduced, kept)) {
        JoinRows(reduced, kept);
    }
    rows_.resize(std::max<size_t>(rows_.size(), 1));

    awkward_.clear();
    for (int number = 0; number < static_cast<int>(views_.size()); ++number) {
        if (views_[number].source == Source::kMemory && views_[number].addsTo == kNoTensor &&
            !Suits(number)) {
            awkward_.push_back(number);
        }
    }
}

// Whether the further reduced axes lie inside the others in the largest input, so that a tile had better take
// many rows of one line than one row of many lines.
bool Arrangement::JoinsRows(const Axes& reduced, const Axes& kept) const
{
    const auto elements = [](const View& view) {
        return view.source == Source::kMemory && !view.isReduced ? view.layout.WithoutRepeats().Count() : -1;
    };
    const View& largest = *std::max_element(views_.begin(), views_.end(), [&](const View& a, const View& b) {
        return elements(a) < elements(b);
    });
    const auto isFurtherOut = [&](const Axis& axis) {
        return Stride(largest.layout, axis) > Stride(largest.layout, reduced[0]);
    };
    return !domain_.scans && !domain_.ranks && CountOf(domain_.sizes) > 0 && Size(reduced) <= INT32_MAX &&
           elements(largest) > 0 && std::all_of(kept.begin(), kept.end(), isFurtherOut);
}

// The rows need no dimension of their own where the lines begin.
void Arrangement::JoinRows(const Axes& reduced, const Axes& kept)
{
    lineRows_ = Size(reduced);
    lines_ = kept;
    lines_.resize(std::max<size_t>(lines_.size(), 1));
    rows_ = reduced;
    outer_.clear();
    Axis& last = rows_.back();
    const auto continues = [&](const Strided& layout) {
        return Stride(layout, kept[0]) == Stride(layout, last) * last.size;
    };
    const bool merges = !kept.empty() && std::all_of(views_.begin(), views_.end(), [&](const View& view) {
        return view.isReduced || !HasLayout(view) ||
               (continues(view.layout) && (!view.rows || continues(view.rows->indices)));
    });
    if (merges) {
        last.dims.insert(last.dims.end(), kept[0].dims.begin(), kept[0].dims.end());
        last.size *= kept[0].size;
    }
    rows_.insert(rows_.end(), kept.begin() + merges, kept.end());
}

// An input such as a mask, which varies by row and repeats further out, then stays in UB while the outer
// index runs.
void Arrangement::MoveBroadcastAxesOut()
{
    Axes bestRows = rows_;
    int64_t largest = 0;
    for (const View& view : views_) {
        const auto varies = [&](const Axis& axis) { return Varies(view, axis); };
        if (view.source != Source::kMemory || view.isReduced || !varies(cols_) ||
            &view >= views_.data() + inputs_) {
            continue;
        }
        Axes rows = rows_;
        const auto first = std::find_if(rows.begin(), rows.end(), varies);
        const auto repeats = std::stable_partition(first, rows.end(), varies);
        const Axes outer(repeats, rows.end());
        rows.erase(repeats, rows.end());
        if (const int64_t lanes = Size(rows) * cols_.size;
            !outer.empty() && lanes >= kFewestLanesPerTile && lanes > largest) {
            largest = lanes;
            bestRows = rows;
            outer_ = outer;
        }
    }
    rows_ = bestRows;
}

int Arrangement::Partner(int number) const
{
    const View& own = views_[number];
    for (int other = inputs_; other < static_cast<int>(views_.size()); ++other) {
        const View& view = views_[other];
        if (view.source == Source::kMemory && view.addsTo == kNoTensor && !view.isReduced &&
            view.base == own.base && view.layout.strides == own.layout.strides &&
            std::abs(view.layout.offset - own.layout.offset) == 1) {
            return other;
        }
    }
    return kNoTensor;
}

bool Arrangement::Suits(int number) const
{
    const View& view = views_[number];
    const auto varies = [&](const Axis& axis) { return Varies(view, axis); };
    const int64_t colStride = Stride(view.layout, cols_);
    if (rows_.size() + outer_.size() > kMaxRank) {
        return false;
    }
    if (view.isReduced) {
        const Tensor tensor = TensorOf(view.layout, /*isReduced=*/true);
        return down_ ? colStride <= 1 : tensor.run >= Size(rows_) && tensor.stride[0] <= 1;
    }
    if (view.summed) {
        return !down_ && (colStride != 0 || cols_.size == 1) &&
               std::none_of(rows_.begin(), rows_.end(), varies) &&
               std::none_of(outer_.begin(), outer_.end(), varies);
    }
    if (view.rows && Stride(view.rows->indices, cols_) != 0) {
        return false;
    }
    if (number < inputs_) {
        return colStride <= 2;
    }
    return colStride <= 1 || (colStride == 2 && view.dtype != Dtype::kInt64 && Partner(number) != kNoTensor);
}

// Whether there are many tiles, and each is tiny.
bool Arrangement::HasCrumbs() const
{
    return Size(rows_) * cols_.size < kFewestLanesPerTile / 4 && Size(outer_) > kFewestLanesPerTile;
}

double Arrangement::Cost() const
{
    const double elements = static_cast<double>(CountOf(domain_.sizes));
    const double waste = static_cast<double>(RoundUp(cols_.size, kUsualPitchStep)) / cols_.size;
    double cost = elements * waste * kLaneBytes * views_.size() + kTileCost * Size(outer_);
    for (int number : awkward_) {
        const View& view = views_[number];
        const Strided copied = LayoutFor(view, number >= inputs_).WithoutRepeats();
        cost += view.rows ? HUGE_VAL : kLaunchCost + 3.0 * copied.Count() * ElementBytes(view.dtype);
    }
    return cost;
}

Strided Arrangement::LayoutFor(const View& view, bool isOutput) const
{
    Strided layout{view.layout.sizes, Integers(view.layout.sizes.size(), 0)};
    const bool mayRepeat = !isOutput && !view.isReduced && rows_.size() + outer_.size() <= kMaxRank;
    int64_t stride = 1;
    for (const Axes& axes : {Axes{cols_}, rows_, outer_}) {
        for (const Axis& axis : axes) {
            for (int64_t dim : axis.dims) {
                if (layout.sizes[dim] != 1 && !(mayRepeat && view.layout.strides[dim] == 0)) {
                    layout.strides[dim] = stride;
                    stride *= layout.sizes[dim];
                }
            }
        }
    }
    return layout;
}

Tensor Arrangement::TensorOf(const Strided& layout, bool isReduced) const
{
    Tensor tensor{};
    tensor.indices = tensor.partner = tensor.addsTo = kNoTensor;
    tensor.colStride = Stride(layout, cols_);
    if (isReduced && lineRows_ > 1) {  // its stride is from line to line
        tensor.stride[0] = Stride(layout, lines_[0]);
        int64_t run = 1;
        for (auto axis = lines_.begin();
             axis != lines_.end() && Stride(layout, *axis) == tensor.stride[0] * run; ++axis) {
            run *= axis->size;
        }
        tensor.run = run * lineRows_;
        return tensor;
    }
    int dim = 0;
    for (const Axes* axes : {&rows_, &outer_}) {
        for (const Axis& axis : *axes) {
            tensor.stride[dim++] = Stride(layout, axis);
        }
    }
    tensor.run = rows_[0].size;
    for (size_t at = 1; at < rows_.size() && tensor.stride[at] == tensor.stride[0] * tensor.run; ++at) {
        tensor.run *= rows_[at].size;
    }
    return tensor;
}

// The bounded dimension is the outermost of its kind.
LiveRows Arrangement::Bounded() const
{
    const Domain::Bound& bound = *domain_.bound;
    const auto endsWithIt = [&](const Axis& axis) {
        return !axis.dims.empty() && axis.dims.back() == bound.dim;
    };
    const bool isOuter = !outer_.empty() && endsWithIt(outer_.back());
    return {bound.size,
            endsWithIt(cols_) ? Along::kCols
            : isOuter         ? Along::kOuter
                              : Along::kRows,
            bound.isLong};
}

Problem Arrangement::Describe(const Call& call, Workspace& workspace, int cores)
{
    Space space{cols_.size,
                Size(rows_),
                Size(outer_),
                lineRows_,
                {},
                static_cast<int32_t>(rows_.size()),
                0,
                down_,
                !outer_.empty() && outer_[0].isReduced,
                domain_.scans};
    for (const Axes* axes : {&rows_, &outer_}) {
        for (const Axis& axis : *axes) {
            space.shape[space.dims++] = axis.size;
        }
    }
    const int count = static_cast<int>(views_.size());
    tensors_.resize(2 * count);
    addresses_.assign(2 * count + 1, nullptr);
    for (int number = 0; number < count; ++number) {
        const View& view = views_[number];
        Tensor tensor = TensorOf(
            HasLayout(view) ? view.layout : Strided::Contiguous({}).Expanded(domain_.sizes), view.isReduced);
        tensor.source = view.source;
        tensor.stored = view.dtype;
        tensor.elementBytes = ElementBytes(view.dtype);
        tensor.isReduced = view.isReduced;
        tensor.followsSort = domain_.ranks && !view.precedesSort;
        tensor.summed = view.summed;
        tensor.addsTo = view.addsTo;
        tensor.real = view.number.Float();
        tensor.origin = view.source == Source::kIota ? view.layout.offset : view.number.Integer();
        if (view.source == Source::kMemory) {
            addresses_[number] = view.Address();
            tensor.moves = view.addsTo == kNoTensor;
        }
        if (view.rows) {
            Tensor indices = TensorOf(view.rows->indices);
            indices.stored = view.rows->dtype;
            // A store has to see all the indices.
            indices.origin = number < inputs_ ? 0 : view.rows->indices.offset;
            indices.tableRows = view.rows->indexCount;
            tensor.indices = count + number;
            tensor.tableStride = view.rows->stride;
            tensor.tableRows = view.rows->count;
            tensor.indexing = view.rows->indexing;
            tensor.run = indices.stride[0] != 0 ? 1 : std::min(tensor.run, indices.run);
            tensors_[tensor.indices] = indices;
            addresses_[tensor.indices] = view.rows->base + (view.rows->indices.offset - indices.origin) *
                                                               ElementBytes(view.rows->dtype);
        }
        if (view.summed) {  // the tiler gives it rows of its own
            tensor.colStride = 1;
            tensor.run = space.rows;
        } else if (view.source == Source::kMemory && !view.isReduced) {
            const int64_t cols = tensor.followsSort ? domain_.ranks->count : cols_.size;
            tensor.colStride = cols == 1 ? 1 : tensor.colStride;
            // One copy cannot take rows that overlap, or lie too far apart.
            const int64_t stride = tensor.stride[0];
            const bool isStrided = tensor.colStride == 0 ? stride == 1
                                                         : stride >= cols * tensor.colStride &&
                                                               stride * tensor.elementBytes <= UINT32_MAX;
            tensor.run = stride == 0 || isStrided ? tensor.run : 1;
        }
        if (number >= inputs_ && tensor.moves && tensor.colStride == 2) {
            tensor.partner = Partner(number);
            tensor.moves = tensor.paired = view.layout.offset < views_[tensor.partner].layout.offset;
        }
        tensors_[number] = tensor;
    }
    Problem problem{
        call,      space, domain_.reduces, inputs_, count - inputs_, tensors_.data(), addresses_.data(),
        workspace, cores};
    problem.ranks = domain_.ranks.value_or(Ranks{});
    if (domain_.bound) {
        problem.liveRows = Bounded();
        addresses_[count + inputs_] = domain_.bound->count;
    }
    return problem;
}

}  // namespace opgen::rows
