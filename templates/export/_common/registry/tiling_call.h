// A call as a tiling function sees it: checked, with its outputs as they should be.
#pragma once

#include "_common/registry/graph_node.h"
#include "tiling/platform/platform_ascendc.h"

namespace opgen::registry {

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
        fe::PlatFormInfos* platform = context_.GetPlatformInfo();
        const uint32_t cores =
            platform == nullptr ? 0 : platform_ascendc::PlatformAscendC(platform).GetCoreNumAiv();
        Require(cores > 0, "CANN reports no vector cores on this chip");
        return static_cast<int>(cores);
    }

    template <typename TilingData>
    void Submit(const TilingData& data, uint64_t key, uint32_t cores) const
    {
        TilingData* destination = context_.GetTilingData<TilingData>();
        size_t* workspaces = context_.GetWorkspaceSizes(1);
        Require(destination != nullptr && workspaces != nullptr, "CANN gives no room for the tiling data");
        *destination = data;
        workspaces[0] = 0;
        context_.SetTilingKey(key);
        context_.SetBlockDim(cores);
    }

private:
    gert::TilingContext& context_;
};

}  // namespace opgen::registry
