// The copy-in, compute, copy-out loop of a row kernel, less the computing.
#pragma once

#include "_common/kernel/row_lanes.h"

namespace opgen::rows {

constexpr int kNoRoutine = -1;

template <typename LayoutType>
class Pipeline : public TileConverter {
public:
    __aicore__ inline Pipeline(AscendC::TPipe& pipe, const LayoutType& layout, GM_ADDR* addresses,
                               GM_ADDR workspace)
        : TileConverter(layout.space, layout.split, layout.ub),
          layout_(layout),
          addresses_(addresses),
          workspace_(workspace)
    {
        if (ub_.inQueue > 0) {
            pipe.InitBuffer(inQueue_, ub_.inBuffers, ub_.inQueue);
        }
        if (ub_.keptQueue > 0) {
            pipe.InitBuffer(keptQueue_, 1, ub_.keptQueue);
        }
        pipe.InitBuffer(outQueue_, ub_.outBuffers, ub_.outQueue);
        pipe.InitBuffer(workBuffer_, ub_.work);
        work_ = workBuffer_.template Get<uint8_t>();
        if (ub_.joins) {
            BuildJoinTable(JoinTable(), kJoinLanes * kLaneBytes, As<float>(work_[ub_.join]), 2 * kJoinLanes);
        }
    }

    __aicore__ inline bool NextStep()
    {
        if (walk_.Next()) {
            routine_ = layout_.routines + walk_.RoutineNumber();
            places_ = layout_.places + routine_->firstPlace;
            return true;
        }
        Release(inQueue_, in_, holdsIn_);
        Release(keptQueue_, kept_, holdsKept_);
        return false;
    }

    // The one that the step runs between its copies.
    __aicore__ inline int RoutineNumber() const
    {
        const bool movesState = walk_.Doing() == Action::kFetch || walk_.Doing() == Action::kPublish;
        return movesState ? kNoRoutine : walk_.RoutineNumber();
    }

    // Afterwards each input is in 32-bit lanes, in the order of the tile.
    __aicore__ inline void CopyIn()
    {
        if (walk_.Doing() != Action::kReduce && walk_.Doing() != Action::kStore) {
            return;
        }
        Load();
        // Without passes, what does not change stays in its plane.
        const bool reusesPlanes = layout_.split.passes > 0;
        for (const Operand* input = Inputs(); input != Outputs(); ++input) {
            const Tensor& tensor = layout_.tensors[input->number];
            if (input->source == Source::kNumber && (reusesPlanes || walk_.StartsCore())) {
                FillNumber(*input, tensor);
            } else if (input->source == Source::kCounter) {
                FillCounter(*input, tensor);
            } else if (input->source == Source::kMemory && !input->inQueue &&
                       (reusesPlanes || !tensor.kept || walk_.StartsPeriod())) {
                const int64_t skipped = layout_.split.holdsRows ? Tile().firstCol * tensor.colStride : 0;
                Widen(*input, tensor,
                      (tensor.kept ? kept_
                                   : in_)[tensor.raw + static_cast<uint32_t>(skipped) * tensor.elementBytes]);
            }
        }
        // A buffer that is held no longer than it must be lets copies overlap the work, even if it is alone.
        if (!routine_->readsQueue) {
            Release(inQueue_, in_, holdsIn_);
        }
        if (routine_->writesQueue) {
            out_ = outQueue_.template AllocTensor<uint8_t>();
        }
    }

    __aicore__ inline void CopyOut()
    {
        switch (walk_.Doing()) {
            case Action::kStore:
                Store();
                break;
            case Action::kFetch:
                Fetch();
                break;
            case Action::kPublish:
                Publish();
                break;
            default:
                for (const Operand* output = Outputs(); output != End(); ++output) {
                    opgen::Copy(State(*output), Get<int32_t>(output->place[0]), NarrowCount());
                }
        }
    }

private:
    using InQueue = AscendC::TQue<AscendC::TPosition::VECIN, 1>;

    __aicore__ inline const Operand* Inputs() const { return layout_.operands + routine_->firstOperand; }
    __aicore__ inline const Operand* Outputs() const { return Inputs() + routine_->inputs; }
    __aicore__ inline const Operand* End() const { return Outputs() + routine_->outputs; }

    __aicore__ static inline void Release(InQueue& queue, Bytes& buffer, bool& isHeld)
    {
        if (isHeld) {
            queue.FreeTensor(buffer);
        }
        isHeld = false;
    }

    __aicore__ static inline void Renew(InQueue& queue, Bytes& buffer, bool& isHeld)
    {
        Release(queue, buffer, isHeld);
        buffer = queue.template AllocTensor<uint8_t>();
        isHeld = true;
    }

    __aicore__ static inline void Await(InQueue& queue, Bytes& buffer)
    {
        queue.EnQue(buffer);
        buffer = queue.template DeQue<uint8_t>();
    }

    __aicore__ inline void Load()
    {
        Box box = Tile();
        if (layout_.split.holdsRows) {
            box.firstCol = 0;
            box.cols = static_cast<uint32_t>(space_.cols);
            box.pitch = Pieces(box.cols, kRepeatLanes) * kRepeatLanes;
        }
        if (ub_.keptQueue > 0 && walk_.StartsPeriod()) {
            Renew(keptQueue_, kept_, holdsKept_);
            CopyInputs(ub_.keptInputs, box, kept_);
            Await(keptQueue_, kept_);
        }
        const uint64_t inputs = !layout_.split.holdsRows ? routine_->copies
                                : walk_.StartsUnit()     ? ub_.queuedInputs
                                                         : 0;
        if (inputs != 0) {
            Renew(inQueue_, in_, holdsIn_);
            CopyInputs(inputs, box, in_);
            Await(inQueue_, in_);
        }
    }

    __aicore__ inline void CopyInputs(uint64_t inputs, const Box& box, const Bytes& buffer)
    {
        for (int number = 0; inputs != 0; ++number, inputs >>= 1) {
            if ((inputs & 1) != 0) {
                TransferBox<Direction::kIn>(space_, layout_.tensors, addresses_, number, box, buffer);
            }
        }
    }

    __aicore__ inline const Operand& OutputOf(int number) const
    {
        const Operand* output = Outputs();
        while (output->number != number || output->source == Source::kNone) {
            ++output;
        }
        return *output;
    }

    __aicore__ inline bool IsDue(const Operand& output) const
    {
        const Tensor& tensor = layout_.tensors[output.number];
        return output.source != Source::kNone && tensor.moves && (!tensor.narrow || walk_.LeadsGroup());
    }

    __aicore__ inline void Store()
    {
        if (!routine_->writesQueue) {
            out_ = outQueue_.template AllocTensor<uint8_t>();
        }
        for (const Operand* output = Outputs(); output != End(); ++output) {
            const Tensor& tensor = layout_.tensors[output->number];
            if (output->source != Source::kNone && tensor.addsTo != kNoTensor) {
                const Floats total = Get<float>(OutputOf(tensor.addsTo).place[0]);
                AscendC::Add(total, total, Get<float>(output->place[0]),
                             tensor.narrow ? NarrowCount() : Count());
            }
        }
        for (const Operand* output = Outputs(); output != End(); ++output) {
            const Tensor& tensor = layout_.tensors[output->number];
            if (IsDue(*output) && tensor.summed) {
                AddToSum(Get<float>(output->place[0]), tensor);
            } else if (IsDue(*output) && !output->inQueue) {
                Pack(*output, tensor, tensor.paired ? OutputOf(tensor.partner) : *output);
            }
        }
        outQueue_.EnQue(out_);
        out_ = outQueue_.template DeQue<uint8_t>();
        for (const Operand* output = Outputs(); output != End(); ++output) {
            const Tensor& tensor = layout_.tensors[output->number];
            if (IsDue(*output) && !tensor.summed) {
                TransferBox<Direction::kOut>(space_, layout_.tensors, addresses_, output->number, Tile(),
                                             out_);
            } else if (IsDue(*output) && EndsSum()) {
                const int64_t sum = AscendC::GetBlockIdx() * layout_.split.sumsPerCore + walk_.SumNumber(0);
                const uint32_t bytes = Tile().cols * kLaneBytes;
                CopyPieces<Direction::kOut>(out_[tensor.raw], addresses_[output->number] + sum * bytes, 1,
                                            bytes, 0, 0);
            }
        }
        outQueue_.FreeTensor(out_);
    }

    __aicore__ inline bool EndsSum() const { return walk_.SumNumber(1) != walk_.SumNumber(0); }

    __aicore__ inline void AddToSum(const Floats& lanes, const Tensor& tensor)
    {
        const Floats sum = As<float>(work_[tensor.sum]);
        const Floats next = EndsSum() ? As<float>(out_[tensor.raw]) : sum;
        if (walk_.StartsCore() || walk_.SumNumber(-1) != walk_.SumNumber(0)) {
            FoldDown<Operation::kAdd>(next, lanes, lanes, Lanes());
        } else {
            FoldDown<Operation::kAdd>(lanes, lanes, lanes, Lanes());
            AscendC::Add(next, sum, lanes, Tile().cols);
        }
    }

    // Where a plane of state goes next. The first of a pass has nothing to merge with.
    __aicore__ inline Ints State(const Operand& plane) const
    {
        const bool isPartial =
            walk_.Doing() != Action::kMerge && walk_.Doing() != Action::kPublish && !walk_.IsFirstOfPass();
        return As<int32_t>(
            work_[ub_.states + (plane.number + (isPartial ? ub_.statePlanes : 0)) * ub_.narrowPlane]);
    }

    // In the workspace, the parts of one plane follow each other.
    __aicore__ inline GM_ADDR InWorkspace(const Operand& plane) const
    {
        return workspace_ + (plane.number * layout_.split.units + walk_.PartNumber()) * ub_.narrowPlane;
    }

    __aicore__ inline void Publish()
    {
        out_ = outQueue_.template AllocTensor<uint8_t>();
        for (const Operand* plane = Outputs(); plane != End(); ++plane) {
            opgen::Copy(As<int32_t>(out_[plane->number * ub_.narrowPlane]), State(*plane), NarrowCount());
        }
        outQueue_.EnQue(out_);
        out_ = outQueue_.template DeQue<uint8_t>();
        for (const Operand* plane = Outputs(); plane != End(); ++plane) {
            CopyPieces<Direction::kOut>(out_[plane->number * ub_.narrowPlane], InWorkspace(*plane), 1,
                                        NarrowCount() * kLaneBytes, 0, 0);
        }
        outQueue_.FreeTensor(out_);
    }

    // As many parts come at once as the queue holds.
    __aicore__ inline void Fetch()
    {
        if (walk_.IsFirstOfPass() || ++fetched_ == batch_) {
            batch_ = static_cast<uint32_t>(
                Smaller<int64_t>(walk_.StepsLeft(), ub_.inQueue / ub_.narrowPlane / routine_->outputs));
            fetched_ = 0;
            Renew(inQueue_, in_, holdsIn_);
            for (uint32_t at = 0; at < routine_->outputs; ++at) {
                CopyPieces<Direction::kIn>(in_[at * batch_ * ub_.narrowPlane], InWorkspace(Outputs()[at]),
                                           batch_, NarrowCount() * kLaneBytes, ub_.narrowPlane,
                                           ub_.narrowPlane);
            }
            Await(inQueue_, in_);
        }
        for (uint32_t at = 0; at < routine_->outputs; ++at) {
            opgen::Copy(State(Outputs()[at]), As<int32_t>(in_[(at * batch_ + fetched_) * ub_.narrowPlane]),
                        NarrowCount());
        }
    }

    const LayoutType& layout_;
    GM_ADDR* addresses_;
    GM_ADDR workspace_;
    const Routine* routine_ = nullptr;
    InQueue inQueue_;
    InQueue keptQueue_;
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> outQueue_;
    AscendC::TBuf<AscendC::TPosition::VECCALC> workBuffer_;
    uint32_t batch_ = 0;
    uint32_t fetched_ = 0;
    bool holdsIn_ = false;
    bool holdsKept_ = false;
};

}  // namespace opgen::rows
