// Where each argument of an operator's PyTorch schema lies among its node's inputs and attributes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "_common/registry/stored.h"
#include "_common/tiling/number.h"

namespace opgen::registry {

using Extents = std::vector<int64_t>;

// While a graph is compiled, an extent may be unknown, or a whole shape, which then has this one extent.
constexpr int64_t kUnknownExtent = -1;
constexpr int64_t kUnknownRank = -2;

// A float attribute has 32 bits. One that stands for a short decimal is read as that decimal, so that
// 1 - 0.999 and float64 results are what the caller meant.
inline double Meant(float value)
{
    char text[32];
    std::snprintf(text, sizeof(text), "%.6g", static_cast<double>(value));
    const double decimal = std::strtod(text, nullptr);
    const bool isInteger = value == std::trunc(value) && std::fabs(value) <= 0x1p63f;
    return !isInteger && static_cast<float>(decimal) == value ? decimal : value;
}

// An argument of one call.
struct Value {
    bool given = false;
    Stored stored = Stored::kFloat32;
    Extents shape;  // or the items of a list
    Number number = 0;
    std::string text;

    Value() = default;
    explicit Value(float real) : given(true), number(Meant(real)) {}
    explicit Value(int64_t integer) : given(true), number(integer) {}
    explicit Value(bool truth) : given(true), number(truth) {}
    explicit Value(Extents items) : given(true), shape(std::move(items)) {}
    explicit Value(const char* words) : given(true), text(words) {}
    Value(int dtype, Extents extents)
        : given(true), stored(static_cast<Stored>(dtype)), shape(std::move(extents))
    {
    }
};

// A Scalar is a float attribute, which may count as an integer. A dtype is an integer attribute, and None if
// it is negative. A device is no attribute at all.
enum class Kind { kTensor, kScalar, kFloat, kInt, kBool, kString, kListInt, kDtype, kDevice };

constexpr int kNoIndex = -1;
constexpr int kNoResult = -1;

struct Parameter {
    const char* name;
    int index;  // among the inputs or among the attributes, or kNoIndex for what a node does not have
    Kind kind;
    std::vector<Stored> ownDtypes = {};  // none for a tensor that shares the operator's dtype
    bool optional = false;
    bool written = false;
    Value fallback = {};
    const char* flag = nullptr;  // the next attribute, which says whether this one is given
    bool flagFallback = false;
    bool decidesShape = false;  // a float attribute from which a length follows
    int result = kNoResult;     // of the forward operator: the one whose gradient it is, or says is given

    Parameter& Optional()
    {
        optional = true;
        return *this;
    }
    Parameter& DecidingShape()
    {
        decidesShape = true;
        return *this;
    }
    Parameter& OfResult(int number)
    {
        result = number;
        return *this;
    }
    Parameter& Written()
    {
        written = true;
        return *this;
    }
    template <typename T>
    Parameter& Default(T value)
    {
        fallback = Value(value);
        return *this;
    }
    Parameter& GivenIf(const char* attribute, bool byDefault)
    {
        flag = attribute;
        flagFallback = byDefault;
        return Optional();
    }
};

inline Parameter Input(const char* name, int index, std::vector<Stored> ownDtypes = {})
{
    return {name, index, Kind::kTensor, std::move(ownDtypes)};
}

inline Parameter Attribute(const char* name, int index, Kind kind, std::vector<Stored> ownDtypes = {})
{
    return {name, index, kind, std::move(ownDtypes)};
}

inline Parameter Device(const char* name) { return Attribute(name, kNoIndex, Kind::kDevice).Optional(); }

// An output of a gradient operator.
struct Gradient {
    int tensor;
    int flag = kNoIndex;  // the argument that says whether it is wanted
};

struct Schema {
    std::vector<Parameter> parameters;
    std::vector<Stored> dtypes;       // one of which the main tensors share
    std::vector<int> complexResults;  // those that are complex when the main tensors are
    bool hasAiCpuKernel;
    std::vector<Gradient> gradients = {};
};

// A Source has Tensor(parameter) and Attribute(parameter), which give Value() for what is absent.
template <typename Source>
std::vector<Value> ReadArguments(const Schema& schema, const Source& source)
{
    std::vector<Value> values;
    for (const Parameter& parameter : schema.parameters) {
        const Value read = parameter.index == kNoIndex       ? Value()
                           : parameter.kind == Kind::kTensor ? source.Tensor(parameter)
                                                             : source.Attribute(parameter);
        values.push_back(read.given ? read : parameter.fallback);
        if (parameter.kind == Kind::kDtype && values.back().given) {
            values.back() = values.back().number < 0
                                ? Value()
                                : Value(Minimum(values.back().number, INT32_MAX).Low(), {});
        }
        if (parameter.kind == Kind::kBool && parameter.result != kNoResult) {
            // The tensor comes before this.
            const auto isTheGradient = [&](const Parameter& other) {
                return other.result == parameter.result;
            };
            const auto gradient =
                std::find_if(schema.parameters.begin(), schema.parameters.end(), isTheGradient);
            values.back() = Value(values[gradient - schema.parameters.begin()].given);
        }
        if (parameter.flag != nullptr) {
            const Value flag = source.Attribute(Attribute(parameter.flag, parameter.index + 1, Kind::kBool));
            if (!(flag.given ? bool(flag.number) : parameter.flagFallback)) {
                values.back() = Value();
            }
        }
    }
    return values;
}

}  // namespace opgen::registry
