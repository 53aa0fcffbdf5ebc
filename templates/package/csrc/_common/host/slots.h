// The shapes, views and lists of integers that an operator derives from its arguments, each under a number.
// Sizes stay symbolic. What PyTorch would refuse, these refuse.
#pragma once

#include <initializer_list>
#include <string>

#include "_common/host/extent.h"
#include "_common/host/shape_value.h"

namespace opgen {

using Sizes = std::vector<Extent>;

// Each function that defines a slot takes that slot first. Every other int is a slot or an argument.
class Slots {
public:
    [[noreturn]] virtual void Refuse(const std::string& message) const = 0;
    virtual Sym SymOf(int argument) const = 0;

    Sizes SizesOf(int slot) const;
    Sym SymSize(int slot, const Sym& dim) const;
    Sym SymNumel(int slot) const;
    Sym SymReducedCount(int reduced) const;
    bool HaveSameSizes(int first, int second) const;
    const ShapeValue& ShapeValueOf(int slot) const { return entries_[slot - kFirstSlot].derivation; }
    int64_t SliceStart(int slot) const { return Fixed(entries_[slot - kFirstSlot].start); }
    Remapping RemappingOf(int slot) const;

    // An integer, or all those of a list.
    struct Item {
        Item(const Sym& given) : number(given) {}
        Item(int list) : slot(list) {}
        std::optional<Sym> number;
        int slot = 0;
    };
    void List(int slot, std::initializer_list<Item> items);
    void Sublist(int slot, int list, const Sym& start, const Sym& stop);
    void LastDims(int slot, int list);  // as many as the list is long
    void Reversed(int slot, int list);
    void Totals(int slot, int list, const Sym& areSizes);  // of its first 0, 1, ... items
    // These two align their lists at the end, and take a missing item as 1.
    void Interleaved(int slot, int first, int second);
    void Products(int slot, int first, int second);
    void UnitDims(int slot, int shape,
                  int joint);  // those of the joint shape that the first lacks or has as 1
    void Shape(int slot, int list);
    // The shape of arange. Into int64, the numbers are truncated first.
    void Range(int slot, const Sym& start, const Sym& end, const Sym& step, const Sym& isInt64);
    void Broadcast(int slot, std::initializer_list<int> shapes);
    void Concatenation(int slot, const Sym& dim, std::initializer_list<int> shapes);
    void Reduced(int slot, int parent, int dims, const Sym& noneIsAll);
    // What a sort along the one reduced dimension keeps. SliceStart gives the first.
    void Ranks(int slot, int reduced, const Sym& first, const Sym& count);
    // The shape that windows leave along a dimension from the end. The list has their size, stride, padding,
    // dilation and option.
    void Windows(int slot, int parent, Windowing kind, const Sym& dim, const Sym& count, int list,
                 const Sym& factor);

    void Expand(int slot, int parent, int sizes);
    void Slice(int slot, int parent, const Sym& dim, const Sym& start, const Sym& stop, const Sym& step);
    void Narrow(int slot, int parent, const Sym& dim, const Sym& start, const Sym& length);
    void Crop(int slot, int parent, int sizes);  // the start of every dimension
    void Permute(int slot, int parent, int dims);
    void Transpose(int slot, int parent, const Sym& first, const Sym& second);
    void Unfold(int slot, int parent, const Sym& dim, const Sym& size, const Sym& step);
    void Diagonal(int slot, int parent, const Sym& offset, const Sym& first, const Sym& second);
    void Pad(int slot, int parent, int amounts, const Sym& mode, const Sym& fill);
    void Flip(int slot, int parent, int dims);
    void Roll(int slot, int parent, int shifts, int dims);
    void Unsqueeze(int slot, int parent, const Sym& dim);
    void Squeeze(int slot, int parent, int dims);
    void DropReduced(int slot, int parent, int reduced, const Sym& keepdim);
    void Unflatten(int slot, int parent, const Sym& dim, int sizes);
    void SplitDims(int slot, int parent, int sizes) { Reshape(slot, parent, sizes); }
    void Flatten(int slot, int parent, const Sym& first, const Sym& last);
    void Reshape(int slot, int parent, int sizes);

    void Lookup(int slot, int table, int indices, const Sym& dim, Indexing indexing);
    void Index(int slot, int shape, const Sym& dim);
    void Position(int slot, int reduced);  // among the elements that are reduced together
    void Temporary(int slot, int shape, Dtype dtype, const Sym& /*serial*/);
    void Result(int slot, int shape, const Sym& result);
    void Gradient(int slot, int parent);

protected:
    ~Slots() = default;
    // Those of a tensor, the items of a list, and none for anything else.
    virtual Sizes ArgumentSizes(int argument) const = 0;
    virtual std::string Described(int slot) const = 0;

private:
    struct Entry {
        ShapeValue derivation;
        Sizes sizes;
        Extent start;
        Sizes shifts{};
    };

    Entry& Define(int slot, ShapeValue::Kind kind, int parent, Sizes sizes);
    Entry& DefineRemap(int slot, Remap kind, int parent);  // as yet it changes nothing
    // As in PyTorch, a 0-dim tensor has the dimensions 0 and -1.
    int64_t Wrapped(int64_t dim, size_t rank) const;
    Integers DimsOf(int list, size_t rank) const;
    Sizes Inferred(int list, const Extent& elements) const;
    // As gather demands of its index, in every dimension but this one.
    void CheckWithin(int inner, int outer, int64_t exceptDim) const;
    void SliceBetween(int slot, int parent, int64_t dim, const Extent& start, const Extent& stop,
                      int64_t step);

    std::vector<Entry> entries_;
};

}  // namespace opgen
