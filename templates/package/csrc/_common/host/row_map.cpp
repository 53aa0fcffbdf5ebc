#include "_common/host/row_map.h"

#include <algorithm>

#include "_common/tiling/banks.h"

namespace opgen::rows {
namespace {

uint32_t Take(int64_t& used, int64_t bytes)
{
    const int64_t offset = used;
    used += RoundUp(bytes, kBlockBytes);
    return static_cast<uint32_t>(offset);
}

// A small plane is not worth the padding.
uint32_t TakePlane(int64_t& used, int64_t bytes, bool far)
{
    used = bytes >= kBankRowBytes ? OnSide(used, far) : used;
    return Take(used, bytes);
}

Place At(Region region, uint32_t offset)
{
    return {static_cast<uint16_t>(offset / kBlockBytes), static_cast<uint16_t>(region)};
}

// Whether two inputs are the same elements, or the two elements of the same pairs.
bool CanShareCopy(const Problem& problem, int first, int second, int apart)
{
    const Tensor& a = problem.tensors[first];
    const Tensor& b = problem.tensors[second];
    const auto sameIndices = [&] {
        const int64_t* strides = problem.tensors[a.indices].stride;
        return a.tableStride == b.tableStride && a.tableRows == b.tableRows && a.wraps == b.wraps &&
               problem.tensors[a.indices].stored == problem.tensors[b.indices].stored &&
               problem.addresses[a.indices] == problem.addresses[b.indices] &&
               std::equal(strides, strides + kMaxRank, problem.tensors[b.indices].stride);
    };
    return b.source == Source::kMemory && a.stored == b.stored && a.narrow == b.narrow &&
           problem.addresses[second] == problem.addresses[first] + apart * a.elementBytes &&
           a.colStride == b.colStride && (apart == 0 || a.colStride == 2) &&
           std::equal(a.stride, a.stride + kMaxRank, b.stride) &&
           (a.indices == kNoTensor ? b.indices == kNoTensor : b.indices != kNoTensor && sameIndices());
}

class Mapper {
public:
    Mapper(const LayoutView& layout, const Problem& problem, const Needs& needs)
        : layout_(layout), problem_(problem), needs_(needs), split_(layout.split), ub_(layout.ub)
    {
        hasNarrowValues_ =
            !layout.space.reducesDown && (needs.whole.narrowRegisters > 0 ||
                                          std::any_of(problem.tensors, problem.tensors + problem.inputs,
                                                      [](const Tensor& input) { return input.narrow; }));
        pitch_ = Pitch(split_.tileCols, split_);
        lanes_ = RoundUp(split_.tileRows * pitch_, kRepeatLanes);
        narrowLanes_ = RoundUp(layout.space.reducesDown ? pitch_ : split_.tileRows, kRepeatLanes);
    }

    UbUse Map(const RoutineNeeds* first, const RoutineNeeds* last)
    {
        std::copy_n(problem_.tensors, problem_.tensorCount, layout_.tensors);
        MapInputs(*first);
        for (int at = problem_.inputs; at < problem_.inputs + problem_.outputs; ++at) {
            MapOutput(layout_.tensors[at], Includes(needs_.farOutputs, at - problem_.inputs));
        }
        MapShared(first, last);
        const int64_t shared = work_;
        int64_t most = shared;
        for (const RoutineNeeds* needs = first; needs != last; ++needs, work_ = shared) {
            MapRoutine(static_cast<int>(needs - first), *needs);
            most = std::max(most, work_);
        }
        // Each buffer starts on the first side.
        for (int64_t* queue : {&inQueue_, &keptQueue_, &outQueue_, &most}) {
            *queue = OnSide(*queue, false);
        }
        ub_.inQueue = static_cast<uint32_t>(inQueue_);
        ub_.keptQueue = static_cast<uint32_t>(keptQueue_);
        ub_.outQueue = static_cast<uint32_t>(outQueue_);
        ub_.work = static_cast<uint32_t>(most);
        const Routine& routine = layout_.routines[0];
        const float steps = first->steps + 1;
        const Holding holding{std::min<float>(routine.freesQueue + 1, steps) / steps,
                              routine.writesQueue ? 1 : 1 / steps};
        return {inQueue_, outQueue_, most - fixedWork_, keptQueue_ + fixedWork_, holding};
    }

private:
    // Whether its copies put it in the order of the tile.
    bool ArrivesDense(const Tensor& tensor) const
    {
        const bool repeatsRows = tensor.stride[0] == 0 && tensor.run > 1 && split_.tileRows > 1;
        return tensor.narrow || (tensor.colStride == 1 && !repeatsRows);
    }

    // The elements that its part of a tile takes up, where each run of rows starts a block.
    int64_t RawElements(const Tensor& tensor, int64_t pitch) const
    {
        if (tensor.narrow) {
            return narrowLanes_;
        }
        const int64_t rows = split_.tileRows;
        const bool straddles = tensor.run < layout_.space.rows && rows % tensor.run != 0;
        const int64_t runs = std::min(rows, CeilDiv(rows, tensor.run) + straddles);
        const int64_t distinct = tensor.stride[0] == 0 ? runs : rows;
        if (tensor.colStride == 0) {
            return distinct + runs * std::max<int64_t>(kBlockLanes, kBlockBytes / tensor.elementBytes);
        }
        return RoundUp(distinct * pitch, kRepeatLanes) * tensor.colStride;
    }

    bool IsKept(const Tensor& tensor) const
    {
        const Space& space = layout_.space;
        const auto stays = [&](const Tensor& moving) {
            const auto isZero = [](int64_t stride) { return stride == 0; };
            return space.outer > 1
                       ? std::all_of(moving.stride + space.rowDims, moving.stride + space.dims, isZero)
                       : split_.tileRows % RowPeriod(space, moving) == 0;
        };
        return split_.keptPeriod > 1 && stays(tensor) &&
               (tensor.indices == kNoTensor || stays(layout_.tensors[tensor.indices]));
    }

    // With one tile for all, what is needed late comes second, while the work begins.
    bool IsLate(int number, const RoutineNeeds& needs) const
    {
        constexpr int kLateStep = 4;
        const Space& space = layout_.space;
        const bool isOneTile =
            split_.tileRows >= space.rows && split_.tileCols >= space.cols && space.outer == 1;
        return isOneTile && split_.passes == 0 &&
               std::all_of(needs.inputs.begin(), needs.inputs.end(), [&](const RoutineNeeds::Input& input) {
                   return copier_[input.number] != number || input.lifetime.first >= kLateStep;
               });
    }

    Repetition Repeats(const RoutineNeeds::Input& need) const
    {
        const Tensor& tensor = layout_.tensors[need.number];
        if (!need.mayRepeat || tensor.source != Source::kMemory || !IsFloating(tensor.stored) ||
            tensor.colStride != 1 || ArrivesDense(tensor)) {
            return Repetition::kNone;
        }
        if (!tensor.kept || !TakesBands(pitch_, split_.tileRows)) {
            return Repetition::kRows;
        }
        return tensor.run >= layout_.space.rows ? Repetition::kBand : Repetition::kNone;
    }

    void MapInputs(const RoutineNeeds& needs)
    {
        for (int at = 0; at < problem_.inputs; ++at) {
            copier_[at] = at;
        }
        for (int at = 0; at < problem_.inputs; ++at) {
            for (int other = 0; problem_.Loads(at) && copier_[at] == at && other < problem_.inputs; ++other) {
                const bool isNext = CanShareCopy(problem_, at, other, 1) && !isShared_[other];
                if (copier_[other] == other &&
                    (isNext || (other > at && CanShareCopy(problem_, at, other, 0)))) {
                    copier_[other] = at;
                    isShared_[at] = isShared_[other] = true;
                    layout_.tensors[other].phase = isNext;
                    layout_.tensors[at].paired |= isNext;
                }
            }
        }
        ub_.keptInputs = ub_.queuedInputs = 0;
        const int64_t copiedPitch = split_.holdsRows ? RoundUp(layout_.space.cols, kRepeatLanes) : pitch_;
        for (int at = 0; at < problem_.inputs; ++at) {
            Tensor& input = layout_.tensors[at];
            input.moves = input.source == Source::kMemory && copier_[at] == at;
            input.kept = input.source == Source::kMemory && (IsKept(input) || IsLate(copier_[at], needs));
            input.kept |= input.source == Source::kCounter && split_.passes == 0 && IsKept(input);
            if (input.moves) {
                (input.kept ? ub_.keptInputs : ub_.queuedInputs) |= uint64_t{1} << at;
                input.raw = TakePlane(input.kept ? keptQueue_ : inQueue_,
                                      RawElements(input, copiedPitch) * input.elementBytes,
                                      Includes(needs_.farInputs, at));
                halfElems_ = std::max(halfElems_, input.elementBytes == 1 ? RawElements(input, pitch_) : 0);
            }
        }
        for (int at = 0; at < problem_.inputs; ++at) {
            layout_.tensors[at].raw = layout_.tensors[copier_[at]].raw;
        }
    }

    void MapOutput(Tensor& output, bool far)
    {
        output.summed = output.summed && AddsUpSums(layout_);
        if (!output.moves) {
            return;
        }
        const int64_t elements = output.narrow ? narrowLanes_ : output.summed ? pitch_ : lanes_;
        output.raw = TakePlane(outQueue_, elements * (output.paired ? 2 : 1) * output.elementBytes, far);
        output.sum = Take(work_, output.summed ? pitch_ * kLaneBytes : 0);
        halfElems_ = std::max(
            halfElems_,
            output.elementBytes == 1 ? std::min<int64_t>(elements * (output.paired ? 2 : 1), kBytePiece) : 0);
        joins_ = joins_ || output.paired || output.stored == Dtype::kInt64;
    }

    // What is not in the order of the tile is converted first, and spread from there.
    void FindStaging(const RoutineNeeds& needs)
    {
        for (const RoutineNeeds::Input& need : needs.inputs) {
            if (need.origin != Origin::kTensor) {
                continue;
            }
            const Tensor& input = layout_.tensors[need.number];
            if (input.source == Source::kMemory && !ArrivesDense(input) &&
                Repeats(need) == Repetition::kNone && !NeedsNoCast(need.form, input.stored)) {
                stagedElems_ = std::max(stagedElems_, RawElements(input, pitch_));
                stagesWide_ = stagesWide_ || Planes(need.form) > 1;
            }
        }
    }

    void MapShared(const RoutineNeeds* first, const RoutineNeeds* last)
    {
        std::for_each(first, last, [&](const RoutineNeeds& needs) { FindStaging(needs); });
        ub_.statePlanes = 0;
        for (const RoutineNeeds* needs = first; needs + 2 < last; ++needs) {
            for (const RoutineNeeds::Output& output : needs->outputs) {
                ub_.statePlanes = std::max<uint32_t>(ub_.statePlanes, output.number + 1);
            }
        }
        ub_.plane = static_cast<uint32_t>(lanes_ * kLaneBytes);
        ub_.narrowPlane = static_cast<uint32_t>(narrowLanes_ * kLaneBytes);
        ub_.states = Take(work_, 2 * ub_.statePlanes * ub_.narrowPlane);
        const ScratchBlocks scratch = ScratchFor(split_.tileRows, hasNarrowValues_ ? pitch_ : 0);
        ub_.slabs = Take(work_, scratch.slabs * kBlockBytes);
        ub_.blocks = Take(work_, scratch.blocks * kBlockBytes);
        ub_.halves = Take(work_, halfElems_ * 2);
        ub_.stagedPlane = static_cast<uint32_t>(RoundUp(stagedElems_ * kLaneBytes, kBlockBytes));
        ub_.staging = Take(work_, (stagesWide_ ? 2 : 1) * ub_.stagedPlane);
        ub_.joins = joins_;
        fixedWork_ = joins_ ? 6 * kJoinLanes * kLaneBytes : 0;
        ub_.join = Take(work_, fixedWork_);
        if (split_.parts > 1) {  // states travel through the queues
            inQueue_ = std::max<int64_t>(inQueue_, ub_.statePlanes * ub_.narrowPlane);
            outQueue_ = std::max<int64_t>(outQueue_, ub_.statePlanes * ub_.narrowPlane);
        }
    }

    Place NewPlane(bool far) { return At(Region::kWork, TakePlane(work_, ub_.plane, far)); }

    // A routine for mixed dtypes names a tensor in both forms, and uses the one that its dtype calls for.
    Operand Describe(int number, Form form, Source otherForm) const
    {
        const Tensor& tensor = layout_.tensors[number];
        const bool isOtherForm = IsFloating(tensor.stored)
                                     ? form != Form::kFloat
                                     : form == Form::kFloat && otherForm == Source::kNone;
        const Source source = tensor.source == Source::kMemory && isOtherForm ? otherForm : tensor.source;
        return {{}, static_cast<uint8_t>(number), form, tensor.stored, source, false, Repetition::kNone};
    }

    Place InputPlace(const RoutineNeeds::Input& need, Operand& input, Routine& routine, Place*& zeros)
    {
        const bool far = Includes(needs_.farInputs, input.number);
        const Tensor& tensor = layout_.tensors[input.number];
        if (input.source == Source::kMemory) {
            routine.copies |= tensor.kept ? 0 : uint64_t{1} << copier_[input.number];
            input.repeats = Repeats(need);
            input.inQueue = NeedsNoCast(input.form, input.stored) &&
                            (ArrivesDense(tensor) || input.repeats == Repetition::kRows) && !tensor.narrow &&
                            !split_.holdsRows && !isShared_[input.number];
            if (tensor.kept) {
                routine.needsKept = std::min(routine.needsKept, need.lifetime.first);
            } else if (input.inQueue) {
                routine.freesQueue = std::max(routine.freesQueue, need.lifetime.last);
            }
        }
        if (input.inQueue) {
            return At(tensor.kept ? Region::kKeptQueue : Region::kInQueue, tensor.raw);
        }
        if (input.repeats != Repetition::kNone) {
            const int64_t bytes =
                (input.repeats == Repetition::kBand ? kWeightLanes : RawElements(tensor, pitch_)) *
                kLaneBytes;
            fixedWork_ += tensor.kept ? bytes : 0;
            return At(Region::kWork, TakePlane(work_, bytes, far));
        }
        // What this launch does not read is zero, and all of that takes one plane.
        if (input.source != Source::kNumber || tensor.narrow || tensor.origin != 0 || tensor.real != 0 ||
            std::signbit(tensor.real)) {
            return tensor.narrow ? At(Region::kWork, Take(work_, ub_.narrowPlane)) : NewPlane(far);
        }
        if (zeros == nullptr) {
            zeros = layout_.places + places_;
            return NewPlane(far);
        }
        return *zeros;
    }

    void MapRoutine(int index, const RoutineNeeds& needs)
    {
        Routine& routine = layout_.routines[index];
        routine = {};
        routine.firstOperand = static_cast<uint16_t>(operands_);
        routine.firstPlace = static_cast<uint16_t>(places_);
        routine.needsKept = split_.passes > 0 ? 0 : kAtEnd - 1;
        routine.outputs = static_cast<uint8_t>(needs.outputs.size());
        Operand* inputs = layout_.operands + operands_;
        Place* zeros = nullptr;
        for (const RoutineNeeds::Input& need : needs.inputs) {
            if (need.origin != Origin::kTensor) {  // it needs no operand, being where it is already
                const uint32_t state = need.number + (need.origin == Origin::kPartial ? ub_.statePlanes : 0);
                layout_.places[places_++] = At(Region::kWork, ub_.states + state * ub_.narrowPlane);
                continue;
            }
            Operand& input = layout_.operands[operands_++];
            input = Describe(need.number, need.form, Source::kNumber);
            ++routine.inputs;
            for (int plane = 0; plane < Planes(need.form); ++plane, ++places_) {
                input.place[plane] = static_cast<uint16_t>(places_ - routine.firstPlace);
                layout_.places[places_] = InputPlace(need, input, routine, zeros);
            }
        }
        const int firstRegister = places_ - routine.firstPlace;
        const int firstNarrow = firstRegister + static_cast<int>(needs.registers.size()) + needs.masks;
        Operand* outputs = layout_.operands + operands_;
        for (const RoutineNeeds::Output& need : needs.outputs) {
            Operand& output = layout_.operands[operands_++];
            const bool isState = index < 2 * split_.passes;
            output = isState ? Operand{{}, static_cast<uint8_t>(need.number)}
                             : Describe(problem_.inputs + need.number, need.form, Source::kNone);
            const Tensor* tensor = isState ? nullptr : layout_.tensors + output.number;
            for (int plane = 0; plane < Planes(need.form); ++plane) {
                const int first = isState || tensor->narrow ? firstNarrow : firstRegister;
                output.place[plane] = static_cast<uint16_t>(first + need.registers[plane]);
            }
            output.inQueue = output.source == Source::kMemory && NeedsNoCast(output.form, output.stored) &&
                             tensor->moves && !tensor->narrow && !tensor->paired && !tensor->summed;
            routine.writesQueue |= output.inQueue;
        }
        for (int sharedPlane : needs.registers) {
            const int number = places_ - routine.firstPlace - firstRegister;
            const bool isIdle = !layout_.space.reducesDown && Includes(needs.idleAcross, number);
            layout_.places[places_] =
                isIdle ? At(Region::kWork, 0)
                       : RegisterPlace(needs, routine, inputs, outputs, number, sharedPlane);
            ++places_;
        }
        AddPlaces(needs.masks, lanes_ / 8);
        AddPlaces(needs.narrowRegisters, ub_.narrowPlane);
        AddPlaces(needs.narrowMasks, narrowLanes_ / 8);
    }

    Place RegisterPlace(const RoutineNeeds& needs, Routine& routine, const Operand* inputs,
                        const Operand* outputs, int number, int sharedPlane)
    {
        for (const Operand* output = outputs; output != outputs + routine.outputs; ++output) {
            if (output->inQueue && output->place[0] == places_ - routine.firstPlace) {
                return At(Region::kOutQueue, layout_.tensors[output->number].raw);
            }
        }
        const bool far = Includes(needs.far, number);
        // The last piece of a row in passes may be short.
        if (Includes(needs.onlyForSquares, number) && !layout_.space.reducesDown && split_.tileRows == 1 &&
            split_.tileCols > kHalvedRow) {
            const int64_t least = split_.tileCols < layout_.space.cols ? kHalvedRow : 0;
            const int64_t lanes = std::max(RoundUp(pitch_ / 2, kRepeatLanes), least);
            return At(Region::kWork, TakePlane(work_, lanes * kLaneBytes, far));
        }
        for (const Operand* input = inputs; input != inputs + routine.inputs; ++input) {
            const bool holdsIt =
                input->place[0] <= sharedPlane && sharedPlane < input->place[0] + Planes(input->form);
            if (holdsIt && input->source != Source::kNumber && input->repeats == Repetition::kNone &&
                (split_.passes > 0 || !layout_.tensors[input->number].kept)) {
                const RoutineNeeds::Lifetime& lifetime =
                    (needs.inputs.end() - routine.inputs)[input - inputs].lifetime;
                if (input->inQueue) {  // the lifetime leaves out the folds down the rows
                    routine.freesQueue = std::max(routine.freesQueue,
                                                  layout_.space.reducesDown ? kAtEnd : lifetime.lastShared);
                }
                return layout_.places[routine.firstPlace + sharedPlane];
            }
        }
        return NewPlane(far);
    }

    void AddPlaces(int count, int64_t bytes)
    {
        for (int at = 0; at < count; ++at) {
            layout_.places[places_++] = At(Region::kWork, Take(work_, bytes));
        }
    }

    static constexpr int kMostInputs = 64;

    const LayoutView& layout_;
    const Problem& problem_;
    const Needs& needs_;
    const Split& split_;
    UbMap& ub_;
    int64_t pitch_ = 0;
    int64_t lanes_ = 0;
    int64_t narrowLanes_ = 0;
    int copier_[kMostInputs] = {};  // for each input, the one whose copies bring it
    bool isShared_[kMostInputs] = {};
    int operands_ = 0;
    int places_ = 0;
    int64_t inQueue_ = 0;
    int64_t keptQueue_ = 0;
    int64_t outQueue_ = 0;
    int64_t work_ = 0;
    int64_t fixedWork_ = 0;
    int64_t stagedElems_ = 0;
    int64_t halfElems_ = 0;
    bool stagesWide_ = false;
    bool joins_ = false;
    bool hasNarrowValues_ = false;  // one for each row
};

}  // namespace

UbUse MapUb(const LayoutView& layout, const Problem& problem, const Needs& needs)
{
    Mapper mapper(layout, problem, needs);
    return layout.split.passes == 0 ? mapper.Map(&needs.whole, &needs.whole + 1)
                                    : mapper.Map(needs.inPasses.begin(), needs.inPasses.end());
}

}  // namespace opgen::rows
