#include "_common/host/ub_map.h"

#include <algorithm>
#include <optional>

#include "_common/tiling/banks.h"

namespace opgen {
namespace {

bool Moves(const Operand& operand)
{
    return operand.access == Access::kDense || operand.access == Access::kGather;
}

// Chooses the copies that move an operand's part of a tile. Returns the elements that they take up in UB,
// where each run starts a block.
int64_t PlanCopies(Operand& operand, const Split& split)
{
    bool inTileOrder = true;
    operand.dims = 0;
    for (int dim = 0; dim < split.rank; ++dim) {
        if (split.tile[dim] == 1) {
            continue;
        }
        if (operand.stride[dim] == 0) {
            inTileOrder = false;
            continue;
        }
        int at = operand.dims++;
        for (; at > 0 && operand.stride[operand.order[at - 1]] > operand.stride[dim]; --at) {
            operand.order[at] = operand.order[at - 1];
            inTileOrder = false;
        }
        operand.order[at] = static_cast<uint8_t>(dim);
    }

    int64_t run = 1;
    int64_t lastRun = 1;  // in the tile that ends its dimensions
    bool isWhole = true;
    for (operand.runDims = 0; operand.runDims < operand.dims && isWhole; ++operand.runDims) {
        const int dim = operand.order[operand.runDims];
        if (operand.stride[dim] != run) {
            break;
        }
        lastRun = run * ((split.shape[dim] - 1) % split.tile[dim] + 1);
        run *= split.tile[dim];
        isWhole = split.tile[dim] == split.shape[dim];
    }
    int64_t runs = 1;
    for (int at = operand.runDims; at < operand.dims; ++at) {
        runs *= split.tile[operand.order[at]];
    }
    if (runs > 1) {
        const int64_t step = operand.stride[operand.order[operand.runDims]];
        operand.stridesRuns = step >= run && step * operand.elementBytes <= UINT32_MAX;
    }
    const int64_t blockElems = kBlockBytes / operand.elementBytes;
    const bool leavesNoGaps = runs == 1 || (run % blockElems == 0 && lastRun % blockElems == 0);
    operand.access = inTileOrder && leavesNoGaps ? Access::kDense : Access::kGather;
    return runs * RoundUp(run, blockElems);
}

// After PlanCopies. A row takes an instruction or two, which short rows do not repay.
bool IsColumn(const Operand& input, const Split& split)
{
    constexpr int32_t kShortestRow = 128;
    const int64_t rowBytes = split.tile[0] * kLaneBytes;
    const auto sides =
        std::count_if(split.tile + 1, split.tile + split.rank, [](int32_t side) { return side > 1; });
    const bool rowsAreBlocks = rowBytes % kBlockBytes == 0 && split.shape[0] * kLaneBytes % kBlockBytes == 0;
    return input.stride[0] == 0 && split.tile[0] >= kShortestRow && (sides == 0 || rowsAreBlocks) &&
           input.runDims == sides && std::is_sorted(input.order, input.order + input.dims);
}

// Tiles follow each other along the outermost dimension that has several.
bool StaysBetweenTiles(const Operand& operand, const Split& split)
{
    for (int dim = split.rank - 1; dim >= 0; --dim) {
        if (split.tile[dim] < split.shape[dim]) {
            return operand.stride[dim] == 0;
        }
    }
    return false;
}

class Mapper {
public:
    Mapper(const LayoutView& layout, const RoutineNeeds& needs, const Work& work, Spacing spacing)
        : layout_(layout),
          needs_(needs),
          unused_(work.unused),
          takesHalves_(work.takesHalves),
          byBanks_(spacing == Spacing::kByBanks)
    {
        int64_t elements = 1;
        for (int dim = 0; dim < layout.split.rank; ++dim) {
            elements *= layout.split.tile[dim];
        }
        lanes_ = RoundUp(elements, kCompareLanes);
    }

    UbUse Map()
    {
        Dtype* packed = layout_.ub.packed;
        packed[0] = takesHalves_ ? PackedDtype(Packing::kFirst) : Dtype::kFloat32;
        packed[1] = PackedDtype(Packing::kOthers) == packed[0] ? packed[0] : Dtype::kFloat32;
        for (int input = 0; input < layout_.inputCount; ++input) {
            MapInput(layout_.inputs[input], needs_.inputs.begin()[input].packing);
        }
        firstRegister_ = places_;
        for (int output = 0; output < layout_.outputCount; ++output) {
            MapOutput(layout_.outputs[output], needs_.outputs.begin()[output]);
        }
        for (int sharedPlane : needs_.registers) {
            MapRegister(sharedPlane);
        }
        for (int mask = 0; mask < needs_.masks; ++mask) {
            layout_.places[places_++] = {Take(work_, lanes_ / 8), Region::kWork};
        }
        UbMap& ub = layout_.ub;
        ub.plane = static_cast<uint32_t>(lanes_ * kLaneBytes);
        ub.stagedPlane = static_cast<uint32_t>(RoundUp(stagedElems_ * kLaneBytes, kBlockBytes));
        ub.staging = Take(work_, stagedPlanes_ * ub.stagedPlane);
        // The stage is idle while 8-bit types pass, unless they are on their way to it.
        const bool halvesFitStage = !stagesBytes_ && stagedPlanes_ * ub.stagedPlane >= halfElems_ * 2;
        ub.halves = halvesFitStage ? ub.staging : Take(work_, halfElems_ * 2);
        ub.joinsInt64 = joinsInt64_;
        ub.joinTable = Take(work_, joinsInt64_ ? 2 * ub.plane : 0);
        ub.inQueue = Whole(inQueue_);
        ub.outQueue = Whole(outQueue_);
        ub.work = Whole(work_);
        ub.near = Whole(near_);
        ub.far = static_cast<uint32_t>(far_);
        ub.outIsFar = outIsFar_;
        const int64_t out = int64_t{ub.outQueue} * ub.buffers;
        return {ub.near + int64_t{ub.inQueue} * ub.buffers + (outIsFar_ ? 0 : out), ub.work,
                far_ + (outIsFar_ ? out : 0)};
    }

private:
    static uint32_t Take(int64_t& used, int64_t bytes)
    {
        const int64_t offset = used;
        used += RoundUp(bytes, kBlockBytes);
        return static_cast<uint32_t>(offset);
    }

    // So that what follows starts on the first side.
    uint32_t Whole(int64_t bytes) const
    {
        return static_cast<uint32_t>(byBanks_ ? OnSide(bytes, false) : bytes);
    }

    bool IsFar(int place) const { return byBanks_ && Includes(needs_.far, place); }

    uint32_t TakeOnSide(int64_t& used, int64_t bytes, bool far) const
    {
        used = byBanks_ ? OnSide(used, far) : used;
        return Take(used, bytes);
    }

    Place NewPlane(int place)
    {
        const int64_t bytes = lanes_ * kLaneBytes;
        if (!byBanks_ || Includes(needs_.idle, place)) {
            return {Take(work_, bytes), Region::kWork};
        }
        return IsFar(place) ? Place{TakeOnSide(far_, bytes, true), Region::kFar}
                            : Place{TakeOnSide(near_, bytes, false), Region::kNear};
    }

    void Stage(int64_t elements, int planes)
    {
        stagedElems_ = std::max(stagedElems_, elements);
        stagedPlanes_ = std::max<int64_t>(stagedPlanes_, planes);
    }

    // The 16-bit dtype in which all of a group arrive in the tile's order, or else float32.
    Dtype PackedDtype(Packing group)
    {
        if (needs_.halves.size() == 0) {
            return Dtype::kFloat32;
        }
        std::optional<Dtype> common;
        const auto join = [&](Operand& operand, Packing packing) {
            if (packing != group || operand.access == Access::kSkip) {
                return;
            }
            if (Moves(operand)) {
                PlanCopies(operand, layout_.split);
            }
            const bool streams =
                operand.access == Access::kDense && !StaysBetweenTiles(operand, layout_.split);
            common = streams && common.value_or(operand.stored) == operand.stored ? operand.stored
                                                                                  : Dtype::kFloat32;
        };
        for (int at = 0; at < layout_.inputCount; ++at) {
            join(layout_.inputs[at], needs_.inputs.begin()[at].packing);
        }
        for (int at = 0; at < layout_.outputCount; ++at) {
            join(layout_.outputs[at], needs_.outputs.begin()[at].packing);
        }
        return std::count(needs_.halves.begin(), needs_.halves.end(), common) > 0 ? *common : Dtype::kFloat32;
    }

    bool IsPacked(Packing packing) const
    {
        return packing == Packing::kTruth ||
               (packing != Packing::kNever &&
                layout_.ub.packed[packing == Packing::kOthers] != Dtype::kFloat32);
    }

    void MapInput(Operand& input, Packing packing)
    {
        input.inQueue = false;
        input.resident = true;
        if (Moves(input)) {
            const int64_t copied = PlanCopies(input, layout_.split);
            const bool gathers = input.access == Access::kGather;
            input.resident = StaysBetweenTiles(input, layout_.split);
            input.inQueue =
                (NeedsNoCast(input.form, input.stored) || IsPacked(packing)) && !gathers && !input.resident;
            input.queueOffset = TakeOnSide(inQueue_, (gathers ? copied : lanes_) * input.elementBytes,
                                           input.inQueue && IsFar(places_));
            if (gathers) {
                input.isColumn = IsColumn(input, layout_.split);
                input.tableOffset =
                    Take(work_, input.isColumn ? RoundUp(copied, 8) * kBlockBytes : lanes_ * kLaneBytes);
            }
            if (gathers && !NeedsNoCast(input.form, input.stored)) {
                Stage(copied, Planes(input.form));
            }
            if (input.elementBytes == 1) {
                halfElems_ = std::max(halfElems_, gathers ? copied : lanes_);
                stagesBytes_ = stagesBytes_ || gathers;
            }
        }
        for (int plane = 0; plane < Planes(input.form); ++plane) {
            const int place = input.place[plane] = static_cast<uint16_t>(places_++);
            layout_.places[place] =
                input.inQueue ? Place{input.queueOffset, Region::kInQueue} : NewPlane(place);
        }
    }

    void MapOutput(Operand& output, const RoutineNeeds::Output& needs)
    {
        for (int plane = 0; plane < Planes(output.form); ++plane) {
            output.place[plane] = static_cast<uint16_t>(firstRegister_ + needs.registers[plane]);
        }
        output.inQueue =
            Moves(output) && (NeedsNoCast(output.form, output.stored) || IsPacked(needs.packing));
        if (!Moves(output)) {
            return;
        }
        PlanCopies(output, layout_.split);
        const bool isFar = output.inQueue && IsFar(output.place[0]);
        outIsFar_ = outQueue_ == 0 ? isFar : outIsFar_;
        output.queueOffset = TakeOnSide(outQueue_, lanes_ * output.elementBytes, isFar);
        if (output.stored == Dtype::kInt64) {
            joinsInt64_ = true;
            Stage(lanes_, 2);
        } else if (output.elementBytes == 1 && !output.inQueue) {
            halfElems_ = std::max(halfElems_, lanes_);
        }
    }

    void MapRegister(int sharedPlane)
    {
        const int place = places_++;
        for (int at = 0; at < layout_.outputCount; ++at) {
            if (const Operand& output = layout_.outputs[at]; output.inQueue && output.place[0] == place) {
                layout_.places[place] = {output.queueOffset, Region::kOutQueue};
                return;
            }
        }
        if (Includes(unused_, place)) {
            layout_.places[place] = {0, Region::kOutQueue};  // it is named, and never touched
            return;
        }
        for (int at = 0; at < layout_.inputCount; ++at) {
            const Operand& input = layout_.inputs[at];
            if (!input.resident && input.place[0] <= sharedPlane &&
                sharedPlane < input.place[0] + Planes(input.form)) {
                layout_.places[place] = layout_.places[sharedPlane];
                return;
            }
        }
        layout_.places[place] = NewPlane(place);
    }

    const LayoutView& layout_;
    const RoutineNeeds& needs_;
    const Places unused_;
    const bool takesHalves_;
    const bool byBanks_;
    int64_t lanes_ = 0;
    int places_ = 0;
    int firstRegister_ = 0;
    int64_t inQueue_ = 0;
    int64_t outQueue_ = 0;
    int64_t work_ = 0;
    int64_t near_ = 0;
    int64_t far_ = 0;
    int64_t stagedElems_ = 0;
    int64_t stagedPlanes_ = 0;
    int64_t halfElems_ = 0;
    bool stagesBytes_ = false;
    bool joinsInt64_ = false;
    bool outIsFar_ = false;
};

}  // namespace

UbUse MapUb(const LayoutView& layout, const RoutineNeeds& needs, const Work& work, Spacing spacing)
{
    return Mapper(layout, needs, work, spacing).Map();
}

}  // namespace opgen
