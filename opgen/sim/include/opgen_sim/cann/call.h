// Calls the operator that is linked into this program, as the framework would.
//
// Link cann_build.framework_objects(). A broken rule throws opgen_sim::Fault.
#pragma once

#include <optional>
#include <stdexcept>
#include <variant>

#include "opgen_sim/cann/kernel_binary.h"
#include "register/op_impl_registry.h"

namespace opgen_sim::cann {

// The operator returned an error, with what it logged. That breaks no rule.
struct Refusal : std::runtime_error {
    using runtime_error::runtime_error;
};

struct TensorArg {
    ge::DataType dtype = ge::DT_UNDEFINED;  // as it stays for an absent optional input
    std::vector<int64_t> shape;
    void* data = nullptr;
    bool value_depend = false;  // the definition lets the host read it

    size_t Bytes() const;
};

using AttributeValue = std::variant<bool, int64_t, float, std::string, std::vector<uint8_t>,
                                    std::vector<int64_t>, std::vector<float>>;

struct Attribute {
    std::string name;
    AttributeValue value;

    const char* KindName() const;
};

// All three lists are in the definition's order.
struct OperatorCall {
    std::string op;
    std::vector<TensorArg> inputs;
    std::vector<TensorArg> outputs;
    std::vector<Attribute> attributes;
};

// What the contexts answer from.
struct Node {
    Node(const OperatorCall& call, const std::vector<int32_t>& value_inputs);
    Node(const Node&) = delete;

    const OperatorCall& call;
    std::vector<std::optional<gert::Tensor>> inputs;
    std::vector<gert::Tensor> outputs;
    std::vector<gert::ContinuousVector> lists;  // one for each attribute
    gert::RuntimeAttrs attributes{*this};
    std::vector<std::optional<gert::Shape>> inferred_shapes;
    std::vector<ge::DataType> inferred_dtypes;
};

// These two fill in call.outputs. A size that infershape leaves unknown stays as it is there, if it is.
void InferShapes(OperatorCall& call);
void InferDataTypes(OperatorCall& call);

// A tiling context for `call`, which must outlive it. Runs TilingParse, if the operator has one.
class TilingCall {
public:
    explicit TilingCall(const OperatorCall& call, size_t tiling_capacity = 2048);
    gert::TilingContext* Context() { return &context_; }

    // Runs the registered tiling function, and checks what it set.
    void Run();
    size_t WorkspaceBytes();

private:
    std::shared_ptr<void> ParseCompileInfo();

    const HostFunctions& functions_;
    Node node_;
    std::shared_ptr<void> compile_info_;
    gert::TilingContext context_;
};

struct LaunchRecord {
    uint64_t tiling_key;
    uint32_t blocks;
    size_t workspace_bytes;
    std::string tiling_data;
    std::string instance;
};

// Tiling, and then the instance that its key selects. The tensors are device memory.
LaunchRecord RunAiCoreKernel(const OperatorCall& call, const KernelBinary& binary);

// Returns what Compute did; TakeLoggedErrors() has its messages. The tensors may be any memory.
uint32_t RunCpuKernel(const OperatorCall& call);

}  // namespace opgen_sim::cann
