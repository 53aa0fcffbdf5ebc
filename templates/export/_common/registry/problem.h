// A call through the registry, as the problem that the tiling of a pointwise kernel solves.
#pragma once

#include "_common/registry/tiling_call.h"
#include "_common/tiling/problem.h"

namespace opgen::registry {

class DenseProblem {
public:
    explicit DenseProblem(const TilingCall& call) : problem{call, 0, {}, nullptr, call.VectorCores()}
    {
        std::vector<Extents> shapes;
        const auto add = [&](bool isMoved, Stored stored, const Extents& shape) {
            // Addresses come only with the launch. Tiling asks no more than whether there is one.
            views_.emplace_back();
            views_.back().address = isMoved ? &somewhere_ : nullptr;
            views_.back().dtype = FactsOf(stored)->dtype;
            shapes.push_back(isMoved ? shape : Extents());
        };
        for (int argument = 0; argument < static_cast<int>(call.Parameters().size()); ++argument) {
            if (call.Parameters()[argument].kind == Kind::kTensor) {
                add(call.IsOperand(argument), call.StoredAs(argument), call.ShapeOf(argument));
            }
        }
        for (const Value& result : call.Results()) {
            add(true, result.stored, result.shape);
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
    std::vector<TensorView> views_;
    uint8_t somewhere_ = 0;
};

}  // namespace opgen::registry
