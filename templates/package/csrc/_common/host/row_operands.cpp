#include "_common/host/row_operands.h"

#include <stdexcept>
#include <utility>

#include "_common/host/row_shapes.h"

namespace opgen::rows {
namespace {

// Two buffers are interleaved in pieces of this many lanes.
constexpr int64_t kJoinLanes = 512;
// Other cores' states come in copies of about this size.
constexpr int64_t kBatchBytes = 16 << 10;
// A core's share of a scan waits for its carry, so narrow states get room to merge several abreast.
constexpr int64_t kAbreastLanes = 512;

// Whether two inputs are the same elements, or the two elements of the same pairs.
bool CanShareCopy(const Problem& problem, int first, int second, int apart)
{
    const Tensor& a = problem.tensors[first];
    const Tensor& b = problem.tensors[second];
    const auto sameIndices = [&] {
        const int64_t* strides = problem.tensors[a.indices].stride;
        return a.tableStride == b.tableStride && a.tableRows == b.tableRows && a.indexing == b.indexing &&
               problem.tensors[a.indices].stored == problem.tensors[b.indices].stored &&
               problem.addresses[a.indices] == problem.addresses[b.indices] &&
               std::equal(strides, strides + kMaxRank, problem.tensors[b.indices].stride);
    };
    return problem.addresses[second] == problem.addresses[first] + apart * a.elementBytes &&
           a.stored == b.stored && a.isReduced == b.isReduced && a.followsSort == b.followsSort &&
           a.colStride == b.colStride && (apart == 0 || a.colStride == 2) &&
           std::equal(a.stride, a.stride + kMaxRank, b.stride) &&
           (a.indices == kNoTensor ? b.indices == kNoTensor : b.indices != kNoTensor && sameIndices());
}

Lengths LengthsOf(const Problem& problem, const Kernel& kernel, const Split& split)
{
    const Space& space = problem.space;
    const int64_t pitch = Pitch(split.tileCols, split);
    Lengths lengths{RoundUp(split.tileRows * pitch, kBankRowLanes),
                    RoundUp(space.reducesDown ? pitch : TileLines(space, split), kRepeatLanes)};
    if (space.scans && space.reducesDown && split.parts > 1) {
        lengths.reducedLength = std::max(lengths.reducedLength, kAbreastLanes);
    }
    lengths.squaresLength = lengths.tileLength;
    lengths.treeLength = space.reducesDown && (space.scans || !kernel.hasLineLoops) ? lengths.tileLength : 0;
    if (!space.reducesDown && split.tileRows == 1 && split.tileCols > int32_t{kHalvedRow}) {
        const int64_t lastPiece = split.tileCols < space.cols ? kHalvedRow : 0;  // may be too short to halve
        lengths.squaresLength = RoundUp(std::max(pitch / 2, lastPiece), kBankRowLanes);
    }
    if (problem.Sorts()) {
        const SortSizes sizes = SortSizesFor(problem, split);
        lengths.sortedLength = sizes.sortedLength;
        lengths.batchLength = sizes.batchLength;
    }
    return lengths;
}

class Placer {
public:
    Placer(const Problem& problem, const Kernel& kernel, const Split& split)
        : problem_(problem),
          space_(problem.space),
          kernel_(kernel),
          split_(split),
          pitch_(Pitch(split.tileCols, split)),
          lengths_(LengthsOf(problem, kernel, split)),
          allocator_(lengths_, kernel.temporaries(lengths_), kernel.outputs.begin()->Is(kHigh))
    {
    }

    UbUse Place(UbSizes& ub, int stateWords)
    {
        for (const RowUse& use : kernel_.inputs) {
            DescribeInput(use, Describe(use, /*isOutput=*/false));
        }
        PlaceScratch(ub.staging);
        for (const RowUse& use : kernel_.inputs) {
            PlanCopies(use);
        }
        for (const RowUse& use : kernel_.inputs) {
            PlaceInput(use);
        }
        for (const RowUse& use : kernel_.outputs) {
            Describe(use, /*isOutput=*/true);
        }
        for (const RowUse& use : kernel_.outputs) {
            PlaceOutput(use);
        }
        if (split_.parts > 1) {  // no input is kept then, so the states come through that queue
            const int64_t state = stateWords * RoundUp(TileLines(space_, split_), kBlockLanes) * kLaneBytes;
            const int64_t abreast = stateWords * lengths_.reducedLength * kLaneBytes;
            allocator_.Take(UbAllocator::kKeptQueue,
                            std::max(std::min(kBatchBytes, split_.parts * state), abreast));
            allocator_.Take(UbAllocator::kOutQueue,
                            std::max<int64_t>(state - allocator_.Bytes(UbAllocator::kOutQueue), 0));
        }
        allocator_.Finish(ub);
        ub.keepsInputs = keepsInputs_;
        ub.writesQueue = writesQueue_;
        ub.release = split_.holdsRows ? Release::kAfterRow : release_;

        const int64_t fixed = fixedBytes_ + allocator_.JoinBytes();
        const int64_t work = allocator_.Bytes(UbAllocator::kLow) + allocator_.Bytes(UbAllocator::kHighSide) +
                             allocator_.Bytes(UbAllocator::kStaging);
        const float oneStep = 1.0f / static_cast<float>(kernel_.work.cycles + 2);
        const float holdsInputs = release_ == Release::kAfterCasts ? oneStep
                                  : release_ == Release::kAfterUse ? kernel_.holdsInputs
                                                                   : 1;
        return {allocator_.Bytes(UbAllocator::kInQueue),
                allocator_.Bytes(UbAllocator::kOutQueue),
                work - fixed,
                allocator_.Bytes(UbAllocator::kKeptQueue) + fixed,
                {holdsInputs, writesQueue_ ? 1 : oneStep}};
    }

private:
    const Tensor& TensorOf(const RowUse& use) const { return problem_.tensors[use.tensor]; }

    // For rows with values of their own, and for lines of several rows.
    void PlaceScratch(StagingOffsets& staging)
    {
        const bool reducesAcross = kernel_.hasReducedValues && !space_.reducesDown;
        ScratchBlocks scratch = ScratchFor(split_.tileRows, reducesAcross || repeatsColumns_ ? pitch_ : 0);
        if (reducesAcross && space_.lineRows > 1) {
            const ScratchBlocks joined = ScratchFor(
                TileLines(space_, split_), std::min<int64_t>(split_.tileRows, space_.lineRows) * pitch_);
            scratch = {std::max(scratch.slabs, joined.slabs), std::max(scratch.blocks, joined.blocks)};
        }
        staging.slabs = allocator_.Take(UbAllocator::kStaging, scratch.slabs * kBlockBytes);
        staging.blocks = allocator_.Take(UbAllocator::kStaging, scratch.blocks * kBlockBytes);
    }

    Layout& Describe(const RowUse& use, bool isOutput)
    {
        const Tensor& tensor = TensorOf(use);
        const bool isIdle =
            tensor.source == Source::kMemory && IsOtherForm(use.form, tensor.stored, isOutput);
        Layout& layout = *use.layout = Layout{};
        layout.operand.source = !isIdle ? tensor.source : isOutput ? Source::kNone : Source::kNumber;
        layout.operand.stored = tensor.stored;
        layout.operand.number = count_++;
        layout.stride = tensor.stride[0];
        layout.nextStride = static_cast<uint32_t>(tensor.stride[1]);
        layout.elementBytes = static_cast<uint8_t>(tensor.elementBytes);
        layout.isOneRun = tensor.run >= space_.rows;
        layout.colStride = tensor.source == Source::kMemory ? tensor.colStride & 3 : 0;
        layout.isReduced = tensor.isReduced;
        unsigned dims = 0;
        for (int64_t run = 1; run < tensor.run; ++dims) {
            run *= space_.shape[dims];
        }
        layout.runDims = dims & 7;
        return layout;
    }

    // Whether its copies put it in the order of the tile.
    bool ArrivesDense(const Tensor& tensor) const
    {
        const bool repeatsRows = tensor.stride[0] == 0 && tensor.run > 1 && split_.tileRows > 1;
        return tensor.isReduced || (tensor.colStride == 1 && !repeatsRows);
    }

    // The elements that its part of a tile takes up, where each run of rows starts a block.
    int64_t QueuedElements(const Tensor& tensor, int64_t pitch) const
    {
        if (tensor.isReduced) {
            return lengths_.reducedLength;
        }
        const int64_t rows = split_.tileRows;
        const bool straddles = tensor.run < space_.rows && rows % tensor.run != 0;
        const int64_t runs = std::min(rows, DivideUp(rows, tensor.run) + straddles);
        const int64_t distinct = tensor.stride[0] == 0 ? runs : rows;
        if (tensor.colStride == 0) {
            return distinct + runs * std::max<int64_t>(kBlockLanes, kBlockBytes / tensor.elementBytes);
        }
        return RoundUp(distinct * pitch, kRepeatLanes) * tensor.colStride;
    }

    // Whether it is the same for several units in a row.
    bool Stays(const Tensor& tensor) const
    {
        const auto stays = [&](const Tensor& moving) {
            const auto isZero = [](int64_t stride) { return stride == 0; };
            return space_.outer > 1
                       ? std::all_of(moving.stride + space_.rowDims, moving.stride + space_.dims, isZero)
                       : split_.tileRows < space_.rows && split_.tileRows % RowPeriod(space_, moving) == 0;
        };
        const bool followsRows = space_.lineRows == 1 || !(tensor.isReduced || CutsLines(space_, split_));
        return (!split_.inPasses || split_.holdsRows) && followsRows && stays(tensor) &&
               (tensor.indices == kNoTensor || stays(problem_.tensors[tensor.indices]));
    }

    void DescribeInput(const RowUse& use, Layout& layout)
    {
        const Tensor& tensor = TensorOf(use);
        if (layout.operand.source == Source::kNumber) {
            layout.bits = NumberBits(use.form, tensor.real, tensor.origin);
            layout.operand.isLasting = true;
            return;
        }
        const bool stays = Stays(tensor);
        layout.operand.isLasting = stays && !split_.inPasses;
        if (layout.operand.source != Source::kMemory) {
            return;
        }
        keepsInputs_ |= layout.isKept = stays;
        layout.passes =
            !split_.inPasses || split_.holdsRows ? 1 : static_cast<uint8_t>(use.traits / InPass(0));
        if (use.Is(kRepeatable) && IsFloating(tensor.stored) && !ArrivesDense(tensor)) {
            layout.repeats = RepetitionOf(tensor, stays);
            repeatsColumns_ |= layout.repeats == Repetition::kColumn;
        }
    }

    Repetition RepetitionOf(const Tensor& tensor, bool stays) const
    {
        const bool isOneRun = tensor.run >= space_.rows;
        if (tensor.colStride == 0 && !kernel_.hasLineLoops) {
            // Instructions on short rows waste lanes, so a value that lasts had better fill its row.
            return stays && pitch_ < kLongRow ? Repetition::kNone : Repetition::kColumn;
        }
        if (tensor.colStride == 0) {
            return pitch_ > kRepeatLanes ? Repetition::kSlabs : Repetition::kNone;
        }
        if (tensor.colStride != 1) {
            return Repetition::kNone;
        }
        if (kernel_.hasLineLoops) {
            return isOneRun && pitch_ >= kRepeatLanes ? Repetition::kRows : Repetition::kNone;
        }
        return !stays || !TakesBands(pitch_, split_.tileRows) ? Repetition::kRows
               : isOneRun                                     ? Repetition::kBand
                                                              : Repetition::kNone;
    }

    // An input brings any other that has the same elements, or those between its own.
    void PlanCopies(const RowUse& use)
    {
        Layout& layout = *use.layout;
        const auto isFree = [&](const RowUse& other) {
            return other.layout->passes != 0 && copier_[other.layout->operand.number] == nullptr;
        };
        if (!isFree(use)) {
            return;
        }
        for (const RowUse& other : kernel_.inputs) {
            const bool isNext = CanShareCopy(problem_, use.tensor, other.tensor, 1);
            if (&other != &use && isFree(other) &&
                (isNext || CanShareCopy(problem_, use.tensor, other.tensor, 0))) {
                copier_[layout.operand.number] = copier_[other.layout->operand.number] = &layout;
                layout.passes |= std::exchange(other.layout->passes, 0);
                layout.isPaired |= other.layout->phase = isNext;
            }
        }
    }

    void PlaceInput(const RowUse& use)
    {
        Layout& layout = *use.layout;
        Operand& operand = layout.operand;
        const Tensor& tensor = TensorOf(use);
        const UbAllocator::Region region =
            tensor.isReduced ? UbAllocator::kStaging : UbAllocator::Side(use.Is(kHigh));
        int64_t lanes = tensor.isReduced ? lengths_.reducedLength : lengths_.tileLength;
        if (operand.source == Source::kMemory) {
            PlaceCopies(use);
            if (layout.repeats != Repetition::kNone) {
                lanes = layout.repeats == Repetition::kBand    ? kWeightLanes
                        : layout.repeats == Repetition::kSlabs ? split_.tileRows * kRepeatLanes
                                                               : QueuedElements(tensor, pitch_);
                const bool isFixed = layout.isKept && !operand.isInQueue && tensor.colStride != 0;
                fixedBytes_ += isFixed ? lanes * kLaneBytes : 0;
            }
        }
        // What this launch does not read is zero, and all of that on one side takes one buffer.
        const bool isZero = operand.source == Source::kNumber && layout.bits == 0 && !tensor.isReduced;
        if (const Operand*& zeros = zeros_[use.Is(kHigh)][WordsOf(use.form) - 1];
            isZero && zeros != nullptr) {
            operand.lanes = zeros->lanes;
            operand.word = zeros->word;
        } else if (!operand.isInQueue) {
            allocator_.TakeLanes(operand, use.form, region, lanes);
            zeros = isZero ? &operand : zeros;
        }
        const bool isOverwritten = use.Is(kOverwritten) || (use.Is(kOverwrittenDown) && space_.reducesDown);
        if ((isOverwritten && !IsSpent(layout)) ||
            (use.Is(kLent) && (operand.isInQueue || !IsSpent(layout)))) {
            allocator_.TakeSpare(operand, use.form, region);
        }
    }

    void PlaceCopies(const RowUse& use)
    {
        Layout& layout = *use.layout;
        const Tensor& tensor = TensorOf(use);
        Layout* copier = copier_[layout.operand.number];
        const bool needsCast = !NeedsNoCast(use.form, tensor.stored);
        const bool isInOrder = ArrivesDense(tensor) ||
                               (layout.repeats != Repetition::kNone && layout.repeats != Repetition::kSlabs);
        const bool isUsable = ArrivesDense(tensor) || layout.repeats == Repetition::kRows;
        layout.operand.isInQueue =
            !needsCast && isUsable && !tensor.isReduced && !split_.holdsRows && copier == nullptr;
        if (layout.operand.isInQueue && !layout.isKept) {
            release_ = std::max(release_, use.Is(kWeight) ? Release::kAfterWeights : Release::kAfterUse);
        }
        allocator_.NeedHalves(tensor.elementBytes == 1 ? QueuedElements(tensor, pitch_) : 0);
        if (!isInOrder && needsCast) {
            allocator_.NeedStaged(QueuedElements(tensor, pitch_), use.form);
        }
        // The first of those that share a copy places it.
        const uint8_t owner = (copier != nullptr ? copier : &layout)->operand.number;
        if (!queued_[owner]) {
            const int64_t pitch = split_.holdsRows ? RoundUp(space_.cols, kRepeatLanes) : pitch_;
            queued_[owner] =
                allocator_.TakeQueued(layout.isKept ? UbAllocator::kKeptQueue : UbAllocator::kInQueue,
                                      QueuedElements(tensor, pitch) * tensor.elementBytes, use.Is(kHigh));
        }
        layout.operand.queued = *queued_[owner];
    }

    // Whether it has a whole tile of lanes, which no later tile needs.
    static bool IsSpent(const Layout& input)
    {
        return !input.operand.isLasting && input.repeats == Repetition::kNone;
    }

    // The place of the output that stores a tensor, among those that are reduced if that is, and else not.
    uint8_t PlaceOf(int tensor) const
    {
        uint8_t place = 0;
        for (const RowUse* use = kernel_.outputs.begin();
             use->tensor != tensor || use->layout->operand.source == Source::kNone; ++use) {
            place += use->layout->isReduced == problem_.tensors[tensor].isReduced;
        }
        return place;
    }

    // Results with the same indices share the buffer in which repeats are found.
    uint16_t PlaceLastWrites(const RowUse& use)
    {
        const Tensor& table = TensorOf(use);
        const int indices = table.indices;
        for (const RowUse* other = kernel_.outputs.begin(); other != &use; ++other) {
            const Tensor& earlier = TensorOf(*other);
            if (other->layout->isCopied && earlier.indices != kNoTensor &&
                problem_.addresses[earlier.indices] == problem_.addresses[indices] &&
                problem_.tensors[earlier.indices].tableRows == problem_.tensors[indices].tableRows &&
                earlier.tableRows == table.tableRows && earlier.indexing == table.indexing) {
                return other->layout->operand.spare;
            }
        }
        const int64_t bytes = LastWritesFor(problem_.tensors[indices].tableRows).Bytes();
        fixedBytes_ += bytes;
        return allocator_.Take(UbAllocator::kStaging, bytes);
    }

    void PlaceOutput(const RowUse& use)
    {
        Layout& layout = *use.layout;
        Operand& operand = layout.operand;
        const Tensor& tensor = TensorOf(use);
        const UbAllocator::Region region = UbAllocator::Side(kernel_.OwnerOf(use).Is(kHigh));
        if (operand.source == Source::kMemory) {
            layout.isAdded = tensor.addsTo != kNoTensor;
            layout.isPaired = tensor.paired;
            layout.partner = layout.isAdded  ? PlaceOf(tensor.addsTo)
                             : tensor.paired ? PlaceOf(tensor.partner)
                                             : 0;
            if ((layout.isAdded || layout.isPaired) && !use.Is(kHasSiblings)) {
                throw std::logic_error("two results that the kernel takes to lie apart are one tensor");
            }
            layout.isSummed = tensor.summed && AddsUpSums(space_, split_);
            layout.isCopied = tensor.moves && !layout.isSummed;
        }
        const bool isIndexed = tensor.indices != kNoTensor;
        const int64_t tileLanes = tensor.followsSort ? lengths_.sortedLength : lengths_.tileLength;
        if (layout.isCopied || layout.isSummed) {
            const int64_t lanes = tensor.isReduced  ? lengths_.reducedLength
                                  : layout.isSummed ? pitch_
                                                    : tileLanes;
            const int64_t elements = lanes * (tensor.paired ? 2 : 1);
            operand.queued =
                allocator_.TakeQueued(UbAllocator::kOutQueue, elements * tensor.elementBytes, use.Is(kHigh));
            operand.spare = layout.isSummed ? allocator_.Take(region, pitch_ * kLaneBytes)
                            : isIndexed     ? PlaceLastWrites(use)
                                            : 0;
            allocator_.NeedHalves(tensor.elementBytes == 1 ? std::min<int64_t>(elements, kBytePiece) : 0);
            if (tensor.paired || (tensor.stored == Dtype::kInt64 && use.form == Form::kInt64)) {
                allocator_.NeedJoin(kJoinLanes);
            }
        }
        operand.isInQueue =
            layout.isCopied && NeedsNoCast(use.form, tensor.stored) && !tensor.paired && !use.Is(kTemporary);
        writesQueue_ |= operand.isInQueue;
        if (use.over != nullptr && !use.over->operand.isInQueue && IsSpent(*use.over)) {
            operand.lanes = use.over->operand.lanes;
        } else if ((!operand.isInQueue && !use.Is(kTemporary)) || use.Is(kLent)) {
            allocator_.TakeLanes(operand, use.form, region, tileLanes);
        }
    }

    static constexpr int kMostInputs = 128;  // 64 tensors, each in two forms

    const Problem& problem_;
    const Space& space_;
    const Kernel& kernel_;
    const Split& split_;
    const int64_t pitch_;
    const Lengths lengths_;
    UbAllocator allocator_;
    Layout* copier_[kMostInputs] = {};  // by number, of those that share their copies
    std::optional<uint16_t> queued_[kMostInputs];
    const Operand* zeros_[2][2] = {};  // by side, and by words
    int64_t fixedBytes_ = 0;
    uint8_t count_ = 0;
    bool keepsInputs_ = false;
    bool repeatsColumns_ = false;
    Release release_ = Release::kAfterCasts;
    bool writesQueue_ = false;
};

}  // namespace

UbUse PlaceOperands(UbSizes& ub, const Problem& problem, const Kernel& kernel, const Split& split,
                    int stateWords)
{
    return Placer(problem, kernel, split).Place(ub, stateWords);
}

}  // namespace opgen::rows
