// A checked call, with the shapes and views that its formula derives from the arguments.
#pragma once

#include "_common/host/slots.h"
#include "_common/host/strided.h"
#include "_common/registry/checked_call.h"

namespace opgen {
struct Stage;
}

namespace opgen::registry {

class DerivedCall : public Call, public Slots {
public:
    // The results go to `recipient`, unless they are known already.
    DerivedCall(const CheckedCall& call, CheckedCall* recipient) : call_(call), recipient_(recipient) {}
    virtual ~DerivedCall() = default;

    bool Has(int slot) const override { return call_.Has(slot); }
    Number NumberOf(int argument) const override { return call_.NumberOf(argument); }
    Sym SymOf(int argument) const override { return Sym(NumberOf(argument)); }
    bool TextIs(int argument, const char* text) const override { return call_.TextIs(argument, text); }
    Dtype DefaultFloat() const override { return call_.DefaultFloat(); }
    int64_t Dim(int slot) const override { return static_cast<int64_t>(SizesOf(slot).size()); }
    int64_t Size(int slot, int dimension) const override
    {
        return Has(slot) ? SymSize(slot, Sym(dimension)).Integer() : 1;
    }
    int64_t ReducedCount(int slot) const override { return SymReducedCount(slot).Integer(); }
    Type TypeOf(int slot) const override
    {
        return slot < kFirstSlot ? call_.TypeOf(slot)
                                 : Type{Dtype::kBool, Dim(slot) > 0 ? Rank::kDimensioned : Rank::kZeroDim};
    }

    bool StridesAllow(int view, int steps) const override { return LayoutOf(view, steps).has_value(); }

    Extents ExtentsOf(int slot) const
    {
        Extents extents;
        for (const Extent& size : SizesOf(slot)) {
            extents.push_back(Fixed(size));
        }
        return extents;
    }

    void RequireDtypes(std::initializer_list<int>, std::initializer_list<Dtype>) const {}
    [[noreturn]] void Refuse(const std::string& message) const override { call_.Refuse(message); }
    void Require(bool holds, const char* message) const { call_.Require(holds, message); }
    bool HasValues() const { return true; }
    void AddStage(const Stage& stage) { stages_.push_back(&stage); }
    const std::vector<const Stage*>& Stages() const { return stages_; }
    bool AsksForGradient(size_t tensor) const { return call_.AsksForGradient(tensor); }
    void GradientComesIn(int result, int argument) { incoming_.emplace_back(result, argument); }
    const std::vector<std::pair<int, int>>& IncomingGradients() const { return incoming_; }

    // It is shaped by arguments, or by one slot.
    void AddResult(Dtype dtype, std::initializer_list<int> shapedBy)
    {
        if (recipient_ != nullptr && *shapedBy.begin() < kFirstSlot) {
            recipient_->AddResult(dtype, shapedBy);
        } else if (recipient_ != nullptr) {
            recipient_->AddShapedResult(dtype, ExtentsOf(*shapedBy.begin()));
        }
    }

private:
    // Of a view that is so many steps from a contiguous tensor. None if it would need a copy.
    std::optional<Strided> LayoutOf(int view, int steps) const
    {
        if (view < kFirstSlot || steps == 0) {
            return Strided::Contiguous(ExtentsOf(view));
        }
        const std::optional<Strided> parent = LayoutOf(ShapeValueOf(view).parent, steps - 1);
        return parent ? parent->Viewed(ShapeValueOf(view), ExtentsOf(view), SliceStart(view)) : std::nullopt;
    }

    Sizes ArgumentSizes(int argument) const override
    {
        const Extents& extents = call_.ShapeOf(argument);
        return {extents.begin(), extents.end()};
    }
    std::string Described(int slot) const override { return call_.Named(slot); }

    const CheckedCall& call_;
    CheckedCall* recipient_;
    std::vector<const Stage*> stages_;
    std::vector<std::pair<int, int>> incoming_;
};

}  // namespace opgen::registry
