// A call through the registry, as the problem that the tiling of a row kernel solves.
// The registry makes one launch and no copies, so a call that needs more is refused.
#pragma once

#include <memory>

#include "_common/host/row_space.h"
#include "_common/host/stage.h"
#include "_common/registry/address.h"
#include "_common/registry/derived_call.h"
#include "_common/registry/tiling_call.h"

namespace opgen::registry {

class StageProblem final : rows::Workspace {
public:
    StageProblem(const TilingCall& checked, void (*listStages)(DerivedCall&))
        : checked_(checked), call_(checked, nullptr)
    {
        listStages(call_);
        NeedsOneLaunch(call_.Stages().size() == 1);
        stage_ = call_.Stages().front();
        const uint64_t read = AddOutputs(ChooseDomain());
        AddInputs(read);
    }

    // A stage's Prepare function gives a Launch, which here only hands over its plan.
    template <typename Plan>
    static const Launch* Holding(const Plan& plan)
    {
        return NewLaunch([plan](void* recipient) { *static_cast<Plan*>(recipient) = plan; });
    }

    template <typename Plan, size_t kCount>
    void Solve(Plan& plan, Address (&addresses)[kCount])
    {
        rows::Arrangement arrangement(domain_, views_, static_cast<int>(stage_->inputs.size()),
                                      /*mayCopy=*/false);
        NeedsOneLaunch(arrangement.Awkward().empty());
        const rows::Problem problem = arrangement.Describe(call_, *this, checked_.VectorCores());
        std::unique_ptr<const Launch>(stage_->prepare(problem))->Start(&plan);
        for (size_t at = 0; at < kCount; ++at) {
            const auto bits = reinterpret_cast<uintptr_t>(problem.Address(static_cast<int>(at)));
            addresses[at] = {static_cast<int64_t>(bits >> kOffsetBits) - 1,
                             static_cast<int64_t>(bits & kOffsetMask)};
        }
    }

private:
    // In place of an address stands a tensor's number, with the offset into it below that.
    static constexpr int kOffsetBits = 56;
    static constexpr uintptr_t kOffsetMask = (uintptr_t{1} << kOffsetBits) - 1;

    void NeedsOneLaunch(bool holds) const
    {
        call_.Require(holds, "these arguments need more than one launch");
    }

    uint8_t* Allocate(int64_t) override
    {
        NeedsOneLaunch(false);
        return nullptr;
    }

    Integers SizesOf(bool isReduced) const { return isReduced ? domain_.ReducedSizes() : domain_.sizes; }

    // Returns a bit for each output over it.
    uint64_t ChooseDomain()
    {
        uint64_t outputs = 0;
        for (const Stage::Part& part : stage_->parts) {
            rows::Domain domain{call_.ExtentsOf(part.domain), false, {}};
            if (part.reduced != kNone) {
                const ShapeValue& reduction = call_.ShapeValueOf(part.reduced);
                domain = {call_.ExtentsOf(reduction.parent), true, reduction.dims};
            }
            if (CountOf(domain.ReducedSizes()) == 0) {
                continue;
            }
            const bool joins =
                domain == domain_ || (domain.sizes == domain_.sizes && !(domain.reduces && domain_.reduces));
            NeedsOneLaunch(outputs == 0 || joins);
            domain_ = outputs == 0 || domain.reduces ? domain : domain_;
            outputs |= part.outputs.bits;
        }
        return outputs;
    }

    // Returns a bit for each input that they read.
    uint64_t AddOutputs(uint64_t wanted)
    {
        uint64_t read = 0;
        for (const Stage::Output& output : stage_->outputs) {
            const bool isStored =
                (wanted >> views_.size() & 1) != 0 && CountOf(SizesOf(output.isReduced)) > 0;
            views_.push_back(isStored ? Expanded(output.slot, output.isReduced)
                                      : Absent(Source::kNone, output.isReduced));
            read |= isStored ? output.reads.bits : 0;
        }
        return read;
    }

    void AddInputs(uint64_t read)
    {
        std::vector<rows::View> inputs;
        for (const auto& [slot, isReduced] : stage_->inputs) {
            const bool isLoaded = (read >> inputs.size() & 1) != 0 && CountOf(SizesOf(isReduced)) > 0 &&
                                  BroadcastsTo(call_.ExtentsOf(slot), SizesOf(isReduced));
            inputs.push_back(isLoaded ? Expanded(slot, isReduced) : Absent(Source::kNumber, isReduced));
        }
        views_.insert(views_.begin(), inputs.begin(), inputs.end());
    }

    static rows::View Absent(Source source, bool isReduced)
    {
        rows::View view;
        view.source = source;
        view.isReduced = isReduced;
        return view;
    }

    rows::View Expanded(int slot, bool isReduced) const
    {
        rows::View view = ViewOf(slot);
        view.isReduced = isReduced;
        view.layout = view.layout.Expanded(SizesOf(isReduced));
        if (view.rows) {
            view.rows->indices = view.rows->indices.Expanded(SizesOf(isReduced));
        }
        return view;
    }

    static rows::View Whole(int tensor, Stored stored, const Extents& shape)
    {
        rows::View view;
        view.source = Source::kMemory;
        view.dtype = FactsOf(stored)->dtype;
        view.base = reinterpret_cast<uint8_t*>(static_cast<uintptr_t>(tensor + 1) << kOffsetBits);
        view.layout = Strided::Contiguous(shape);
        return view;
    }

    rows::View Argument(int argument) const
    {
        const Parameter& parameter = checked_.Parameters()[argument];
        if (parameter.kind == Kind::kTensor && checked_.Has(argument)) {
            return Whole(parameter.index, checked_.StoredAs(argument), checked_.ShapeOf(argument));
        }
        rows::View view;
        view.number = checked_.NumberOf(argument);
        return view;
    }

    static rows::View Iota(const ShapeValue& iota, const Integers& sizes)
    {
        rows::View view = Absent(Source::kIota, false);
        view.dtype = Dtype::kInt64;
        view.layout = Strided::Counting(sizes, iota.dims);
        return view;
    }

    rows::View Lookup(const ShapeValue& lookup, const Integers& sizes) const
    {
        rows::View view = ViewOf(lookup.parent);
        const rows::View indices = ViewOf(lookup.indices);
        NeedsOneLaunch(indices.source == Source::kMemory);
        const Strided table = view.layout;
        view.layout = table.FirstRow().Expanded(sizes);
        view.rows = {indices.base,     indices.dtype,  indices.layout.ExpandedAtEnd(sizes),
                     table.strides[0], table.sizes[0], lookup.wraps};
        return view;
    }

    rows::View ViewOf(int slot) const
    {
        if (slot < kFirstSlot) {
            return Argument(slot);
        }
        const ShapeValue& step = call_.ShapeValueOf(slot);
        const Integers sizes = call_.ExtentsOf(slot);
        if (step.kind == ShapeValue::kResult) {
            return Whole(checked_.InputCount() + step.result, checked_.Results()[step.result].stored, sizes);
        }
        if (step.kind == ShapeValue::kIota || step.kind == ShapeValue::kLookup) {
            return step.kind == ShapeValue::kIota ? Iota(step, sizes) : Lookup(step, sizes);
        }
        NeedsOneLaunch(step.IsView());
        rows::View view = ViewOf(step.parent);
        const std::optional<Strided> layout = view.layout.Viewed(step, sizes, call_.SliceStart(slot));
        NeedsOneLaunch(layout.has_value());
        view.layout = *layout;
        if (view.rows) {
            view.rows->indices = *view.rows->indices.Viewed(step, sizes, call_.SliceStart(slot));
        }
        return view;
    }

    const TilingCall& checked_;
    DerivedCall call_;
    const Stage* stage_ = nullptr;
    rows::Domain domain_;
    std::vector<rows::View> views_;
};

}  // namespace opgen::registry
