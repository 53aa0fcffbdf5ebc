// The steps of a pointwise gradient whose tensors may be broadcast: its kernel, and then their sums.
#pragma once

#include "_common/host/row_launch.h"
#include "_common/host/sums.h"
#include "_common/registry/problem.h"

namespace opgen::registry {

template <typename Plan>
PlannedStep StepOf(Kernel kernel, const Problem& problem, const Plan& plan, int inputs, int outputs)
{
    PlannedStep step(kernel, plan, plan.cores);
    step.key = plan.key;
    for (int slot = 0; slot < inputs + outputs; ++slot) {
        step.AddView(problem.tensors[slot].address, slot >= inputs);
    }
    return step;
}

inline void PointwiseGradients(const Planner& call, const Launch* (*prepare)(const Problem&))
{
    const Destinations& gradients = call.Outputs();
    const Extents& shape = call.Checked().ResultShape();
    // What the kernel stores for each tensor, with an element for each of the result's.
    std::vector<at::Tensor> shares(gradients.size());
    std::vector<TensorView> views(gradients.size());
    for (size_t at = 0; at < gradients.size(); ++at) {
        const at::Tensor& total = gradients[at].tensor;
        if (total.defined() && CountOf(shape) > 0 &&
            call.Checked().IsOperand(call.Op().tensorArguments[at])) {
            shares[at] =
                total.numel() == CountOf(shape) ? total : at::empty(shape, at::device(call.Device()));
            views[at].address = shares[at].data_ptr();
            views[at].dtype = shares[at].scalar_type();
        }
    }
    if (std::any_of(shares.begin(), shares.end(), [](const at::Tensor& share) { return share.defined(); })) {
        call.Add(prepare(DenseProblem(call.Checked(), views).problem));
    }
    for (size_t at = 0; at < gradients.size(); ++at) {
        const at::Tensor& total = gradients[at].tensor;
        if (total.defined() && !shares[at].defined()) {
            FillWithZeros(call, TensorPart(total));
        } else if (!shares[at].is_same(total)) {
            SumInto(call, TensorPart(total), TensorPart(shares[at]), /*accumulates=*/false);
        }
    }
}

}  // namespace opgen::registry
