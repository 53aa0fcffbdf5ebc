// Launches the kernel instance that an operator's tiling selects.
#include <algorithm>
#include <cstring>

#include "../../runtime/core/core.h"
#include "../../runtime/gm/allocations.h"
#include "faults.h"
#include "opgen_sim/cann/call.h"
#include "opgen_sim/launch.h"

namespace opgen_sim::cann {
namespace {

constexpr size_t kSystemWorkspaceBytes = 16 << 20;
constexpr size_t kTilingSlack = 8;  // what CANN's build adds to the largest tiling struct
constexpr size_t kUnregisteredTilingBytes = 2048;
constexpr size_t kKeysListed = 16;

// Its address is never null, even with no bytes behind it.
class DeviceBytes {
public:
    explicit DeviceBytes(size_t bytes)
        : memory_(static_cast<uint8_t*>(AllocateDevice(std::max<size_t>(bytes, 1))), FreeDevice),
          bytes_(bytes)
    {
    }

    uint8_t* Address() const { return memory_.get(); }
    ByteRange Range() const { return {Address(), bytes_}; }

private:
    std::unique_ptr<uint8_t, void (*)(void*)> memory_;
    size_t bytes_;
};

void FailTilingRead(Site site, const char* type, size_t bytes, size_t written)
{
    FailAt(site, rules::kTilingData,
           Format("the kernel reads the %zu bytes of %s, but the tiling function gave %zu", bytes, type,
                  written));
}

void FailGraph(const char* what) { FailAt({}, rules::kAtvoss, what); }

const KernelInstance& SelectInstance(const KernelBinary& binary, uint64_t key, Site tiling_site)
{
    std::string compiled;
    for (size_t i = 0; i < binary.instance_count; ++i) {
        const KernelInstance& instance = binary.instances[i];
        if (instance.key == key) {
            return instance;
        }
        compiled += i < kKeysListed    ? Format("%s%lu (%s)", i ? ", " : "", instance.key, instance.name)
                    : i == kKeysListed ? ", ..."
                                       : "";
    }
    Break(rules::kTilingKey,
          Format("the tiling function sets the key %lu, but for these dtypes the build compiles only: %s",
                 key, compiled.empty() ? "none" : compiled.c_str()),
          tiling_site);
}

void CheckWritten(const TensorArg& output, size_t index, Site entry)
{
    const Allocation* allocation = output.Bytes() != 0 ? AllocationNear(output.data) : nullptr;
    if (allocation == nullptr) {
        return;
    }
    const int64_t begin = static_cast<uint8_t*>(output.data) - allocation->data;
    const int64_t end = begin + output.Bytes();
    if (const int64_t first = allocation->FindUninitialised(begin, end); first < end) {
        Break(rules::kUnwrittenOutput,
              Format("no core writes bytes %ld to %ld of output %zu", first - begin,
                     allocation->written.Find(true, first, end) - 1 - begin, index),
              entry);
    }
}

}  // namespace

LaunchRecord RunAiCoreKernel(const OperatorCall& call, const KernelBinary& binary)
{
    TilingCall tiling(call, binary.tiling_struct_bytes ? binary.tiling_struct_bytes + kTilingSlack
                                                       : kUnregisteredTilingBytes);
    tiling.Run();
    gert::TilingContext& context = *tiling.Context();
    const Site tiling_site = HostFunctionsOf(call.op).tiling.site;
    const KernelInstance& instance = SelectInstance(binary, context.GetTilingKey(), tiling_site);
    const size_t workspace_bytes = tiling.WorkspaceBytes();
    if (instance.kind == KernelKind::kMixVector && workspace_bytes == 0) {
        Break(rules::kWorkspace, "a vector kernel of a MIX type may not have a workspace of 0 bytes",
              tiling_site);
    }

    const gert::TilingData& data = *context.GetRawTilingData();
    const std::string tiling_bytes(static_cast<const char*>(data.GetData()), data.GetDataSize());
    const DeviceBytes tiling_copy(tiling_bytes.size());
    std::memcpy(tiling_copy.Address(), tiling_bytes.data(), tiling_bytes.size());
    MarkHostWrite(tiling_copy.Address(), tiling_bytes.size());
    // The system's part comes first, and the kernel is handed what follows it.
    const DeviceBytes workspace(workspace_bytes - std::min(workspace_bytes, kSystemWorkspaceBytes));

    std::vector<uint8_t*> arguments;
    std::vector<ByteRange> ranges;
    for (const auto* tensors : {&call.inputs, &call.outputs}) {
        for (const TensorArg& tensor : *tensors) {
            arguments.push_back(static_cast<uint8_t*>(tensor.data));
            if (tensor.Bytes() != 0) {
                ranges.push_back({tensor.data, tensor.Bytes()});
            }
        }
    }
    for (const DeviceBytes* bytes : {&workspace, &tiling_copy}) {
        arguments.push_back(bytes->Address());
        ranges.push_back(bytes->Range());
    }

    const std::lock_guard lock(DeviceMutex());
    const ScopedLaunchBounds bounds(ranges);
    *binary.state = {instance.key, tiling_bytes.size(), workspace.Address(), FailTilingRead, FailGraph};
    RunKernel({instance.name, instance.kind, binary.arch, binary.entry, context.GetBlockDim(),
               context.GetLocalMemorySize(), int64_t(arguments.size() * sizeof(void*) + tiling_bytes.size()),
               "", instance.states_own_order, instance.is_generated},
              instance.run, arguments.data());
    for (size_t i = 0; i < call.outputs.size(); ++i) {
        CheckWritten(call.outputs[i], i, binary.entry);
    }
    return {instance.key, context.GetBlockDim(), workspace_bytes, tiling_bytes, instance.name};
}

}  // namespace opgen_sim::cann
