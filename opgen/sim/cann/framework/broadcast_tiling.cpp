// ATVOSS's tiling of inputs that broadcast. It refuses what CANN's does, but its tiles are plain runs of the
// output.
#include "atvoss/broadcast/broadcast_tiling.h"

#include <cstring>

#include "../../runtime/chip/chip.h"
#include "faults.h"

namespace opgen_sim::dag {

using Ops::Base::BROADCAST_KERNEL_TYPE;

uint64_t BroadcastPlanner::GetSchMode() const
{
    if (plan_.mode == 0) {
        cann::Break(rules::kAtvoss, "GetSchMode() is undefined unless DoTiling has succeeded");
    }
    return plan_.mode;
}

void BroadcastPlanner::AppendScalar(const void* value, size_t bytes)
{
    if (plan_.scalar_bytes + bytes > sizeof(plan_.scalars)) {
        cann::Break(rules::kAtvossScalars, "SetScalar overruns the tiling data");
    }
    std::memcpy(plan_.scalars + plan_.scalar_bytes, value, bytes);
    plan_.scalar_bytes += bytes;
    if (plan_.mode != 0) {
        *context_->GetTilingData<BroadcastPlan>() = plan_;
    }
}

// Neighbours merge if the same inputs are spread along both.
bool BroadcastPlanner::MergeDimensions(const gert::Shape& output)
{
    std::vector<std::pair<int64_t, uint32_t>> merged;  // a size, and a bit for each input that is spread
    for (size_t dim = 0; dim < output.GetDimNum(); ++dim) {
        uint32_t spread = 0;
        for (size_t i = 0; i < shapes_.size(); ++i) {
            const int64_t own = int64_t(dim + shapes_[i].GetDimNum() - output.GetDimNum());
            const int64_t size = own < 0 ? 1 : shapes_[i][own];
            OP_CHECK_IF(shapes_[i].GetDimNum() > output.GetDimNum() || size == 0 ||
                            (size != 1 && size != output[dim]),
                        OP_LOGE(context_, "input %zu is empty, or does not broadcast to the output", i),
                        return false);
            spread |= uint32_t(size != output[dim]) << i;
        }
        if (output[dim] != 1 && (merged.empty() || merged.back().second != spread)) {
            merged.emplace_back(output[dim], spread);
        } else if (output[dim] != 1) {
            merged.back().first *= output[dim];
        }
    }
    merged.resize(std::max<size_t>(merged.size(), 1), {1, 0});
    OP_CHECK_IF(merged.size() > kMaxBroadcastRank,
                OP_LOGE(context_, "more than 8 dimensions are left after merging"), return false);
    plan_.rank = merged.size();
    for (size_t i = 0; i < shapes_.size(); ++i) {
        for (int64_t dim = plan_.rank - 1, stride = 1; dim >= 0; --dim) {
            const auto [size, spread] = merged[dim];
            const bool is_spread = spread >> i & 1;
            plan_.sizes[dim] = size;
            plan_.strides[i][dim] = is_spread ? 0 : std::exchange(stride, stride * size);
            plan_.is_spread[i] |= is_spread;
        }
    }
    return true;
}

// CANN spreads in UB where the rows are long, or are whole blocks of a narrow type.
bool BroadcastPlanner::PrefersUb() const
{
    if (kernel_type_ != BROADCAST_KERNEL_TYPE::KERNEL_TYPE_BOTH) {
        return kernel_type_ == BROADCAST_KERNEL_TYPE::KERNEL_TYPE_UB_BROADCAST;
    }
    bool is_first = true;
    for (size_t i = 0; i < std::min(shapes_.size(), context_->GetComputeNodeInputNum()); ++i) {
        const ge::DataType type = context_->GetInputDesc(i)->GetDataType();
        const int64_t width = ge::GetSizeByDataType(type);
        const int64_t row_bytes = plan_.sizes[plan_.rank - 1] * width;
        const bool has_long_rows = plan_.strides[i][plan_.rank - 1] != 0 && row_bytes >= 4096;
        if (plan_.is_spread[i] && (has_long_rows || (std::exchange(is_first, false) && width <= 2 &&
                                                     type != ge::DT_BOOL && row_bytes % 32 == 0))) {
            return true;
        }
    }
    return false;
}

ge::graphStatus BroadcastPlanner::Plan(const Footprint& in_copy, const Footprint& in_ub, bool is_small)
{
    for (size_t i = 0, count = shapes_.empty() ? context_->GetComputeNodeInputNum() : 0; i < count; ++i) {
        shapes_.push_back(context_->GetInputShape(i)->GetStorageShape());
    }
    const gert::Shape& output = Ops::Base::EnsureNotScalar(context_->GetOutputShape(0)->GetStorageShape());
    OP_CHECK_IF(shapes_.empty() || shapes_.size() > kMaxBroadcastInputs || output.GetShapeSize() == 0,
                OP_LOGE(context_, "BroadcastBaseTiling takes 1 to 12 inputs, and no empty tensor"),
                return ge::GRAPH_FAILED);
    if (!MergeDimensions(output)) {
        return ge::GRAPH_FAILED;
    }
    const bool spreads_in_ub = plan_.rank > 1 && PrefersUb();
    plan_.tile = (spreads_in_ub ? in_ub : in_copy).TileElements();
    OP_CHECK_IF(plan_.tile <= 0, OP_LOGE(context_, "UB holds no tile of this graph"),
                return ge::GRAPH_FAILED);

    int64_t rank_in_tile = 1;
    for (int64_t inner = plan_.sizes[plan_.rank - 1]; rank_in_tile < plan_.rank && inner <= plan_.tile;) {
        inner *= plan_.sizes[plan_.rank - ++rank_in_tile];
    }
    plan_.mode = plan_.rank == 1    ? 201 + is_small
                 : !spreads_in_ub   ? 1 + (rank_in_tile > 5)
                 : rank_in_tile > 4 ? 109
                                    : 100 + rank_in_tile;
    plan_.elements = output.GetShapeSize();
    plan_.input_count = shapes_.size();
    const int64_t tiles = DivideUp(plan_.elements, plan_.tile);
    plan_.tiles_per_block = DivideUp(tiles, CurrentSoc().vector_cores);
    *context_->GetTilingData<BroadcastPlan>() = plan_;
    context_->SetBlockDim(DivideUp(tiles, plan_.tiles_per_block));
    *context_->GetWorkspaceSizes(1) = Ops::Base::GetWorkspaceSize(context_);
    return ge::GRAPH_SUCCESS;
}

}  // namespace opgen_sim::dag
