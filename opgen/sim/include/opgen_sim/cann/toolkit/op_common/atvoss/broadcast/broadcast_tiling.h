#pragma once

#include "atvoss/broadcast/broadcast_base_struct.h"
#include "op_common/op_host/tiling_base_util.h"
#include "op_common/op_host/util/platform_util.h"
#include "opgen_sim/cann/dag/footprint.h"
#include "opgen_sim/cann/dag/graph.h"

namespace Ops::Base {

enum class BROADCAST_KERNEL_TYPE : uint32_t { KERNEL_TYPE_BOTH, KERNEL_TYPE_NDDMA, KERNEL_TYPE_UB_BROADCAST };

// For an operator's own TilingParse function to fill.
struct BroadcastCompileInfo {
    bool isAscendC = false;
    uint64_t coreNum = 0;
    uint64_t ubSize = 0;
};

}  // namespace Ops::Base

namespace opgen_sim::dag {

class BroadcastPlanner {
public:
    explicit BroadcastPlanner(gert::TilingContext* context, uint32_t kernel_type = 0)
        : context_(context), kernel_type_(Ops::Base::BROADCAST_KERNEL_TYPE(kernel_type))
    {
    }

    uint64_t GetSchMode() const;

    // The next Var, before or after DoTiling.
    template <typename T>
    void SetScalar(T value)
    {
        AppendScalar(&value, sizeof(T));
    }

    // In place of the context's input shapes.
    ge::graphStatus SetOpInputStorageShapes(const std::vector<gert::Shape>& shapes)
    {
        shapes_ = shapes;
        return shapes.empty() ? ge::GRAPH_FAILED : ge::GRAPH_SUCCESS;
    }

protected:
    // Sets the tiling data, the blocks and the workspace. `is_small`: four tensors at most, and no Var.
    ge::graphStatus Plan(const Footprint& in_copy, const Footprint& in_ub, bool is_small);

private:
    bool MergeDimensions(const gert::Shape& output);
    bool PrefersUb() const;
    void AppendScalar(const void* value, size_t bytes);

    gert::TilingContext* context_;
    Ops::Base::BROADCAST_KERNEL_TYPE kernel_type_;
    std::vector<gert::Shape> shapes_;
    BroadcastPlan plan_{};
};

}  // namespace opgen_sim::dag

namespace Ops::Base {

template <typename Dag>
class BroadcastBaseTiling : public opgen_sim::dag::BroadcastPlanner {
public:
    using BroadcastPlanner::BroadcastPlanner;

    ge::graphStatus DoTiling(int64_t extra_bytes = 0, int64_t extra_buffers = 0,
                             bool /*prefer_more_cores*/ = false)
    {
        const auto footprint = [&](int64_t buffers) {
            return opgen_sim::dag::Footprint{buffers + extra_buffers, Dag::MinDtypeBytes, Dag::MaxDtypeBytes,
                                             extra_bytes};
        };
        return Plan(footprint(Dag::template GetBufferNum<true, true>()),
                    footprint(Dag::template GetBufferNum<false, true>()),
                    Dag::InputSize + Dag::OutputSize <= 4 && Dag::VarSize == 0);
    }
};

}  // namespace Ops::Base
