// A call through the registry, while its arguments are checked and its results are worked out.
// Failures throw std::runtime_error, which must be caught before it reaches CANN.
#pragma once

#include <memory>
#include <numeric>

#include "_common/registry/broadcast.h"
#include "_common/tiling/call.h"

namespace opgen::registry {

class CheckedCall : public Call {
public:
    using InferFunction = void (*)(CheckedCall&);

    CheckedCall(const Schema& schema, std::vector<Value> values, InferFunction infer)
        : schema_(schema), values_(std::move(values)), shared_(schema.dtypes.front())
    {
        CheckTensors();
        CheckAttributes();
        infer(*this);
        CheckWritten();
        if (IsGradient()) {
            TurnToGradients();
        }
    }
    CheckedCall(const CheckedCall&) = delete;
    virtual ~CheckedCall() = default;

    bool Has(int argument) const final { return argument >= kFirstSlot || values_[argument].given; }
    bool TextIs(int argument, const char* text) const final
    {
        return Has(argument) && values_[argument].text == text;
    }
    Dtype DefaultFloat() const final { return Dtype::kFloat32; }

    Type TypeOf(int argument) const final
    {
        if (argument >= kFirstSlot) {
            return derived_ ? derived_->TypeOf(argument) : Type{Dtype::kBool, Rank::kDimensioned};
        }
        const Value& value = values_[argument];
        switch (schema_.parameters[argument].kind) {
            case Kind::kTensor:
                return {FactsOf(value.stored)->dtype,
                        value.shape.empty() ? Rank::kZeroDim : Rank::kDimensioned};
            case Kind::kDtype:
                return {FactsOf(value.stored)->dtype, Rank::kDimensioned};
            case Kind::kBool:
                return {Dtype::kBool, Rank::kNumber};
            default:
                return {value.number.IsFloat() ? DefaultFloat() : Dtype::kInt64, Rank::kNumber};
        }
    }

    Number NumberOf(int argument) const final { return values_[argument].number; }

    int64_t Dim(int argument) const final
    {
        if (argument >= kFirstSlot && derived_) {
            return derived_->Dim(argument);
        }
        if (argument >= kFirstSlot || (IsTensor(argument) && ShapeOf(argument) == Extents{kUnknownRank})) {
            Refuse("the formula needs the rank of " + Named(argument) + ", which is not known yet");
        }
        return static_cast<int64_t>(ShapeOf(argument).size());
    }

    int64_t Size(int argument, int dimension) const final
    {
        if (argument >= kFirstSlot && derived_) {
            return derived_->Size(argument, dimension);
        }
        if (!Has(argument)) {
            return 1;
        }
        if (dimension >= Dim(argument) || dimension < -Dim(argument)) {
            Refuse(Named(argument) + " has no dimension " + std::to_string(dimension));
        }
        const int64_t extent = ShapeOf(argument)[dimension < 0 ? dimension + Dim(argument) : dimension];
        if (extent < 0 && IsTensor(argument)) {
            Refuse("the formula needs the shape of " + Named(argument) + ", which is not known yet");
        }
        return extent;
    }

    // What an operator's Infer function calls.

    // The constructor has already held each tensor to a stricter rule.
    void RequireDtypes(std::initializer_list<int>, std::initializer_list<Dtype>) const {}
    [[noreturn]] void Refuse(const std::string& message) const final { throw std::runtime_error(message); }
    void Require(bool holds, const char* message) const
    {
        if (!holds) {
            Refuse(message);
        }
    }
    bool HasValues() const
    {
        bool known = true;
        for (int argument = 0; argument < ArgumentCount(); ++argument) {
            known = known && (!IsTensor(argument) || IsKnown(ShapeOf(argument)));
        }
        return known;
    }

    void AddResult(Dtype dtype, std::initializer_list<int> shapedBy)
    {
        Extents shape;
        for (int argument : shapedBy) {
            const std::optional<Extents> together = Broadcast(shape, ShapeOf(argument));
            if (!together) {
                Refuse(Named(argument) + " has shape " + TextOf(ShapeOf(argument)) +
                       ", which does not broadcast with " + TextOf(shape));
            }
            shape = *together;
        }
        if (!results_.empty() && HasValues() && shape != ResultShape()) {
            Refuse("the results would have shapes " + TextOf(ResultShape()) + " and " + TextOf(shape) +
                   ", and one launch gives one shape; expand the inputs first");
        }
        AddShapedResult(dtype, shape);
    }

    void AddShapedResult(Dtype dtype, const Extents& shape)
    {
        const auto times = [](double product, int64_t extent) {
            return product * static_cast<double>(extent);
        };
        if (IsKnown(shape) && std::accumulate(shape.begin(), shape.end(), 1.0, times) >= kTooManyElements) {
            Refuse("a result would have shape " + TextOf(shape) + ", which no memory holds");
        }
        const bool isComplex =
            FactsOf(shared_)->isComplex && Lists(schema_.complexResults, static_cast<int>(results_.size()));
        resultShape_ = results_.empty() ? shape : resultShape_;
        results_.emplace_back(static_cast<int>(StoredFor(dtype, isComplex)), shape);
    }

    // The call that knows the shapes of the formula's own values.
    void Keep(std::shared_ptr<const Call> derived) { derived_ = std::move(derived); }

    // What comes of it.

    const std::vector<Value>& Results() const { return results_; }
    // That of the formula's first result, also in a gradient.
    const Extents& ResultShape() const { return resultShape_; }
    bool IsEmpty() const
    {
        return std::all_of(results_.begin(), results_.end(),
                           [](const Value& result) { return ElementsIn(result.shape) == 0; });
    }
    int InputCount() const
    {
        const auto isInput = [](const Parameter& parameter) {
            return parameter.kind == Kind::kTensor && parameter.index != kNoIndex;
        };
        return static_cast<int>(std::count_if(Parameters().begin(), Parameters().end(), isInput));
    }
    std::string Named(int argument) const
    {
        return argument < kFirstSlot ? std::string("'") + Parameters()[argument].name + "'"
                                     : "a value in the formula";
    }
    const std::vector<Parameter>& Parameters() const { return schema_.parameters; }
    const Extents& ShapeOf(int argument) const { return values_[argument].shape; }
    Stored StoredAs(int argument) const { return values_[argument].stored; }
    Stored SharedDtype() const { return shared_; }
    // A tensor that does not broadcast to the results gives the formula only its dtype or its shape.
    bool IsOperand(int argument) const
    {
        return IsTensor(argument) && Has(argument) &&
               Broadcast(ResultShape(), ShapeOf(argument)) == ResultShape();
    }

    bool IsGradient() const { return !schema_.gradients.empty(); }
    // The output that a tensor's gradient goes to, if it has one and that is wanted.
    std::optional<int> GradientOutput(int argument) const
    {
        for (size_t output = 0; output < schema_.gradients.size(); ++output) {
            const auto [tensor, flag] = schema_.gradients[output];
            if (tensor == argument && Has(tensor) && IsFloating(DtypeOf(tensor)) &&
                (flag == kNoIndex || bool(NumberOf(flag)))) {
                return static_cast<int>(output);
            }
        }
        return std::nullopt;
    }
    // Of the formula's n-th tensor.
    bool AsksForGradient(size_t tensor) const
    {
        int argument = 0;
        while (!IsTensor(argument) || tensor-- > 0) {
            ++argument;
        }
        return GradientOutput(argument).has_value();
    }

    void CheckOutput(size_t index, const Value& output) const
    {
        const Value& result = results_[index];
        if (!output.given || output.stored != result.stored || !StandsFor(output.shape, result.shape)) {
            const std::string found = output.given ? NameOf(output.stored) + TextOf(output.shape) : "missing";
            Refuse("output " + std::to_string(index) + " is " + found + ", and must be " +
                   NameOf(result.stored) + TextOf(result.shape));
        }
    }

protected:
    bool IsTensor(int argument) const { return schema_.parameters[argument].kind == Kind::kTensor; }
    int ArgumentCount() const { return static_cast<int>(values_.size()); }

private:
    static constexpr double kTooManyElements = 0x1p52;

    template <typename T>
    static bool Lists(const std::vector<T>& items, T item)
    {
        return std::find(items.begin(), items.end(), item) != items.end();
    }

    // The graph engine may store a 0-dim tensor as one of shape [1].
    static bool StandsFor(const Extents& stored, const Extents& shape)
    {
        return stored == shape || (shape.empty() && stored == Extents{1});
    }

    void CheckDtype(int argument, const std::vector<Stored>& allowed) const
    {
        if (Lists(allowed, StoredAs(argument))) {
            return;
        }
        std::string names;
        for (Stored dtype : allowed) {
            names += (names.empty() ? "" : ", ") + NameOf(dtype);
        }
        Refuse(Named(argument) + " has dtype " + NameOf(StoredAs(argument)) + "; supported: " + names);
    }

    void CheckTensors()
    {
        std::optional<int> leader;
        std::optional<int> absent;
        std::optional<int> afterAbsent;
        for (int argument = 0; argument < ArgumentCount(); ++argument) {
            const Parameter& parameter = schema_.parameters[argument];
            if (!Has(argument) && !parameter.optional) {
                Refuse(Named(argument) + " is missing");
            }
            if (!IsTensor(argument)) {
                continue;
            }
            if (!Has(argument)) {
                absent = absent.value_or(argument);
                continue;
            }
            afterAbsent = absent ? std::optional<int>(argument) : std::nullopt;
            CheckDtype(argument, parameter.ownDtypes.empty() ? schema_.dtypes : parameter.ownDtypes);
            if (parameter.ownDtypes.empty()) {
                leader = leader.value_or(argument);
                shared_ = StoredAs(*leader);
                if (StoredAs(argument) != shared_) {
                    Refuse(Named(argument) + " has dtype " + NameOf(StoredAs(argument)) +
                           ", and must have that of " + Named(*leader) + ", " + NameOf(shared_));
                }
            }
        }
        // An AI CPU kernel is told how many inputs there are, and not which. So inference must refuse for it.
        if (afterAbsent && schema_.hasAiCpuKernel) {
            Refuse("on the AI CPU, " + Named(*absent) + " cannot be left out when " + Named(*afterAbsent) +
                   " is given");
        }
    }

    void CheckAttributes()
    {
        bool namesFloat = false;
        for (int argument = 0; argument < ArgumentCount(); ++argument) {
            if (const Parameter& parameter = Parameters()[argument];
                parameter.kind == Kind::kDtype && Has(argument)) {
                CheckDtype(argument, parameter.ownDtypes);
                namesFloat = namesFloat || IsFloating(DtypeOf(argument));
            }
        }
        // Among floats a Scalar is a float. Otherwise a whole one is an integer.
        const bool isAmongFloats = InputCount() > 0 ? IsFloating(FactsOf(shared_)->dtype) : namesFloat;
        for (int argument = 0; argument < ArgumentCount() && !isAmongFloats; ++argument) {
            Number& number = values_[argument].number;
            if (Parameters()[argument].kind == Kind::kScalar && number == number.Integer()) {
                number = number.Integer();
            } else if (Parameters()[argument].kind == Kind::kScalar && InputCount() > 0) {
                Refuse(Named(argument) + " must be a whole number beside integer tensors");
            }
        }
        // From here on, the caller may have meant a neighbour that the attribute cannot hold.
        constexpr double kFirstSharedFloat = 0x1p24;
        for (int argument = 0; argument < ArgumentCount(); ++argument) {
            const Parameter& parameter = Parameters()[argument];
            const bool isExact =
                parameter.decidesShape || (parameter.kind == Kind::kScalar && !isAmongFloats);
            if (isExact && std::fabs(values_[argument].number.Real()) >= kFirstSharedFloat) {
                Refuse(Named(argument) +
                       " must be below 2^24 in size: a float32 attribute rounds larger integers");
            }
        }
    }

    // Written arguments are the last results.
    void CheckWritten()
    {
        auto result = results_.rbegin();
        for (int argument = ArgumentCount() - 1; argument >= 0; --argument) {
            if (!schema_.parameters[argument].written) {
                continue;
            }
            if (HasValues() && result->shape != ShapeOf(argument)) {
                Refuse(Named(argument) + " has shape " + TextOf(ShapeOf(argument)) +
                       ", and cannot be written with " + TextOf(result->shape));
            }
            *result++ = values_[argument];
        }
    }

    // The formula's results say what their gradients must be. A gradient that is not wanted has no elements.
    void TurnToGradients()
    {
        for (int argument = 0; argument < ArgumentCount(); ++argument) {
            if (!IsTensor(argument) || !Has(argument) || Parameters()[argument].result == kNoResult) {
                continue;
            }
            Value& gradient = values_[argument];
            const Value& result = results_[Parameters()[argument].result];
            // Without shapes, a 0-dim tensor would promote like any other.
            if (HasValues() &&
                (gradient.stored != result.stored || !StandsFor(gradient.shape, result.shape))) {
                Refuse(Named(argument) + " is " + NameOf(gradient.stored) + TextOf(gradient.shape) +
                       ", and must be " + NameOf(result.stored) + TextOf(result.shape));
            }
            gradient.shape = HasValues() ? result.shape : gradient.shape;
        }
        results_.clear();
        for (const Gradient& gradient : schema_.gradients) {
            const std::vector<Stored>& own = Parameters()[gradient.tensor].ownDtypes;
            const Stored stored = Has(gradient.tensor) ? StoredAs(gradient.tensor)
                                  : own.empty()        ? shared_
                                                       : own.front();
            results_.emplace_back(
                static_cast<int>(IsFloating(FactsOf(stored)->dtype) ? stored : Stored::kFloat32),
                GradientOutput(gradient.tensor) ? ShapeOf(gradient.tensor) : Extents{0});
        }
    }

    const Schema& schema_;
    std::vector<Value> values_;
    Stored shared_;
    std::vector<Value> results_;
    Extents resultShape_;
    std::shared_ptr<const Call> derived_;
};

}  // namespace opgen::registry
