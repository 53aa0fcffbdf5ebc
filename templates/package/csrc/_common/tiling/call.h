// An operator's arguments, as its own host code reads them. Nothing here knows of PyTorch.
#pragma once

#include <initializer_list>
#include <string>

#include "_common/tiling/number.h"
#include "_common/tiling/promotion.h"

namespace opgen {

// Arguments go by their position in the schema. What the host derives from them is numbered on from here.
constexpr int kFirstSlot = 128;
constexpr int Derived(int number) { return kFirstSlot + number; }
constexpr int kFromArgument = -1;  // as `steps`: all of them, from an argument's own strides

class Call {
public:
    [[noreturn]] virtual void Refuse(const std::string& message) const = 0;
    virtual bool Has(int argument) const = 0;
    virtual Type TypeOf(int argument) const = 0;
    virtual Number NumberOf(int argument) const = 0;
    virtual bool TextIs(int argument, const char* text) const = 0;
    virtual int64_t Dim(int argument) const = 0;
    virtual int64_t Size(int argument, int dimension) const = 0;
    virtual double FloatItem(int /*list*/, int /*at*/) const { return 0; }  // where there are such lists
    virtual Dtype DefaultFloat() const = 0;
    virtual int64_t ReducedCount(int /*slot*/) const
    {
        return 1;
    }  // of the elements that go into each result

    // A call without addresses and strides has contiguous tensors that lie apart.
    virtual bool Overlap(int /*first*/, int /*second*/) const { return false; }
    virtual bool IsContiguous(int /*argument*/) const { return true; }
    // Whether strides can describe a view, so many steps from a contiguous tensor.
    virtual bool StridesAllow(int /*view*/, int /*steps*/) const { return true; }

    Dtype DtypeOf(int argument) const { return TypeOf(argument).dtype; }
    bool IsNumber(int argument) const { return TypeOf(argument).rank == Rank::kNumber; }
    Dtype Floating(Dtype dtype) const { return IsFloating(dtype) ? dtype : DefaultFloat(); }

    // The type of a value that is computed from these tensors.
    Type Typed(Dtype dtype, std::initializer_list<int> tensors) const
    {
        Rank rank = Rank::kNumber;
        for (int tensor : tensors) {
            rank = TypeOf(tensor).rank > rank ? TypeOf(tensor).rank : rank;
        }
        return {dtype, rank};
    }

    int64_t Numel(int argument) const
    {
        int64_t product = 1;
        for (int dimension = 0; dimension < Dim(argument); ++dimension) {
            product *= Size(argument, dimension);
        }
        return product;
    }

    bool SameShape(int first, int second) const
    {
        bool same = Dim(first) == Dim(second);
        for (int dimension = 0; same && dimension < Dim(first); ++dimension) {
            same = Size(first, dimension) == Size(second, dimension);
        }
        return same;
    }

protected:
    ~Call() = default;
};

}  // namespace opgen
