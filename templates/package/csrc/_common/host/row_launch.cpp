#include "_common/host/row_launch.h"

#include <ATen/ops/empty.h>

#include "_common/host/task.h"

namespace opgen {

namespace {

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

std::vector<TensorPart> LaunchRows(rows::Prepare prepare, const TorchCall& call, const rows::Domain& whole,
                                   std::vector<TensorPart> parts, const std::vector<TensorPart>& outputs)
{
    const int inputs = static_cast<int>(parts.size());
    parts.insert(parts.end(), outputs.begin(), outputs.end());
    const rows::Domain domain = WithBound(call, whole, parts);
    std::vector<rows::View> views(parts.begin(), parts.end());
    std::vector<TensorPart> sums(outputs.size());
    std::vector<std::pair<at::Tensor, at::Tensor>> copiesOut;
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
                copy.Expanded(sizes).Tensor().copy_(part.Expanded(sizes).Tensor());
            } else if (part.summed || sums[number - inputs].owner.defined()) {
                sums[number - inputs] = copy;
            } else {
                if (domain.bound) {  // the rows that it skips must come back as they were
                    copy.Tensor().copy_(part.Tensor());
                }
                copiesOut.emplace(copiesOut.begin(), part.Tensor(), copy.Tensor());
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
        destination.copy_(copy);
    }
    return sums;
}

}  // namespace opgen
