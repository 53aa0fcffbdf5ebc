#include "_common/tiling/tiler.h"

#include <algorithm>
#include <stdexcept>

#include "_common/host/ub_map.h"
#include "_common/tiling/banks.h"
#include "_common/tiling/lane.h"

namespace opgen {
namespace {

// CANN 8.5's Gather counts its repeats in 8 bits.
constexpr int64_t kMaxGatherLanes = 255 * kCompareLanes;
constexpr int kGatherCycles = 13;  // for 64 lanes
// How much of a transposed input's own rows a tile takes.
constexpr int64_t kTransposedRun = 64;

class Tiler {
public:
    Tiler(const LayoutView& layout, const Problem& problem, const RoutineNeeds& needs,
          const TilingOptions& options, const Work& work)
        : layout_(layout), split_(layout.split), needs_(needs), options_(options), work_(work)
    {
        split_.rank = problem.rank;
        for (int dim = 0; dim < problem.rank; ++dim) {
            elements_ *= split_.shape[dim] = problem.shape[dim];
        }
        layout.ub.buffers = static_cast<uint8_t>(options.buffers);
        for (const RoutineNeeds::Input& input : needs.inputs) {
            Note(layout.inputs[layout.inputCount++] =
                     DescribeOperand(problem, input.tensor, input.form, Access::kFill),
                 demand_.bytesIn, demand_.loads);
        }
        for (const RoutineNeeds::Output& output : needs.outputs) {
            Note(layout.outputs[layout.outputCount++] =
                     DescribeOperand(problem, output.tensor, output.form, Access::kSkip),
                 demand_.bytesOut, demand_.stores);
        }
        demand_.instructions = work.instructions + conversions_;
        demand_.cycles = static_cast<float>(elements_) / kCompareLanes *
                         (work.cycles + conversions_ + gathers_ * kGatherCycles);
        const Division division = DivideElements(elements_, demand_, problem.cores, options);
        cores_ = division.cores;
        tilesPerCore_ = division.tilesPerCore;
    }

    uint32_t Run()
    {
        const int64_t units = split_.rank == 1 ? TileLine() : TileBox();
        KeepSidesApart();
        BypassL2();
        cores_ = std::min(cores_, units);
        split_.unitsPerCore = units / cores_;
        split_.coresWithOneMore = static_cast<int32_t>(units % cores_);
        return static_cast<uint32_t>(cores_);
    }

private:
    void Note(const Operand& operand, float& bytesMoved, int& copies)
    {
        if (operand.access != Access::kDense) {
            return;
        }
        lineElems_ =
            std::max<int64_t>(lineElems_, static_cast<uint32_t>(kGmLineBytes) / operand.elementBytes);
        conversions_ += operand.elementBytes != kLaneBytes;
        gathers_ += operand.stride[0] > 1;
        int64_t bytes = operand.elementBytes;
        for (int dim = 0; dim < split_.rank; ++dim) {
            bytes *= operand.stride[dim] == 0 ? 1 : split_.shape[dim];
        }
        bytesMoved += static_cast<float>(bytes);
        ++copies;
    }

    int64_t TileLine()
    {
        const int64_t units = CeilDiv(elements_, lineElems_);
        split_.unitElems = static_cast<int32_t>(lineElems_);
        if (options_.tileElems != kNoLimit) {
            Fit(options_.tileElems);
            return units;
        }
        Fit(CeilDiv(units, cores_ * tilesPerCore_) * lineElems_);
        return units;
    }

    int64_t TileBox()
    {
        const int64_t perTile = CeilDiv(elements_, cores_ * tilesPerCore_);
        transposedDim_ = TransposedDim();
        Fit(perTile);
        // Rows that end within a block cannot be stored side by side, so such a tile takes fewer dimensions.
        while (!StoresDensely()) {
            if (transposedDim_ == 0) {
                --tileDims_;
            }
            transposedDim_ = 0;
            Fit(perTile);
        }
        Balance();
        return Tiles();
    }

    // The dimension along which a transposed input is contiguous, or 0.
    int TransposedDim() const
    {
        for (int at = 0; at < layout_.inputCount; ++at) {
            const Operand& input = layout_.inputs[at];
            const int64_t* unit = std::find(input.stride, input.stride + split_.rank, 1);
            if (input.access != Access::kFill && input.stride[0] > 1 && unit != input.stride + split_.rank) {
                return static_cast<int>(unit - input.stride);
            }
        }
        return 0;
    }

    // Maps the tile, and returns the factor by which it could grow. The size that a spec asks for comes
    // before the banks.
    float Map()
    {
        const int64_t budget = options_.ubBudget;
        use_ = MapUb(layout_, needs_, work_, Spacing::kByBanks);
        if (options_.tileElems != kNoLimit && use_.Total() > budget) {
            use_ = MapUb(layout_, needs_, work_, Spacing::kTight);
        }
        const float room = static_cast<float>(budget) / use_.Total();
        const bool keepsApart =
            options_.tileElems == kNoLimit && use_.far > 0 && MindsBanks(options_.costs, demand_, cores_);
        return keepsApart ? std::min(room, RoomInOwnStoreys()) : room;
    }

    // The sides meet at the first border or at the second. The two queues turn in step, so if they lie side
    // by side in the middle, it may be the first for one tile and the second for the next.
    float RoomInOwnStoreys() const
    {
        const UbMap& ub = layout_.ub;
        const bool alternate = ub.outIsFar && ub.buffers == 2;
        const auto room = [&](int64_t near, int64_t far, int storeys) {
            return RoomApart(near, far, storeys * kStoreyBytes, options_.ubBudget);
        };
        return std::max({room(use_.near, use_.far, 1), room(use_.near, use_.far, 2),
                         alternate ? std::min(room(use_.near - ub.inQueue, use_.far, 1),
                                              room(use_.near, use_.far - ub.outQueue, 2))
                                   : 0.0f});
    }

    // The largest tile of at most this many elements that UB holds.
    void Fit(int64_t limit)
    {
        limit = std::min({limit, options_.tileElems, options_.ubBudget});
        for (;;) {
            const int64_t taken = Shape(limit);
            const float room = Map();
            const int64_t gatherLimit = Gathers() ? kMaxGatherLanes / (layout_.ub.joinsInt64 ? 2 : 1) : taken;
            if (taken <= gatherLimit && (room >= 1 || (taken == 1 && use_.Total() <= options_.ubBudget))) {
                return;
            }
            if (taken == 1) {
                throw std::runtime_error("the operands of this call do not fit in UB");
            }
            limit =
                std::clamp<int64_t>(std::min(static_cast<int64_t>(taken * room), gatherLimit), 1, taken - 1);
        }
    }

    // Lengthens the idle part of UB until the far side lies at its end.
    void KeepSidesApart()
    {
        if (use_.far > 0) {
            layout_.ub.work +=
                static_cast<uint32_t>(options_.ubBudget - use_.Total()) / kBankRowBytes * kBankRowBytes;
        }
    }

    // Other tiles read a broadcast input again.
    void BypassL2()
    {
        for (int at = 0; OutgrowsL2(options_.costs, demand_) && at < layout_.inputCount; ++at) {
            Operand& input = layout_.inputs[at];
            input.bypassesL2 = std::count(input.stride, input.stride + split_.rank, 0) == 0;
        }
    }

    // Takes whole dimensions from the innermost out, then part of the next. Returns the elements taken.
    int64_t Shape(int64_t limit)
    {
        const int64_t reserved =
            transposedDim_ == 0 ? 1
                                : std::clamp<int64_t>(limit / kBlockBytes, 1,
                                                      std::min(kTransposedRun, split_.shape[transposedDim_]));
        int64_t taken = 1;
        for (int dim = 0; dim < split_.rank; ++dim) {
            const int64_t room = dim < tileDims_ ? limit / taken / (dim < transposedDim_ ? reserved : 1) : 1;
            int64_t extent = std::clamp<int64_t>(room, 1, split_.shape[dim]);
            if (dim == 0 && extent < split_.shape[0] && extent != options_.tileElems) {
                extent -= extent % InnerStep(extent);
            }
            taken *= split_.tile[dim] = static_cast<int32_t>(extent);
        }
        return taken;
    }

    int64_t InnerStep(int64_t extent) const
    {
        return extent >= lineElems_ ? lineElems_ : extent >= kBlockBytes ? kBlockBytes : 1;
    }

    // Shortens the outermost side of the tile until the cores have equal numbers of tiles, or nearly.
    void Balance()
    {
        int dim = split_.rank - 1;
        while (dim > 0 && split_.tile[dim] == 1) {
            --dim;
        }
        if (options_.tileElems != kNoLimit) {
            return;
        }
        const int32_t before = split_.tile[dim];
        const int64_t others = Tiles() / CeilDiv(split_.shape[dim], before);
        const int64_t extent = CeilDiv(split_.shape[dim], RoundUp(Tiles(), cores_) / others);
        split_.tile[dim] = static_cast<int32_t>(
            std::min<int64_t>(before, dim == 0 ? RoundUp(extent, InnerStep(extent)) : extent));
        if (split_.tile[dim] != before && (Map() < 1 || !StoresDensely())) {
            split_.tile[dim] = before;
            Map();
        }
    }

    int64_t Tiles() const
    {
        int64_t tiles = 1;
        for (int dim = 0; dim < split_.rank; ++dim) {
            tiles *= CeilDiv(split_.shape[dim], split_.tile[dim]);
        }
        return tiles;
    }

    static bool IsGathered(const Operand& operand) { return operand.access == Access::kGather; }
    bool StoresDensely() const
    {
        return std::none_of(layout_.outputs, layout_.outputs + layout_.outputCount, IsGathered);
    }
    bool Gathers() const
    {
        return layout_.ub.joinsInt64 ||
               std::any_of(layout_.inputs, layout_.inputs + layout_.inputCount, IsGathered);
    }

    const LayoutView& layout_;
    Split& split_;
    const RoutineNeeds& needs_;
    const TilingOptions& options_;
    const Work& work_;
    Demand demand_{};
    UbUse use_{};
    int conversions_ = 0;
    int gathers_ = 0;
    int64_t elements_ = 1;
    int64_t lineElems_ = kCompareLanes;
    int64_t cores_ = 1;
    int64_t tilesPerCore_ = 1;  // at least
    int transposedDim_ = 0;
    int tileDims_ = kMaxRank;
};

}  // namespace

Operand DescribeOperand(const Problem& problem, int tensor, Form form, Access unused)
{
    const TensorView& view = problem.tensors[tensor];
    Operand operand{};
    std::copy_n(view.stride, kMaxRank, operand.stride);
    operand.tensor = static_cast<uint8_t>(tensor);
    operand.stored = view.dtype;
    operand.elementBytes = static_cast<uint8_t>(ElementBytes(view.dtype));
    operand.form = form;
    // A routine for mixed dtypes names a tensor in both forms, and uses the one that its dtype calls for.
    const bool isOtherForm =
        IsFloating(view.dtype) ? form != Form::kFloat : form == Form::kFloat && unused == Access::kSkip;
    operand.access = view.address == nullptr || isOtherForm ? unused : Access::kDense;
    operand.fill[0] = form == Form::kFloat ? lane::Bitcast<int32_t>(view.number.Float()) : view.number.Low();
    operand.fill[1] = view.number.High();
    return operand;
}

uint32_t TileInto(const LayoutView& layout, const Problem& problem, const RoutineNeeds& needs,
                  const TilingOptions& options, const Work& work)
{
    return Tiler(layout, problem, needs, options, work).Run();
}

}  // namespace opgen
