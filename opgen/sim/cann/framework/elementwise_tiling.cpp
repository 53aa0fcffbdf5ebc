// ATVOSS's tiling of tensors that all have one shape.
#include <algorithm>
#include <cstring>

#include "../../runtime/chip/chip.h"
#include "atvoss/elewise/elewise_tiling.h"
#include "faults.h"
#include "tiling/platform/platform_ascendc.h"

int64_t opgen_sim::dag::Footprint::TileElements() const
{
    uint64_t ub_bytes = 0;
    platform_ascendc::PlatformAscendC(nullptr).GetCoreMemSize(platform_ascendc::CoreMemType::UB, ub_bytes);
    const int64_t repeat = 256 / min_element_bytes;
    return (int64_t(ub_bytes) - extra_ub_bytes) / (buffers * max_element_bytes) / repeat * repeat;
}

namespace Ops::Base {

ge::graphStatus ElewiseBaseTiling::Fill(EleBaseTilingData& data, const opgen_sim::dag::Footprint& footprint,
                                        bool check_shapes)
{
    constexpr int64_t kMinBytesPerCore = 4096;
    const gert::Shape& shape = context_->GetOutputShape(0)->GetStorageShape();
    const int64_t elements = shape.GetShapeSize();
    for (size_t i = 0; check_shapes && i < context_->GetComputeNodeInputNum(); ++i) {
        const gert::Shape& input = context_->GetInputShape(i)->GetStorageShape();
        OP_CHECK_IF(input != shape && input.GetShapeSize() != 1 && elements != 1,
                    OP_LOGE(context_, "input %zu is %s, and the output %s", i, ToString(input).c_str(),
                            ToString(shape).c_str()),
                    return ge::GRAPH_FAILED);
    }
    OP_CHECK_IF(elements == 0, OP_LOGE(context_, "ElewiseBaseTiling takes no empty tensor"),
                return ge::GRAPH_FAILED);
    OP_CHECK_IF(footprint.TileElements() <= 0, OP_LOGE(context_, "UB holds no tile of this graph"),
                return ge::GRAPH_FAILED);
    const int64_t cores =
        std::min<int64_t>(opgen_sim::DivideUp(elements * footprint.min_element_bytes, kMinBytesPerCore),
                          opgen_sim::CurrentSoc().vector_cores);
    data = opgen_sim::dag::SplitElements(elements, cores, footprint.TileElements());
    return ge::GRAPH_SUCCESS;
}

ge::graphStatus ElewiseBaseTiling::Fill(EleBaseTilingData16B& data,
                                        const opgen_sim::dag::Footprint& footprint, bool check_shapes)
{
    EleBaseTilingData split{};
    const ge::graphStatus status = Fill(split, footprint, check_shapes);
    data = {split.dim0, split.coreNum, split.ubFormer};
    blocks_ = split.blockNum;
    return status;
}

int64_t ElewiseBaseTiling::GetBlockDim() const
{
    if (blocks_ == 0) {
        opgen_sim::cann::Break(opgen_sim::rules::kAtvossBlocks,
                               "GetBlockDim() is undefined unless a 16, 24 or 32 B tiling has succeeded");
    }
    return blocks_;
}

void ElewiseBaseTiling::AppendScalar(const void* value, size_t bytes)
{
    if (bytes > scalar_room_) {
        opgen_sim::cann::Break(opgen_sim::rules::kAtvossScalars,
                               next_scalar_ ? "SetScalar overruns the tiling data"
                                            : "SetScalar is lost before DoTiling24B or DoTiling32B");
    }
    std::memcpy(next_scalar_, value, bytes);
    next_scalar_ += bytes;
    scalar_room_ -= bytes;
}

}  // namespace Ops::Base
