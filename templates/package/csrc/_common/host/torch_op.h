// What an operator's own host file gives, and the dispatcher kernels that it gets in return.
#pragma once

#include <torch/library.h>

#include <initializer_list>
#include <string>
#include <utility>

#include "_common/host/slots.h"

namespace opgen {

class TorchCall;
struct Stage;

// A tensor that a result goes to.
struct Destination {
    at::Tensor tensor;  // undefined for a gradient that nobody asked for
    int argument;       // kNewTensor unless the caller gave it
};
constexpr int kNewTensor = -1;

using Destinations = c10::SmallVector<Destination, 2>;

// A call, while its arguments are checked and its results' types worked out. Failures raise.
// Slots comes first, or g++ 12 crashes at -O3 on the thunks of its virtual functions in a single file.
class Inference : public Slots, public Call {
public:
    [[noreturn]] void Refuse(const std::string& message) const override = 0;
    // Those of the arguments that are given must promote to one of the dtypes.
    virtual void RequireDtypes(std::initializer_list<int> arguments,
                               std::initializer_list<Dtype> dtypes) const = 0;
    // False under Meta, where looking at a number or a size would fix it in the compiled graph.
    virtual bool HasValues() const = 0;
    // The next result, whose shape is that of these arguments broadcast together.
    virtual void AddResult(Dtype dtype, std::initializer_list<int> shapedBy) = 0;
    // The next kernel to run, of an operator that is not plainly pointwise.
    virtual void AddStage(const Stage& stage) = 0;
    // In a backward operator, this argument is the gradient of one of the forward's results.
    virtual void GradientComesIn(int result, int argument) = 0;
    // In a backward operator, whether the gradient of the forward's n-th tensor is wanted.
    virtual bool AsksForGradient(size_t tensor) const = 0;

    void Require(bool holds, const char* message) const
    {
        if (!holds) {
            Refuse(message);
        }
    }

protected:
    ~Inference() = default;
};

struct TorchOp {
    // Results are the tensors that the operator makes, then the arguments that it writes.
    void (*infer)(Inference&);
    // Queues the kernels that fill the destinations.
    void (*launch)(const TorchOp&, const TorchCall&, const Destinations&);
    std::initializer_list<int> tensorArguments;
    // Of a pointwise backward operator whose tensors may have been broadcast.
    void (*sumGradients)(const TorchOp&, const TorchCall&, Destinations&) = nullptr;
};

// Where a schema puts the results.
enum class Variant {
    kPlain,     // new tensors, and the arguments that are marked as written
    kInplace,   // the first argument
    kOut,       // the last arguments, resized if need be
    kBackward,  // a list of those that the list of bools asks for
};

struct Gradient {
    const TorchOp& op;  // the forward operator
    const char* name;   // of the backward operator
    const char* overload;
    std::initializer_list<int>
        valuesRead;  // the tensor arguments that it needs more than the shape and dtype of
    bool isStaged = false;
    // Pairs of a result and a tensor argument that it is not computed from.
    std::initializer_list<std::pair<size_t, size_t>> independent = {};
};

torch::CppFunction MetaKernel(const TorchOp& op, Variant variant = Variant::kPlain);
// Under the CPU key too, where it names the argument that is not on an NPU.
torch::CppFunction NpuKernel(const TorchOp& op, Variant variant = Variant::kPlain);
// For an operator that may have no tensor, and so goes by its Device argument.
torch::CppFunction AnyDeviceKernel(const TorchOp& op, Variant variant = Variant::kPlain);
// Names the NPU where no device is given, before PyTorch's fake tensors take that for the CPU.
torch::CppFunction DefaultDeviceKernel();
// Without a gradient, backward() raises.
torch::CppFunction AutogradKernel(const Gradient* gradient, Variant variant = Variant::kPlain);
// Tells autograd that the written arguments have changed.
torch::CppFunction VersionBumpKernel();
// torch.compile cannot trace an operator that returns what it writes. This calls a functional one in its
// place, which returns the new tensors and then the new value of each written argument.
torch::CppFunction FunctionalizeKernel(const char* name, const char* overload = "");
// Makes such a functional operator of one that writes, by running that on copies.
torch::CppFunction OnCopiesKernel(const char* name, const char* overload = "");

// Meta if any tensor or device among the arguments is, and otherwise the NPU.
c10::DeviceType DeviceAskedFor(c10::ArrayRef<c10::IValue> arguments);
// Another operator of the schema's package.
c10::OperatorHandle Sibling(const c10::FunctionSchema& schema, const char* name, const char* overload);

void Define(torch::Library& library, const char* schema);

}  // namespace opgen
