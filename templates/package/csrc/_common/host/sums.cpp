#include "_common/host/sums.h"

#include <ATen/ops/empty.h>

#include "_common/host/destinations.h"
#include "_common/host/row_launch.h"

namespace opgen {

namespace add_to {
const Launch* Prepare0(const rows::Problem& problem);
}
namespace sum_to {
const Launch* Prepare0(const rows::Problem& problem);
}

void SumInto(const TorchCall& call, const TensorPart& total, const TensorPart& addends, bool accumulates)
{
    rows::Domain domain{addends.layout.sizes};
    TensorPart target = total.Expanded(domain.sizes);
    target.layout = target.layout.WithoutRepeats();
    target.summed = false;
    for (size_t dim = 0; dim < domain.sizes.size(); ++dim) {
        if (target.layout.sizes[dim] != domain.sizes[dim]) {
            domain.reduced.push_back(dim);
        }
    }
    target.isReduced = domain.reduces = !domain.reduced.empty();
    TensorPart before = accumulates ? target : TensorPart();
    before.isReduced = target.isReduced;
    TensorPart full = addends;
    full.isReduced = false;
    LaunchRows(domain.reduces ? sum_to::Prepare0 : add_to::Prepare0, call, domain, {full, before}, {target});
}

void FillWithZeros(const TorchCall& call, const TensorPart& part)
{
    if (part.layout.Count() > 0) {
        LaunchRows(add_to::Prepare0, call, {part.layout.sizes}, {TensorPart(), TensorPart()}, {part});
    }
}

void SumGradients(const TorchOp& op, const TorchCall& call, Destinations& gradients)
{
    const c10::ArrayRef<int> arguments = op.tensorArguments;
    for (size_t at = 0; at < gradients.size(); ++at) {
        const at::Tensor shares = gradients[at].tensor;
        if (!shares.defined() || shares.sym_sizes().equals(call.Tensor(arguments[at]).sym_sizes())) {
            continue;
        }
        const at::Tensor total = gradients[at].tensor =
            at::empty_symint(call.Tensor(arguments[at]).sym_sizes(),
                             shares.options().dtype(ToTorch(call.Results()[at].dtype)));
        if (call.HasValues() && shares.numel() == 0) {
            FillWithZeros(call, TensorPart(total));
        } else if (call.HasValues()) {
            SumInto(call, TensorPart(total), TensorPart(shares), false);
        }
    }
}

}  // namespace opgen
