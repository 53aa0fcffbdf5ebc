#include "_common/host/strided_operands.h"

#include <algorithm>

namespace opgen::strided {
namespace {

// An int64 result's words are interleaved in pieces of this many lanes.
constexpr int64_t kMostJoinLanes = 2048;

// Chooses the copies that move an operand's part of a tile. Returns the elements that they take up in UB,
// where each run starts a block.
int64_t PlanCopies(Layout& layout, const int64_t* stride, const Problem& problem, const Box& box)
{
    bool inTileOrder = true;
    for (int dim = 0; dim < problem.rank; ++dim) {
        if (box.tile[dim] == 1) {
            continue;
        }
        if (stride[dim] == 0) {
            inTileOrder = false;
            continue;
        }
        int at = layout.dims++;
        for (; at > 0 && stride[layout.order[at - 1]] > stride[dim]; --at) {
            layout.order[at] = layout.order[at - 1];
            inTileOrder = false;
        }
        layout.order[at] = static_cast<uint8_t>(dim);
    }

    int64_t run = 1;
    int64_t lastRun = 1;  // in the tile that ends its dimensions
    for (bool isWhole = true; layout.runDims < layout.dims && isWhole; ++layout.runDims) {
        const int dim = layout.order[layout.runDims];
        if (stride[dim] != run) {
            break;
        }
        lastRun = run * ((problem.shape[dim] - 1) % box.tile[dim] + 1);
        run *= box.tile[dim];
        isWhole = box.tile[dim] == problem.shape[dim];
    }
    int64_t runs = 1;
    for (int at = layout.runDims; at < layout.dims; ++at) {
        runs *= box.tile[layout.order[at]];
    }
    const int64_t size = ElementBytes(layout.operand.stored);
    if (runs > 1) {
        const int64_t step = stride[layout.order[layout.runDims]];
        layout.stridesRuns = step >= run && step * size <= UINT32_MAX;
    }
    const int64_t blockElems = kBlockBytes / size;
    const bool leavesNoGaps = runs == 1 || (run % blockElems == 0 && lastRun % blockElems == 0);
    layout.isGathered = !inTileOrder || !leavesNoGaps;
    return runs * RoundUp(run, blockElems);
}

// After PlanCopies. A row takes an instruction or two, which short rows do not repay.
bool IsColumn(const Layout& input, const Problem& problem, const Box& box)
{
    constexpr int64_t kShortestRow = 128;
    const auto sides =
        std::count_if(box.tile + 1, box.tile + problem.rank, [](int64_t side) { return side > 1; });
    const bool rowsAreBlocks =
        box.tile[0] * kLaneBytes % kBlockBytes == 0 && problem.shape[0] * kLaneBytes % kBlockBytes == 0;
    return input.stride[0] == 0 && box.tile[0] >= kShortestRow && (sides == 0 || rowsAreBlocks) &&
           input.runDims == sides && std::is_sorted(input.order, input.order + input.dims);
}

// Tiles follow each other along the outermost dimension that has several.
bool StaysBetweenTiles(const int64_t* stride, const Problem& problem, const Box& box)
{
    for (int dim = problem.rank - 1; dim >= 0; --dim) {
        if (box.tile[dim] < problem.shape[dim]) {
            return stride[dim] == 0;
        }
    }
    return false;
}

int64_t LanesOf(const Problem& problem, const Box& box)
{
    int64_t elements = 1;
    for (int dim = 0; dim < problem.rank; ++dim) {
        elements *= box.tile[dim];
    }
    return RoundUp(elements, kBankRowLanes);
}

class Placer {
public:
    Placer(const Problem& problem, const Kernel& kernel, const Box& box)
        : problem_(problem),
          kernel_(kernel),
          box_(box),
          lengths_{LanesOf(problem, box)},
          allocator_(lengths_, kernel.temporaries(lengths_), kernel.outputs.begin()->Is(kHigh))
    {
    }

    UbAllocator Place(UbSizes& ub)
    {
        for (const Use& use : kernel_.inputs) {
            PlaceInput(use, Describe(use, /*isOutput=*/false));
        }
        for (const Use& use : kernel_.outputs) {
            PlaceOutput(use, Describe(use, /*isOutput=*/true));
        }
        allocator_.Finish(ub);
        return allocator_;
    }

private:
    Layout& Describe(const Use& use, bool isOutput)
    {
        const TensorView& view = problem_.tensors[use.tensor];
        Layout& layout = *use.layout = Layout{};
        layout.operand.stored = view.dtype;
        layout.operand.number = count_++;
        if (IsMoved(problem_, use, isOutput)) {
            layout.operand.source = Source::kMemory;
            std::copy_n(view.stride, kFirstDims, layout.stride);
        } else if (!isOutput) {
            layout.operand.source = Source::kNumber;
            layout.bits = NumberBits(use.form, view.number.Float(), view.number.Integer());
        }
        return layout;
    }

    void PlaceInput(const Use& use, Layout& layout)
    {
        Operand& operand = layout.operand;
        const int64_t* stride = problem_.tensors[use.tensor].stride;
        operand.isLasting = operand.source == Source::kNumber || StaysBetweenTiles(stride, problem_, box_);
        if (operand.source == Source::kMemory) {
            const int64_t gathered = PlanCopies(layout, stride, problem_, box_);
            const int64_t copied = layout.isGathered ? gathered : lengths_.tileLength;
            const bool needsCast = !NeedsNoCast(use.form, operand.stored);
            operand.isInQueue = !needsCast && !layout.isGathered && !operand.isLasting;
            operand.queued =
                allocator_.TakeQueued(UbAllocator::kInQueue, copied * ElementBytes(operand.stored),
                                      operand.isInQueue && use.Is(kHigh));
            allocator_.NeedHalves(ElementBytes(operand.stored) == 1 ? copied : 0);
            if (layout.isGathered) {
                layout.isColumn = IsColumn(layout, problem_, box_);
                layout.table = allocator_.Take(UbAllocator::kStaging, layout.isColumn
                                                                          ? RoundUp(copied, 8) * kBlockBytes
                                                                          : lengths_.tileLength * kLaneBytes);
            }
            if (layout.isGathered && needsCast) {
                allocator_.NeedStaged(copied, use.form);
            }
        }
        if (!operand.isInQueue) {
            allocator_.TakeLanes(operand, use.form, UbAllocator::Side(use.Is(kHigh)), lengths_.tileLength);
        }
        if (operand.isLasting && use.Is(kOverwritten)) {
            allocator_.TakeSpare(operand, use.form, UbAllocator::Side(use.Is(kHigh)));
        }
    }

    void PlaceOutput(const Use& use, Layout& layout)
    {
        Operand& operand = layout.operand;
        if (operand.source == Source::kMemory) {
            const int64_t size = ElementBytes(operand.stored);
            PlanCopies(layout, problem_.tensors[use.tensor].stride, problem_, box_);
            operand.isInQueue = NeedsNoCast(use.form, operand.stored) && !use.Is(kTemporary);
            operand.queued =
                allocator_.TakeQueued(UbAllocator::kOutQueue, lengths_.tileLength * size, use.Is(kHigh));
            allocator_.NeedHalves(size == 1 ? std::min<int64_t>(lengths_.tileLength, kBytePiece) : 0);
            if (operand.stored == Dtype::kInt64) {
                allocator_.NeedJoin(std::min(lengths_.tileLength, kMostJoinLanes));
            }
        }
        const Use& owner = kernel_.OwnerOf(use);
        if (use.over != nullptr && !use.over->operand.isInQueue && !use.over->operand.isLasting) {
            operand.lanes = use.over->operand.lanes;
        } else if (!operand.isInQueue && !use.Is(kTemporary)) {
            allocator_.TakeLanes(operand, use.form, UbAllocator::Side(owner.Is(kHigh)), lengths_.tileLength);
        }
    }

    const Problem& problem_;
    const Kernel& kernel_;
    const Box& box_;
    const Lengths lengths_;
    UbAllocator allocator_;
    uint8_t count_ = 0;
};

}  // namespace

UbAllocator PlaceOperands(UbSizes& ub, const Problem& problem, const Kernel& kernel, const Box& box)
{
    return Placer(problem, kernel, box).Place(ub);
}

}  // namespace opgen::strided
