// What cann_library.py calls through ctypes. Each function acts on this thread's current call.
#include "definition.h"
#include "opgen_sim/cann/call.h"
#include "opgen_sim/cann/error_log.h"
#include "opgen_sim/host.h"

namespace opgen_sim::cann {
namespace {

enum Outcome { kDone, kRefused, kFault };

thread_local OperatorCall current_call;
thread_local LaunchRecord last_launch;
thread_local std::string last_message;

template <typename Code>
Outcome Attempt(const Code& code)
{
    try {
        code();
        return kDone;
    } catch (const Refusal& refusal) {
        last_message = refusal.what();
        return kRefused;
    } catch (const std::exception& fault) {
        last_message = fault.what();
        return kFault;
    }
}

template <typename T>
std::vector<T> ListAt(const void* values, size_t count)
{
    return {static_cast<const T*>(values), static_cast<const T*>(values) + count};
}

AttributeValue ValueAt(AttributeKind kind, const void* values, size_t count)
{
    switch (kind) {
        case AttributeKind::kBool:
            return *static_cast<const bool*>(values);
        case AttributeKind::kInt:
            return *static_cast<const int64_t*>(values);
        case AttributeKind::kFloat:
            return *static_cast<const float*>(values);
        case AttributeKind::kString:
            return std::string(static_cast<const char*>(values), count);
        case AttributeKind::kListBool:
            return ListAt<uint8_t>(values, count);
        case AttributeKind::kListInt:
            return ListAt<int64_t>(values, count);
        default:
            return ListAt<float>(values, count);
    }
}

}  // namespace

#define EXPORTED extern "C" __attribute__((visibility("default")))

EXPORTED const char* cann_message() { return last_message.c_str(); }
EXPORTED const char* cann_soc() { return CurrentSoc().name; }
EXPORTED int cann_load() { return Attempt(DescribeDefinitions); }  // a definition may register functions
EXPORTED bool cann_infers_shapes(const char* op) { return HostFunctionsOf(op).infer_shape.run != nullptr; }
EXPORTED bool cann_infers_dtypes(const char* op) { return HostFunctionsOf(op).infer_dtype.run != nullptr; }

EXPORTED void cann_begin(const char* op) { current_call = {op}; }

EXPORTED void cann_add_tensor(bool is_output, ge::DataType dtype, const int64_t* sizes, size_t rank,
                              void* data, bool value_depend)
{
    (is_output ? current_call.outputs : current_call.inputs)
        .push_back({dtype, {sizes, sizes + rank}, data, value_depend});
}

EXPORTED void cann_add_attribute(const char* name, AttributeKind kind, const void* values, size_t count)
{
    current_call.attributes.push_back({name, ValueAt(kind, values, count)});
}

EXPORTED int cann_infer_shapes()
{
    return Attempt([] { InferShapes(current_call); });
}
EXPORTED int cann_infer_dtypes()
{
    return Attempt([] { InferDataTypes(current_call); });
}
EXPORTED int cann_output_dtype(size_t index) { return current_call.outputs[index].dtype; }
EXPORTED size_t cann_output_rank(size_t index) { return current_call.outputs[index].shape.size(); }
EXPORTED const int64_t* cann_output_sizes(size_t index) { return current_call.outputs[index].shape.data(); }

EXPORTED int cann_run_aicore(const KernelBinary* binary)
{
    return Attempt([&] { last_launch = RunAiCoreKernel(current_call, *binary); });
}

EXPORTED uint64_t cann_tiling_key() { return last_launch.tiling_key; }
EXPORTED uint32_t cann_blocks() { return last_launch.blocks; }
EXPORTED size_t cann_workspace_bytes() { return last_launch.workspace_bytes; }
EXPORTED size_t cann_tiling_bytes() { return last_launch.tiling_data.size(); }
EXPORTED const void* cann_tiling_data() { return last_launch.tiling_data.data(); }
EXPORTED const char* cann_instance() { return last_launch.instance.c_str(); }

EXPORTED int cann_run_aicpu()
{
    return Attempt([] {
        if (const uint32_t status = RunCpuKernel(current_call)) {
            throw Refusal(current_call.op + ": Compute returns the status " + std::to_string(status) +
                          TakeLoggedErrors());
        }
    });
}

#undef EXPORTED

}  // namespace opgen_sim::cann
