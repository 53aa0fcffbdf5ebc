// A call through the registry, as the launchers under host/ see one from PyTorch. What they queue becomes
// steps.
#pragma once

#include "_common/host/row_space.h"
#include "_common/registry/derived_call.h"
#include "_common/registry/planned_tensor.h"
#include "_common/registry/step_list.h"

namespace opgen {

struct Destination {
    at::Tensor tensor;  // undefined for a gradient that nobody asked for
    int argument;       // kNewTensor unless it is written in place
};
constexpr int kNewTensor = -1;

using Destinations = std::vector<Destination>;

struct TorchOp {
    c10::ArrayRef<int> tensorArguments;
};

namespace registry {

class Planner final : public DerivedCall {
public:
    struct TypedResult {
        Dtype dtype;
    };

    Planner(const TilingCall& call, StepList& steps)
        : DerivedCall(call, nullptr), checked_(call), workspace_(steps)
    {
        const std::vector<Parameter>& parameters = call.Parameters();
        for (int argument = 0; argument < static_cast<int>(parameters.size()); ++argument) {
            const bool isGiven = parameters[argument].kind == Kind::kTensor && call.Has(argument);
            tensors_.push_back(
                isGiven ? Whole(parameters[argument].index, call.StoredAs(argument), call.ShapeOf(argument))
                        : at::Tensor());
            if (parameters[argument].kind == Kind::kTensor && parameters[argument].result == kNoResult) {
                op_.tensorArguments.push_back(argument);
            }
        }
        call.IsGradient() ? FindGradients() : FindResults();
    }

    const TilingCall& Checked() const { return checked_; }
    const TorchOp& Op() const { return op_; }
    // One for each result or, in a gradient, for each tensor of the forward operator.
    const Destinations& Outputs() const { return destinations_; }
    const std::vector<TypedResult>& Results() const { return results_; }

    bool IsTensor(int argument) const { return argument < kFirstSlot && tensors_[argument].defined(); }
    const at::Tensor& Tensor(int argument) const { return tensors_[argument]; }
    std::string Named(int argument) const { return checked_.Named(argument); }
    c10::Device Device() const { return &workspace_; }
    int Cores() const { return checked_.VectorCores(); }
    void Add(const Launch* launch) const { workspace_.steps.Add(launch); }

    // The tiling data has room only for the copies that a call cannot do without.
    static constexpr bool kHasQuickCopies = false;

private:
    struct Workspace final : Memory {
        explicit Workspace(StepList& list) : steps(list) {}

        uint8_t* Allocate(int64_t bytes) override { return steps.Allocate(bytes); }

        StepList& steps;
    };

    at::Tensor Whole(int parameter, Stored stored, const Extents& shape) const
    {
        return {{Device(), FactsOf(stored)->dtype}, StandInAddress(parameter), Strided::Contiguous(shape)};
    }

    at::Tensor Output(int index) const
    {
        const Value& result = checked_.Results()[index];
        return Whole(checked_.InputCount() + index, result.stored, result.shape);
    }

    // Written arguments are the last results.
    void FindResults()
    {
        for (int argument : op_.tensorArguments) {
            if (checked_.Parameters()[argument].written) {
                destinations_.push_back({Tensor(argument), argument});
            }
        }
        for (int index = static_cast<int>(checked_.Results().size() - destinations_.size()); index-- > 0;) {
            destinations_.insert(destinations_.begin(), {Output(index), kNewTensor});
        }
        for (const Destination& destination : destinations_) {
            results_.push_back({destination.tensor.scalar_type()});
        }
    }

    void FindGradients()
    {
        for (int argument : op_.tensorArguments) {
            const std::optional<int> output = checked_.GradientOutput(argument);
            destinations_.push_back({output ? Output(*output) : at::Tensor(), kNewTensor});
        }
    }

    const TilingCall& checked_;
    mutable Workspace workspace_;
    std::vector<at::Tensor> tensors_;
    TorchOp op_;
    Destinations destinations_;
    std::vector<TypedResult> results_;
};

}  // namespace registry

using TorchCall = registry::Planner;

inline void Enqueue(const TorchCall& call, const Launch* launch) { call.Add(launch); }
// Steps have no names.
struct StageInNames {
    explicit StageInNames(int) {}
};

// The operator's own kernel looks rows up and stores them, since it alone can run without barriers.
struct PlainCopy;
inline bool TakeRows(const TorchCall&, const PlainCopy&) { return false; }
template <typename Parts>
bool PutRowsByIndex(const TorchCall&, const Parts&, const Parts&)
{
    return false;
}

// The registry's tensors are contiguous, lie apart on the device, and have their results' dtypes.
inline bool IsHostNumber(const at::Tensor&) { return false; }
inline bool HasPlainFormat(const at::Tensor&) { return true; }
inline void ConvertInto(const TorchCall& call, const at::Tensor&, const at::Tensor&)
{
    call.Refuse("a written tensor must have its result's dtype");
}
inline at::Tensor InPlainFormat(const at::Tensor& tensor) { return tensor; }
inline at::Tensor NumberOnDevice(const TorchCall& call, Number, Dtype)
{
    call.Refuse("a tensor is not on the device");
}
inline bool KernelCanStore(Dtype, const at::Tensor&) { return true; }
inline void CheckOverlap(const TorchCall&, const Destinations&) {}

}  // namespace opgen
