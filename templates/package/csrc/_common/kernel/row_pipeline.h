// The copy-in, compute, copy-out loop of a row kernel, less the computing.
#pragma once

#include "_common/kernel/row_loader.h"

namespace opgen::rows {

constexpr int kNoRoutine = -1;

template <typename LayoutType>
class Pipeline : public Loader {
public:
    __aicore__ inline Pipeline(AscendC::TPipe& pipe, const LayoutType& layout, GM_ADDR* addresses,
                               GM_ADDR workspace)
        : Loader(pipe, layout, addresses), layout_(layout), workspace_(workspace)
    {
        pipe.InitBuffer(outQueue_, ub_.outBuffers, ub_.outQueue);
        if (ub_.joins) {
            BuildJoinTable(JoinTable(), kJoinLanes * kLaneBytes, As<float>(work_[ub_.join]), 2 * kJoinLanes);
        }
    }

    __aicore__ inline bool NextStep()
    {
        if (walk_.Next()) {
            VectorBarrier();
            routine_ = layout_.routines + walk_.RoutineNumber();
            places_ = layout_.places + routine_->firstPlace;
            return true;
        }
        ReleaseAll();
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
        if (routine_->writesQueue) {
            out_ = outQueue_.template AllocTensor<uint8_t>();
        }
    }

    __aicore__ inline void CopyOut()
    {
        VectorBarrier();
        switch (walk_.Doing()) {
            case Action::kStore:
                Reach(kAtEnd - 1);
                Store();
                Reach(kAtEnd);
                break;
            case Action::kFetch:
                FetchStates();
                break;
            case Action::kPublish:
                PublishState();
                break;
            default:
                for (const Operand* output = Outputs(); output != End(); ++output) {
                    opgen::Copy(State(*output), Get<int32_t>(output->place[0]), NarrowCount());
                }
                if (walk_.Doing() == Action::kReduce) {
                    Reach(kAtEnd);
                }
        }
    }

private:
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
                VectorBarrier();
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
            ReduceColumns<kAdd>(next, lanes, lanes, Lanes());
        } else {
            ReduceColumns<kAdd>(lanes, lanes, lanes, Lanes());
            VectorBarrier();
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

    __aicore__ inline void PublishState()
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
    __aicore__ inline void FetchStates()
    {
        const uint32_t partBytes = walk_.PartLanes() * kLaneBytes;
        if (walk_.PartsLeft() <= 0) {
            for (const Operand* plane = Outputs(); plane != End(); ++plane) {
                const Bytes upper =
                    work_[ub_.states + plane->number * ub_.narrowPlane + walk_.PartsStaying() * partBytes];
                opgen::Copy(State(*plane), As<int32_t>(upper), NarrowCount());
            }
            return;
        }
        if (walk_.IsFirstOfPass() || fetched_ == batch_) {
            const uint32_t steps = ub_.inQueue / ub_.narrowPlane / routine_->outputs;
            batch_ = static_cast<uint32_t>(Min<int64_t>(walk_.PartsLeft(), steps * layout_.split.abreast));
            fetched_ = 0;
            const Bytes buffer = NewInputs();
            for (uint32_t at = 0; at < routine_->outputs; ++at) {
                CopyPieces<Direction::kIn>(buffer[at * batch_ * partBytes], InWorkspace(Outputs()[at]),
                                           batch_, ValueCount() * kLaneBytes, ub_.narrowPlane, partBytes);
            }
            SendInputs(buffer);
            AwaitInputs();
        }
        for (uint32_t at = 0; at < routine_->outputs; ++at) {
            opgen::Copy(State(Outputs()[at]), As<int32_t>(in_[(at * batch_ + fetched_) * partBytes]),
                        NarrowCount());
        }
        fetched_ += walk_.PartsAbreast();
    }

    const LayoutType& layout_;
    GM_ADDR workspace_;
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> outQueue_;
    uint32_t batch_ = 0;
    uint32_t fetched_ = 0;
};

}  // namespace opgen::rows
