// Operators that the host runs in steps. Each step runs a part, which is an ordinary operator.
#pragma once

#include <deque>

#include "_common/host/destinations.h"

namespace opgen {

using torch::jit::Stack;
// What passes between steps, by number. The first are the operator's arguments.
using Variables = std::initializer_list<int>;

struct Part {
    // The schema has the whole operator's name, which messages and profiles then show.
    Part(const char* declared, const TorchOp& own, const char* registeredAs = nullptr);

    const c10::FunctionSchema schema;
    const TorchOp& op;
    const char* const name;  // none for a part that only makes checks
};

// One call of an operator.
class Composite {
public:
    // If it is recorded, the parts go through the dispatcher, and so autograd sees each of them.
    Composite(const c10::FunctionSchema& schema, Stack arguments, bool isRecorded);

    c10::IValue& operator[](int variable);
    bool IsRecorded() const { return isRecorded_; }
    bool IsMeta() const { return device_.is_meta(); }
    c10::Device Device() const { return device_; }
    // For copies and refusals.
    const TorchCall& Whole() const { return whole_; }

    // A list stays whole where the part takes a tensor. Where it takes an int[], that has the list's length.
    Stack ArgumentsOf(const Part& part, Variables inputs);
    // Returns the tensors that the part makes.
    Stack Call(const Part& part, Stack arguments) const;

    void Check(const Part& part, Variables inputs);
    void Run(const Part& part, Variables inputs, Variables outputs);
    void Return(Variables results, bool areContiguous = false);
    Stack TakeResults() { return std::move(results_); }

private:
    at::Tensor Copy(const at::Tensor& tensor) const;

    const Stack arguments_;
    const bool isRecorded_;
    const TorchCall whole_;
    c10::Device device_ = c10::kCPU;
    std::deque<c10::IValue> variables_;
    Stack results_;
};

// A part's call, checked and with its results allocated, but not yet launched.
struct PartCall {
    PartCall(const Part& part, Stack given, c10::Device device);
    PartCall(const PartCall&) = delete;

    void Launch() const;
    Stack Made() const;

    const TorchOp& op;
    const Stack arguments;
    TorchCall call;
    Destinations destinations;
};

using Steps = void (*)(Composite&);

// For Meta and for the NPU, and for a call whose lists are empty.
torch::CppFunction CompositeKernel(Steps steps);
torch::CppFunction CompositeAutogradKernel(Steps steps);
torch::CppFunction CompositeVersionBumpKernel();

}  // namespace opgen
