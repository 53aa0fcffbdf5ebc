// Bringing a row kernel's inputs into UB, a step before they are needed, and into lanes.
#pragma once

#include "_common/kernel/row_lanes.h"

namespace opgen::rows {

class Loader : public TileConverter {
public:
    template <typename LayoutType>
    __aicore__ inline Loader(AscendC::TPipe& pipe, const LayoutType& layout, GM_ADDR* addresses)
        : TileConverter(layout.space, layout.split, layout.ub),
          addresses_(addresses),
          split_(layout.split),
          tensors_(layout.tensors),
          routines_(layout.routines),
          operands_(layout.operands)
    {
        // In this order, weights and narrow values lie in other banks than the results that they go into.
        if (ub_.keptQueue > 0) {
            pipe.InitBuffer(keptQueue_, 1, ub_.keptQueue);
        }
        pipe.InitBuffer(workBuffer_, ub_.work);
        work_ = workBuffer_.template Get<uint8_t>();
        if (ub_.inQueue > 0) {
            pipe.InitBuffer(inQueue_, ub_.inBuffers, ub_.inQueue);
        }
    }

    // The routine says how far it has come. A buffer that is held no longer than it must be lets copies
    // overlap the work, even if it is its queue's only one.
    __aicore__ inline void Reach(uint32_t step)
    {
        if (awaitsKept_ && step >= routine_->needsKept) {
            kept_ = keptQueue_.template DeQue<uint8_t>();
            awaitsKept_ = false;
            if (split_.passes == 0) {
                WidenInputs(/*kept=*/true);
                VectorBarrier();
            }
        }
        if (holdsIn_ && !split_.holdsRows && step >= routine_->freesQueue) {
            Release(inQueue_, in_, holdsIn_);
            if (ub_.inBuffers == 1) {
                FetchAhead();
            }
        }
    }

    // As an instruction on two planes, of which one is that of the routine's input with this number.
    template <Operation kOperation, bool kWideFirst = true>
    __aicore__ inline void ApplyInput(const Floats& dst, const Floats& wide, const Floats& plane,
                                      int input) const
    {
        const Repetition repeats = Inputs()[input].repeats;
        if (repeats != Repetition::kRows) {
            const uint32_t band = repeats == Repetition::kBand ? BandLanes() : Count();
            ApplyBand<kOperation, kWideFirst>(dst, wide, plane, band, Lanes());
            return;
        }
        const uint32_t pitch = Tile().pitch;
        for (Run run; run.Next(tensors_[Inputs()[input].number], Tile());) {
            ApplyToColumns<kOperation, kWideFirst>(dst[run.row * pitch], wide[run.row * pitch],
                                                   plane[run.element], {run.rows, pitch, pitch});
        }
    }

protected:
    __aicore__ inline const Operand* Inputs() const { return operands_ + routine_->firstOperand; }
    __aicore__ inline const Operand* Outputs() const { return Inputs() + routine_->inputs; }
    __aicore__ inline const Operand* End() const { return Outputs() + routine_->outputs; }

    __aicore__ inline void Load()
    {
        const uint64_t inputs = InputsOf(walk_);
        if (inputs != 0 && !isAhead_) {
            Fetch(inputs, walk_, NewInputs());
        }
        if (ub_.keptQueue > 0 && walk_.StartsPeriod()) {
            Release(keptQueue_, kept_, holdsKept_);
            kept_ = keptQueue_.template AllocTensor<uint8_t>();
            CopyInputs(ub_.keptInputs, walk_, kept_);
            keptQueue_.EnQue(kept_);
            holdsKept_ = awaitsKept_ = true;
        }
        if (inputs != 0) {
            AwaitInputs();
            if (ub_.inBuffers > 1) {
                FetchAhead();
            }
        }
        FillInputs();
        WidenInputs(/*kept=*/false);
        Reach(0);
        if (split_.passes > 0) {  // without passes, what does not change stays in its plane
            WidenInputs(/*kept=*/true);
        }
        VectorBarrier();
    }

    __aicore__ inline Bytes NewInputs()
    {
        Release(inQueue_, in_, holdsIn_);
        return inQueue_.template AllocTensor<uint8_t>();
    }

    __aicore__ inline void SendInputs(const Bytes& buffer) { inQueue_.EnQue(buffer); }

    __aicore__ inline void AwaitInputs()
    {
        Release(inQueue_, in_, holdsIn_);
        in_ = inQueue_.template DeQue<uint8_t>();
        holdsIn_ = true;
        isAhead_ = false;
    }

    __aicore__ inline void ReleaseAll()
    {
        Release(inQueue_, in_, holdsIn_);
        Release(keptQueue_, kept_, holdsKept_);
    }

    GM_ADDR* addresses_;
    const Routine* routine_ = nullptr;

private:
    using InQueue = AscendC::TQue<AscendC::TPosition::VECIN, 1>;

    __aicore__ static inline void Release(InQueue& queue, Bytes& buffer, bool& isHeld)
    {
        if (isHeld) {
            queue.FreeTensor(buffer);
        }
        isHeld = false;
    }

    // Those that a step copies.
    __aicore__ inline uint64_t InputsOf(const Walk& walk) const
    {
        if (split_.holdsRows) {
            return walk.StartsUnit() ? ub_.queuedInputs : 0;
        }
        const bool takesTile = walk.Doing() == Action::kReduce || walk.Doing() == Action::kStore;
        return takesTile ? routines_[walk.RoutineNumber()].copies : 0;
    }

    __aicore__ inline void Fetch(uint64_t inputs, const Walk& walk, const Bytes& buffer)
    {
        CopyInputs(inputs, walk, buffer);
        SendInputs(buffer);
    }

    // The scalar unit runs only a little ahead of the vector unit, and would ask for the next tile late.
    __aicore__ inline void FetchAhead()
    {
        // States from the workspace come through the same queue.
        for (Walk ahead = walk_; !isAhead_ && ahead.Next() && ahead.Doing() != Action::kFetch;) {
            if (const uint64_t inputs = InputsOf(ahead); inputs != 0) {
                Fetch(inputs, ahead, inQueue_.template AllocTensor<uint8_t>());
                isAhead_ = true;
            }
        }
    }

    __aicore__ inline void CopyInputs(uint64_t inputs, const Walk& walk, const Bytes& buffer) const
    {
        Box box = walk.Tile();
        if (split_.holdsRows) {
            box.firstCol = 0;
            box.cols = static_cast<uint32_t>(space_.cols);
            box.pitch = AlignUp(box.cols, kRepeatLanes);
        }
        for (int number = 0; inputs != 0; ++number, inputs >>= 1) {
            if ((inputs & 3) == 3 &&
                LoadNeighbours(space_, tensors_ + number, addresses_ + number, box, buffer)) {
                ++number;
                inputs >>= 1;
            } else if ((inputs & 1) != 0) {
                TransferBox<Direction::kIn>(space_, tensors_, addresses_, number, box, buffer);
            }
        }
    }

    __aicore__ inline void FillInputs() const
    {
        for (const Operand* input = Inputs(); input != Outputs(); ++input) {
            if (input->source == Source::kNumber && (split_.passes > 0 || walk_.StartsCore())) {
                FillNumber(*input, tensors_[input->number]);
            } else if (input->source == Source::kCounter &&
                       (!tensors_[input->number].kept || walk_.StartsPeriod())) {
                FillCounter(*input, tensors_[input->number]);
            }
        }
    }

    __aicore__ inline void WidenInputs(bool kept) const
    {
        for (const Operand* input = Inputs(); input != Outputs(); ++input) {
            const Tensor& tensor = tensors_[input->number];
            if (input->source == Source::kMemory && !input->inQueue && tensor.kept == kept) {
                const int64_t skipped = split_.holdsRows ? Tile().firstCol * tensor.colStride : 0;
                const uint32_t start = tensor.raw + static_cast<uint32_t>(skipped) * tensor.elementBytes;
                Widen(*input, tensor, (kept ? kept_ : in_)[start]);
            }
        }
    }

    const Split& split_;
    const Tensor* tensors_;
    const Routine* routines_;
    const Operand* operands_;
    AscendC::TBuf<AscendC::TPosition::VECCALC> workBuffer_;
    InQueue inQueue_;
    InQueue keptQueue_;
    bool holdsIn_ = false;
    bool holdsKept_ = false;
    bool awaitsKept_ = false;
    bool isAhead_ = false;  // the next inputs are on their way
};

}  // namespace opgen::rows
