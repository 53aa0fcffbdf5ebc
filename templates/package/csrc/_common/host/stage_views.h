// From a call's slots to views of real tensors.
#pragma once

#include <functional>
#include <map>

#include "_common/host/row_launch.h"

namespace opgen {

class StageViews {
public:
    explicit StageViews(const TorchCall& call) : call_(call) {}

    Integers SizesOf(int slot) const;
    // What a view is a view of.
    int Root(int slot) const;
    // Its root or, behind a lookup, the table's.
    int Owner(int slot) const;
    // The view that the reshapes at the end of this one begin from.
    int BeforeReshapes(int slot) const
    {
        return Is(slot, ShapeValue::kReshape) ? BeforeReshapes(call_.ShapeValueOf(slot).parent) : slot;
    }
    bool Is(int slot, ShapeValue::Kind kind) const
    {
        return slot >= kFirstSlot && call_.ShapeValueOf(slot).kind == kind;
    }

    // Sets the tensor behind a result, or behind the gradient of a temporary.
    void Bind(int root, const at::Tensor& tensor) { tensors_[root] = tensor; }
    void BindGradient(int root, const at::Tensor& tensor) { gradients_[root] = tensor; }

    // The steps from `from` to `slot`, applied to a layout. None if that would need a copy.
    std::optional<Strided> Follow(int from, int slot, const Strided& layout) const;
    std::optional<TensorPart> Find(int slot) { return Resolve(slot, false, false); }
    // It copies where a reshape or a remapping needs that.
    TensorPart Read(int slot) { return *Resolve(slot, true, false); }
    // A lookup's view of this table. The indices of a store are made contiguous.
    TensorPart LookUp(int lookup, const TensorPart& table, bool isStored);

    // Stores the view in the target, if it is a remapping of memory and that needs no conversion.
    bool RemapDirectly(int slot, const TensorPart& target);
    // A later launch may find other elements in the tensors that were remapped.
    void ForgetRemapped() { remapped_.clear(); }

    RemapFunction remap = nullptr;

private:
    std::optional<TensorPart> Resolve(int slot, bool mayCopy, bool ofGradient);
    TensorPart Argument(int argument);
    TensorPart Remapped(int slot, TensorPart source);

    const TorchCall& call_;
    std::map<int, at::Tensor> tensors_;
    std::map<int, at::Tensor> gradients_;
    std::map<int, TensorPart> remapped_;
};

}  // namespace opgen
