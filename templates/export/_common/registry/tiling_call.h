// A call as a tiling function sees it: checked, with its outputs as they should be.
#pragma once

#include <cstring>

#include "_common/registry/address.h"
#include "_common/registry/graph_node.h"
#include "tiling/platform/platform_ascendc.h"

namespace opgen::registry {

inline uint8_t* StandInAddress(int parameter)
{
    return reinterpret_cast<uint8_t*>(static_cast<uintptr_t>(parameter + 1) << kOffsetBits);
}

class TilingCall final : public CheckedCall {
public:
    TilingCall(gert::TilingContext& context, const Schema& schema, InferFunction infer)
        : CheckedCall(schema, ReadArguments(schema, GraphNode<gert::TilingContext>{context}), infer),
          context_(context)
    {
        if (IsOnlyOnAiCpu(SharedDtype())) {
            Refuse("the AI Core cannot compute in " + NameOf(SharedDtype()));
        }
        Require(HasValues(), "tiling needs the shape of every input");
        for (size_t index = 0; index < Results().size(); ++index) {
            const gert::StorageShape* shape = context.GetOutputShape(index);
            const auto* description = context.GetOutputDesc(index);
            const bool exists = shape != nullptr && description != nullptr;
            CheckOutput(index, exists ? Value(description->GetDataType(), ExtentsOf(*shape)) : Value());
        }
    }

    int VectorCores() const
    {
        const uint32_t cores = Platform().GetCoreNumAiv();
        Require(cores > 0, "CANN reports no vector cores on this chip");
        return static_cast<int>(cores);
    }

    template <typename TilingData>
    TilingData& NewTilingData() const
    {
        TilingData* data = context_.GetTilingData<TilingData>();
        Require(data != nullptr, "CANN gives no room for the tiling data");
        std::memset(static_cast<void*>(data), 0, sizeof(TilingData));
        return *data;
    }

    void Submit(uint64_t key, uint32_t cores, int64_t workspaceBytes = 0) const
    {
        size_t* workspaces = context_.GetWorkspaceSizes(1);
        Require(workspaces != nullptr, "CANN gives no room for the size of a workspace");
        workspaces[0] = workspaceBytes > 0 ? Platform().GetLibApiWorkSpaceSize() + workspaceBytes : 0;
        context_.SetTilingKey(key);
        context_.SetBlockDim(cores);
    }

    // A kernel that calls SyncAll needs CANN's own part of a workspace, and all its cores to start together.
    void SubmitWithBarriers(uint64_t key, uint32_t cores, int64_t workspaceBytes) const
    {
        Submit(key, cores, std::max<int64_t>(workspaceBytes, 1));
        context_.SetScheduleMode(1);
    }

private:
    platform_ascendc::PlatformAscendC Platform() const
    {
        Require(context_.GetPlatformInfo() != nullptr, "CANN does not say which chip this is");
        return platform_ascendc::PlatformAscendC(context_.GetPlatformInfo());
    }

    gert::TilingContext& context_;
};

}  // namespace opgen::registry
