#pragma once

#include "atvoss/elewise/elewise_base_struct.h"
#include "op_common/log/log.h"
#include "opgen_sim/cann/dag/footprint.h"
#include "register/tilingdata_base.h"

namespace Ops::Base {

using namespace optiling;

// For an operator's own TilingParse function to fill.
struct ElewiseCompileInfo {
    uint64_t coreNum = 0;
    uint64_t ubSize = 0;
};

// Fails on an empty tensor. With `check_shapes`, each input must have the output's shape or one element.
class ElewiseBaseTiling {
public:
    explicit ElewiseBaseTiling(gert::TilingContext* context) : context_(context) {}

    template <typename Dag, bool check_shapes = true, typename Data>
    ge::graphStatus DoTiling(Data& data, int64_t extra_bytes = 0, int64_t extra_buffers = 0)
    {
        return Fill(data, FootprintOf<Dag>(extra_bytes, extra_buffers), check_shapes);
    }

    // These two put their struct in the context.
    template <typename Dag, bool check_shapes = true>
    ge::graphStatus DoTiling24B(int64_t extra_bytes = 0, int64_t extra_buffers = 0)
    {
        return FillWithScalars<EleBaseTilingData24B>(FootprintOf<Dag>(extra_bytes, extra_buffers),
                                                     check_shapes);
    }
    template <typename Dag, bool check_shapes = true>
    ge::graphStatus DoTiling32B(int64_t extra_bytes = 0, int64_t extra_buffers = 0)
    {
        return FillWithScalars<EleBaseTilingData32B>(FootprintOf<Dag>(extra_bytes, extra_buffers),
                                                     check_shapes);
    }

    // The next Var, after DoTiling24B or DoTiling32B.
    template <typename T>
    void SetScalar(T value)
    {
        AppendScalar(&value, sizeof(T));
    }

    // CANN's knows this only after one of the short forms. EleBaseTilingData has it as blockNum.
    int64_t GetBlockDim() const;

private:
    template <typename Dag>
    static opgen_sim::dag::Footprint FootprintOf(int64_t extra_bytes, int64_t extra_buffers)
    {
        return {Dag::BufferNum + extra_buffers, Dag::MinDtypeBytes, Dag::MaxDtypeBytes, extra_bytes};
    }

    template <typename Data>
    ge::graphStatus FillWithScalars(const opgen_sim::dag::Footprint& footprint, bool check_shapes)
    {
        EleBaseTilingData16B head{};
        const ge::graphStatus status = Fill(head, footprint, check_shapes);
        Data* data = context_->GetTilingData<Data>();
        data->dim0 = head.dim0;
        data->coreNum = head.coreNum;
        data->ubFormer = head.ubFormer;
        next_scalar_ = data->scalarData;
        scalar_room_ = sizeof(data->scalarData);
        return status;
    }

    ge::graphStatus Fill(EleBaseTilingData& data, const opgen_sim::dag::Footprint& footprint,
                         bool check_shapes);
    ge::graphStatus Fill(EleBaseTilingData16B& data, const opgen_sim::dag::Footprint& footprint,
                         bool check_shapes);
    void AppendScalar(const void* value, size_t bytes);

    gert::TilingContext* context_;
    int64_t blocks_ = 0;
    char* next_scalar_ = nullptr;
    size_t scalar_room_ = 0;
};

}  // namespace Ops::Base
