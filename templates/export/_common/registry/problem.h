// A call through the registry, as the problem that the tiling of a pointwise kernel solves.
#pragma once

#include "_common/registry/tiling_call.h"
#include "_common/tiling/problem.h"

namespace opgen::registry {

class DenseProblem {
public:
    explicit DenseProblem(const TilingCall& call) : DenseProblem(call, OutputsOf(call)) {}

    // `results` have their addresses and dtypes.
    DenseProblem(const TilingCall& call, const std::vector<TensorView>& results)
        : problem{call, 0, {}, nullptr, call.VectorCores()}
    {
        std::vector<Extents> shapes;
        for (int argument = 0; argument < static_cast<int>(call.Parameters().size()); ++argument) {
            if (const Parameter& input = call.Parameters()[argument]; input.kind == Kind::kTensor) {
                const bool isRead = call.IsOperand(argument);
                views_.push_back({isRead ? StandInAddress(input.index) : nullptr,
                                  FactsOf(call.StoredAs(argument))->dtype});
                shapes.push_back(isRead ? call.ShapeOf(argument) : Extents());
            }
        }
        for (const TensorView& result : results) {
            views_.push_back(result);
            shapes.push_back(result.address != nullptr ? call.ResultShape() : Extents());
        }

        const IndexSpace space(call.ResultShape(), shapes);
        if (space.shape.size() > kMaxRank) {
            call.Refuse("the inputs broadcast in " + std::to_string(space.shape.size()) +
                        " separate dimensions, and the kernel takes " + std::to_string(kMaxRank) +
                        "; expand them first");
        }
        problem.rank = static_cast<int>(space.shape.size());
        std::copy(space.shape.begin(), space.shape.end(), problem.shape);
        for (size_t at = 0; at < views_.size(); ++at) {
            std::copy(space.strides[at].begin(), space.strides[at].end(), views_[at].stride);
        }
        problem.tensors = views_.data();
    }
    DenseProblem(const DenseProblem&) = delete;

    Problem problem;

private:
    static std::vector<TensorView> OutputsOf(const TilingCall& call)
    {
        std::vector<TensorView> outputs;
        for (const Value& result : call.Results()) {
            const int parameter = call.InputCount() + static_cast<int>(outputs.size());
            outputs.push_back({StandInAddress(parameter), FactsOf(result.stored)->dtype});
        }
        return outputs;
    }

    std::vector<TensorView> views_;
};

}  // namespace opgen::registry
