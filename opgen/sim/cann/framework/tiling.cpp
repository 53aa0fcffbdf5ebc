// The tiling context, and the tiling helpers of Ops::Base.
#include <algorithm>

#include "host_functions.h"
#include "op_common/op_host/tiling_base_class.h"
#include "op_common/op_host/tiling_base_util.h"
#include "opgen_sim/host.h"

namespace opgen_sim::cann {
namespace {

constexpr uint8_t kUnsetByte = 0xA5;
constexpr size_t kTilingMargin = 64 * 1024;  // catches a write past the capacity
fe::PlatFormInfos platform_info;

}  // namespace

TilingCall::TilingCall(const OperatorCall& call, size_t tiling_capacity)
    : functions_(HostFunctionsOf(call.op)),
      node_(call, functions_.tiling_value_inputs),
      compile_info_(ParseCompileInfo()),
      context_(node_, compile_info_.get(), tiling_capacity)
{
}

std::shared_ptr<void> TilingCall::ParseCompileInfo()
{
    if (functions_.tiling_parse.run == nullptr) {
        return nullptr;
    }
    std::shared_ptr<void> info = functions_.new_compile_info();
    gert::TilingParseContext context(node_, info.get());
    RunHostFunction("TilingParse function", functions_.tiling_parse, context);
    return info;
}

void TilingCall::Run()
{
    RunHostFunction("tiling function", functions_.tiling, context_);
    const Site site = functions_.tiling.site;
    if (context_.GetRawTilingData()->Overran()) {
        Break(rules::kTilingData,
              Format("the tiling function writes past the %zu bytes that there are",
                     context_.GetRawTilingData()->GetCapacity()),
              site);
    }
    if (context_.GetBlockDim() < 1 || context_.GetBlockDim() > 65535) {
        Break(rules::kBlockDim, Format("the tiling function asks for %u blocks", context_.GetBlockDim()),
              site);
    }
    if (WorkspaceBytes() == gert::TilingContext::kUnsetWorkspace) {
        Break(rules::kWorkspace, "the tiling function asks for a workspace, and does not set its size", site);
    }
    if (WorkspaceBytes() > CurrentSoc().memory_bytes) {
        Break(rules::kWorkspace,
              Format("a workspace of %zu bytes exceeds the device's memory", WorkspaceBytes()), site);
    }
}

size_t TilingCall::WorkspaceBytes()
{
    return context_.GetWorkspaceNum() ? *context_.GetWorkspaceSizes(1) : 0;
}

}  // namespace opgen_sim::cann

namespace gert {

TilingData::TilingData(size_t capacity)
    : bytes_(capacity + opgen_sim::cann::kTilingMargin, opgen_sim::cann::kUnsetByte), capacity_(capacity)
{
}

void TilingData::SetDataSize(size_t bytes)
{
    if (bytes > capacity_) {
        opgen_sim::cann::Break(
            opgen_sim::rules::kTilingData,
            opgen_sim::Format("%zu bytes of tiling data do not fit the %zu that the kernel's struct gives",
                              bytes, capacity_));
    }
    size_ = bytes;
}

bool TilingData::Overran() const
{
    return std::any_of(bytes_.begin() + capacity_, bytes_.end(),
                       [](uint8_t byte) { return byte != opgen_sim::cann::kUnsetByte; });
}

fe::PlatFormInfos* TilingParseContext::GetPlatformInfo() const { return &opgen_sim::cann::platform_info; }
fe::PlatFormInfos* TilingContext::GetPlatformInfo() const { return &opgen_sim::cann::platform_info; }

size_t* TilingContext::GetWorkspaceSizes(size_t count)
{
    if (count > 1) {
        opgen_sim::cann::Break(opgen_sim::rules::kWorkspace,
                               opgen_sim::Format("a kernel takes one workspace, not %zu", count));
    }
    workspace_count_ = count;
    return &workspace_bytes_;
}

}  // namespace gert

namespace Ops::Base {

bool IsRegbaseSocVersion(const gert::TilingParseContext*) { return opgen_sim::CurrentSoc().arch == 3510; }
bool IsRegbaseSocVersion(const gert::TilingContext*) { return opgen_sim::CurrentSoc().arch == 3510; }

const gert::Shape& EnsureNotScalar(const gert::Shape& shape)
{
    static const gert::Shape one{1};
    return shape.IsScalar() ? one : shape;
}

ge::graphStatus TilingBaseClass::DoTiling()
{
    ge::graphStatus status = ge::GRAPH_SUCCESS;
    const auto passes = [&](ge::graphStatus step) { return (status = step) == ge::GRAPH_SUCCESS; };
    if (passes(GetShapeAttrsInfo()) && passes(GetPlatformInfo()) &&
        passes(IsCapable() ? DoOpTiling() : ge::GRAPH_PARAM_INVALID) && passes(DoLibApiTiling()) &&
        passes(GetWorkspaceSize()) && passes(PostTiling())) {
        context_->SetTilingKey(GetTilingKey());
        DumpTilingInfo();
    }
    return status;
}

}  // namespace Ops::Base
