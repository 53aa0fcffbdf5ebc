// A call's arguments, read off the dispatcher's stack.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

#include "_common/host/platform.h"
#include "_common/host/torch_op.h"

namespace opgen {

// As kernels see it, to which a float8 is a uint8.
std::optional<Dtype> FromTorch(at::ScalarType type);
at::ScalarType ToTorch(Dtype dtype);

// A 0-dim tensor on the CPU, which PyTorch lets stand beside tensors on any device.
inline bool IsHostNumber(const at::Tensor& tensor) { return tensor.is_cpu() && tensor.dim() == 0; }

inline bool IsWritten(const c10::Argument& argument)
{
    return argument.alias_info() != nullptr && argument.alias_info()->isWrite();
}

inline bool IsOfType(const c10::Argument& argument, c10::TypeKind kind)
{
    const auto optional = argument.real_type()->cast<c10::OptionalType>();
    return (optional ? optional->getElementType() : argument.real_type())->kind() == kind;
}

// The argument that a return which is marked as written stands for.
inline size_t ReturnedArgument(const c10::FunctionSchema& schema, size_t result)
{
    size_t at = 0;
    while (!IsWritten(schema.arguments()[at]) ||
           !(*schema.arguments()[at].alias_info() == *schema.returns()[result].alias_info())) {
        ++at;
    }
    return at;
}

class TorchCall final : public Inference {
public:
    struct Result {
        Dtype dtype;
        c10::SmallVector<int, 4> shapedBy;
    };

    TorchCall(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> arguments, bool hasValues)
        : schema_(schema), arguments_(arguments), hasValues_(hasValues)
    {
    }

    bool Has(int argument) const override { return argument >= kFirstSlot || !arguments_[argument].isNone(); }
    Type TypeOf(int argument) const override;
    Number NumberOf(int argument) const override;
    bool TextIs(int argument, const char* text) const override;
    int64_t Dim(int argument) const override;
    int64_t Size(int argument, int dimension) const override;
    double FloatItem(int list, int at) const override;
    Dtype DefaultFloat() const override;
    int64_t ReducedCount(int slot) const override { return SymReducedCount(slot).Integer(); }
    bool Overlap(int first, int second) const override;
    bool IsContiguous(int argument) const override;
    bool StridesAllow(int view, int steps) const override;
    Sym SymOf(int argument) const override;
    void RequireDtypes(std::initializer_list<int> arguments,
                       std::initializer_list<Dtype> dtypes) const override;
    [[noreturn]] void Refuse(const std::string& message) const override;
    bool HasValues() const override { return hasValues_; }
    void AddResult(Dtype dtype, std::initializer_list<int> shapedBy) override;
    void AddStage(const Stage& stage) override { stages_.push_back(&stage); }
    void GradientComesIn(int result, int argument) override { incoming_.emplace_back(result, argument); }
    bool AsksForGradient(size_t tensor) const override;

    const c10::FunctionSchema& Schema() const { return schema_; }
    int ArgumentCount() const { return static_cast<int>(arguments_.size()); }
    const c10::IValue& Argument(int argument) const { return arguments_[argument]; }
    bool IsTensor(int argument) const { return argument < kFirstSlot && arguments_[argument].isTensor(); }
    const at::Tensor& Tensor(int argument) const { return arguments_[argument].toTensor(); }
    std::string Named(int argument) const { return "'" + schema_.arguments()[argument].name() + "'"; }
    c10::ArrayRef<Result> Results() const { return results_; }
    c10::ArrayRef<const Stage*> Stages() const { return stages_; }
    c10::ArrayRef<std::pair<int, int>> IncomingGradients() const { return incoming_; }

    // The tensors, except for host numbers, must all be on one device of this type. So must a Device
    // argument.
    void ChooseDevice(c10::DeviceType type);
    c10::Device Device() const { return device_; }
    int Cores() const { return VectorCores(); }

    // Exported operators share the launchers of stages, and have room for few steps.
    static constexpr bool kHasQuickCopies = true;

private:
    Sizes ArgumentSizes(int argument) const override;
    std::string Described(int slot) const override;

    const c10::FunctionSchema& schema_;
    c10::ArrayRef<c10::IValue> arguments_;
    bool hasValues_;
    c10::SmallVector<Result, 2> results_;
    c10::SmallVector<const Stage*, 2> stages_;
    c10::SmallVector<std::pair<int, int>, 2> incoming_;
    c10::Device device_ = c10::kCPU;
};

}  // namespace opgen
