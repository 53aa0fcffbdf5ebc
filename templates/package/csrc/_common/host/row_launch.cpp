#include "_common/host/row_launch.h"

#include <ATen/ops/empty.h>

#include "_common/host/copy.h"
#include "_common/host/task.h"

namespace opgen {

namespace {

constexpr int64_t kShortestOwnRowBytes = 128;

class Allocations final : public rows::Workspace {
public:
    explicit Allocations(c10::Device device) : device_(device) {}

    at::Tensor New(int64_t count, at::ScalarType type)
    {
        return tensors.emplace_back(at::empty({count}, at::device(device_).dtype(type)));
    }
    uint8_t* Allocate(int64_t bytes) override
    {
        return static_cast<uint8_t*>(New(bytes / sizeof(float), at::kFloat).data_ptr());
    }

    std::vector<at::Tensor> tensors;

private:
    const c10::Device device_;
};

// Takes the count of rows off the outputs that have one. A stage's all have the same.
rows::Domain WithBound(const TorchCall& call, rows::Domain domain, std::vector<TensorPart>& parts)
{
    for (TensorPart& part : parts) {
        if (!part.rows || part.rows->indexing != Indexing::kFirstRows) {
            continue;
        }
        const Integers& strides = part.rows->indices.strides;
        const int64_t dim = std::find(strides.begin(), strides.end(), 1) - strides.begin();
        call.Require(!domain.bound || domain.bound->dim == dim,
                     "one count of rows cuts two different dimensions");
        domain.bound = {dim, part.rows->count, part.rows->base, part.rows->dtype == Dtype::kInt64};
        part.rows.reset();
    }
    return domain;
}

// The rows that the kernel stored for a summed output, along a new first dimension.
TensorPart PartialSums(const rows::Arrangement& arrangement, const TensorPart& output,
                       const rows::Tensor& stored, const at::Tensor& memory)
{
    TensorPart distinct = output;
    distinct.layout = output.layout.WithoutRepeats();
    TensorPart sums(memory);
    sums.layout = arrangement.LayoutFor(distinct, true);
    sums.layout.strides.insert(sums.layout.strides.begin(), stored.tableRows > 1 ? sums.layout.Count() : 0);
    sums.layout.sizes.insert(sums.layout.sizes.begin(), stored.tableRows);
    return sums;
}

CopyShape ShapeOfCopy(const TensorPart& target, const TensorPart& source)
{
    return opgen::ShapeOfCopy(target.layout.sizes, source.layout.strides, target.layout.strides,
                              target.dtype);
}

// Long rows of floats are left to the operator's own kernel, which can share its launch.
bool SuitsCopyKernel(const PlainCopy& copy)
{
    const auto& [source, target] = copy;
    if (!TorchCall::kHasQuickCopies || source.rows || target.rows || source.base == target.base ||
        MayOverlap(source.Bytes(), target.Bytes())) {
        return false;
    }
    const CopyShape shape = ShapeOfCopy(target, source);
    return !IsFloating(target.dtype) || shape.dims.size() > 2 || shape.SharedRun() < kShortestOwnRowBytes;
}

}  // namespace

TensorPart::TensorPart(const at::Tensor& tensor) : owner(tensor)
{
    source = Source::kMemory;
    dtype = *FromTorch(tensor.scalar_type());
    base = static_cast<uint8_t*>(tensor.data_ptr());
    layout = Strided::Of(tensor.sizes().vec(), tensor.strides().vec());
}

TensorPart TensorPart::Skipped()
{
    TensorPart part;
    part.source = Source::kNone;
    return part;
}

TensorPart TensorPart::Expanded(const Integers& sizes) const
{
    TensorPart part = *this;
    part.layout = layout.Expanded(sizes);
    if (rows) {
        part.rows->indices = rows->indices.Expanded(sizes);
    }
    return part;
}

at::Tensor TensorPart::Tensor() const
{
    return owner.as_strided(layout.sizes, layout.strides, owner.storage_offset() + layout.offset);
}

void CopyPart(const TorchCall& call, const TensorPart& target, const TensorPart& source)
{
    if (target.layout.Count() > 0) {
        LaunchCopy(call, source.Address(), target.Address(), ShapeOfCopy(target, source));
    }
}

std::optional<PlainCopy> PlainCopyAmong(const std::vector<TensorPart>& inputs,
                                        const std::vector<TensorPart>& outputs)
{
    const auto isStored = [](const TensorPart& output) { return output.source != Source::kNone; };
    const auto target = std::find_if(outputs.begin(), outputs.end(), isStored);
    if (std::count_if(outputs.begin(), outputs.end(), isStored) != 1 || !target->copyOf || target->summed) {
        return std::nullopt;
    }
    const TensorPart& source = inputs[*target->copyOf];
    const bool isPlain = source.source == Source::kMemory && source.dtype == target->dtype &&
                         source.layout.sizes == target->layout.sizes;
    return isPlain ? std::optional(PlainCopy{source, *target}) : std::nullopt;
}

std::vector<TensorPart> LaunchRows(rows::Prepare prepare, const TorchCall& call, const rows::Domain& whole,
                                   std::vector<TensorPart> parts, const std::vector<TensorPart>& outputs)
{
    if (const auto copy = PlainCopyAmong(parts, outputs); copy && SuitsCopyKernel(*copy)) {
        CopyPart(call, copy->target, copy->source);
        return std::vector<TensorPart>(outputs.size());
    }
    const int inputs = static_cast<int>(parts.size());
    parts.insert(parts.end(), outputs.begin(), outputs.end());
    const rows::Domain domain = WithBound(call, whole, parts);
    std::vector<rows::View> views(parts.begin(), parts.end());
    std::vector<TensorPart> sums(outputs.size());
    std::vector<std::pair<TensorPart, TensorPart>> copiesOut;
    Allocations allocations(call.Device());

    // Copies let more dimensions merge, and then the best columns may be others.
    std::optional<rows::Arrangement> arrangement(std::in_place, domain, views, inputs,
                                                 TorchCall::kHasQuickCopies);
    while (!arrangement->Awkward().empty()) {
        for (int number : arrangement->Awkward()) {
            TensorPart& part = parts[number];
            const Strided layout = arrangement->LayoutFor(part, number >= inputs);
            TensorPart copy(allocations.New(layout.WithoutRepeats().Count(),
                                            part.summed ? at::kFloat : ToTorch(part.dtype)));
            copy.layout = layout;
            copy.isReduced = part.isReduced;
            copy.precedesSort = part.precedesSort;
            if (number < inputs) {
                const Integers sizes = layout.WithoutRepeats().sizes;
                CopyPart(call, copy.Expanded(sizes), part.Expanded(sizes));
            } else if (part.summed || sums[number - inputs].owner.defined()) {
                sums[number - inputs] = copy;
            } else {
                if (domain.bound) {  // the rows that it skips must come back as they were
                    CopyPart(call, copy, part);
                }
                copiesOut.emplace(copiesOut.begin(), part, copy);
            }
            views[number] = part = copy;
        }
        arrangement.emplace(domain, views, inputs, TorchCall::kHasQuickCopies);
    }

    const rows::Problem problem = arrangement->Describe(call, allocations, call.Cores());
    const Launch* launch = prepare(problem);
    for (int number = inputs; number < static_cast<int>(parts.size()); ++number) {
        for (const at::Tensor& memory : allocations.tensors) {
            if (parts[number].summed && memory.data_ptr() == problem.addresses[number]) {
                sums[number - inputs] =
                    PartialSums(*arrangement, parts[number], problem.tensors[number], memory);
            }
        }
    }
    Enqueue(call, launch);
    for (const auto& [destination, copy] : copiesOut) {
        CopyPart(call, destination, copy);
    }
    return sums;
}

}  // namespace opgen
