// A call's arguments, by their position in the schema, and its results.
#pragma once

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>
#include <ATen/ops/empty.h>
#include <c10/core/DefaultDtype.h>

#include <algorithm>
#include <string>
#include <vector>

#include "_common/tiling/number.h"
#include "_common/tiling/promotion.h"

namespace opgen {

// In the order of Dtype.
constexpr at::ScalarType kTorchTypes[] = {at::kBool, at::kByte, at::kChar,     at::kShort, at::kInt,
                                          at::kLong, at::kHalf, at::kBFloat16, at::kFloat, at::kDouble};

inline at::ScalarType ToTorch(Dtype dtype) { return kTorchTypes[static_cast<int>(dtype)]; }

// PyTorch lets such a tensor stand beside those on any device.
inline bool IsHostNumber(const at::Tensor& tensor) { return tensor.is_cpu() && tensor.dim() == 0; }

struct NamedValue {
    const char* name;
    c10::IValue value;
    bool isDtype = false;
};

class Call {
public:
    Call(const char* name, std::vector<NamedValue> arguments, bool hasValues)
        : name_(name), arguments_(std::move(arguments)), hasValues_(hasValues)
    {
    }

    [[noreturn]] void Refuse(const std::string& message) const { TORCH_CHECK(false, name_, ": ", message); }

    void Require(bool holds, const char* message) const
    {
        if (!holds) {
            Refuse(message);
        }
    }

    // False under Meta, where looking at a number would fix it in the compiled graph.
    bool HasValues() const { return hasValues_; }
    bool Has(int index) const { return !arguments_[index].value.isNone(); }
    const at::Tensor& TensorAt(int index) const { return arguments_[index].value.toTensor(); }
    bool TextIs(int index, const char* text) const
    {
        return Has(index) && arguments_[index].value.toStringRef() == text;
    }
    bool IsNumber(int index) const { return TypeOf(index).rank == Rank::kNumber; }
    bool IsContiguous(int index) const
    {
        return !hasValues_ || !Has(index) || TensorAt(index).is_contiguous();
    }
    bool SameShape(int a, int b) const { return TensorAt(a).sym_sizes() == TensorAt(b).sym_sizes(); }
    int64_t Dim(int index) const { return Has(index) ? TensorAt(index).dim() : 0; }
    int64_t Size(int index, int dimension) const { return Has(index) ? TensorAt(index).size(dimension) : 1; }
    int64_t Numel(int index) const { return Has(index) ? TensorAt(index).numel() : 1; }
    Dtype DtypeOf(int index) const { return TypeOf(index).dtype; }
    Dtype DefaultFloat() const { return FromTorch(c10::get_default_dtype_as_scalartype()); }
    Dtype Floating(Dtype dtype) const { return IsFloating(dtype) ? dtype : DefaultFloat(); }

    Type TypeOf(int index) const
    {
        const c10::IValue& value = arguments_[index].value;
        if (value.isTensor()) {
            const at::Tensor& tensor = value.toTensor();
            Require(tensor.scalar_type() != at::kDouble || (tensor.dim() == 0 && !tensor.is_privateuseone()),
                    "float64 is not supported");
            return {FromTorch(tensor.scalar_type()), tensor.dim() > 0 ? Rank::kDimensioned : Rank::kZeroDim};
        }
        if (arguments_[index].isDtype && Has(index)) {
            return {FromTorch(value.toScalarType()), Rank::kDimensioned};
        }
        Require(!value.isComplexDouble(), "complex numbers are not supported");
        const bool isFloat = value.isDouble() || value.isSymFloat();
        const bool isInteger = value.isInt() || value.isSymInt();
        return {isFloat ? DefaultFloat() : isInteger ? Dtype::kInt64 : Dtype::kBool, Rank::kNumber};
    }

    // The type of a value that is computed from these tensors.
    Type Typed(Dtype dtype, std::initializer_list<int> tensors) const
    {
        Rank rank = Rank::kNumber;
        for (int tensor : tensors) {
            rank = std::max(rank, TypeOf(tensor).rank);
        }
        return {dtype, rank};
    }

    Number NumberOf(int index) const
    {
        const c10::IValue& value = arguments_[index].value;
        const at::Scalar number = !Has(index)        ? 0
                                  : value.isTensor() ? TensorAt(index).item()
                                                     : value.toScalar();
        return number.isFloatingPoint() ? Number(number.toDouble()) : Number(number.toLong());
    }

    bool Overlap(int a, int b) const
    {
        return hasValues_ && Has(a) && Has(b) && TensorAt(a).is_alias_of(TensorAt(b)) &&
               at::get_overlap_status(TensorAt(a), TensorAt(b)) != at::MemOverlapStatus::No;
    }

    // Those of the arguments that are given must promote to one of the dtypes.
    void RequireDtypes(std::initializer_list<int> arguments, std::initializer_list<Dtype> dtypes) const
    {
        std::vector<Type> types;
        for (int index : arguments) {
            if (Has(index)) {
                types.push_back(TypeOf(index));
            }
        }
        const Dtype promoted = Promote(types.data(), types.size());
        if (!types.empty() && std::find(dtypes.begin(), dtypes.end(), promoted) == dtypes.end()) {
            std::string supported;
            for (Dtype dtype : dtypes) {
                supported += (supported.empty() ? "" : ", ") + std::string(DtypeName(dtype));
            }
            Refuse(c10::str("got dtype ", DtypeName(promoted), "; supported: ", supported));
        }
    }

    // The one that all tensors are on.
    c10::Device Device() const
    {
        std::optional<c10::Device> device;
        for (const NamedValue& argument : arguments_) {
            if (argument.value.isTensor() && !IsHostNumber(argument.value.toTensor())) {
                const c10::Device own = argument.value.toTensor().device();
                TORCH_CHECK(own == device.value_or(own), name_, ": argument '", argument.name, "' is on ",
                            own, ", and an earlier one on ", *device);
                device = own;
            }
        }
        return device.value();
    }

    void AddResult(Dtype dtype, std::initializer_list<int> shapedBy)
    {
        Require(dtype != Dtype::kFloat64, "float64 is not supported");
        c10::SymDimVector shape;
        for (int index : shapedBy) {
            shape = Has(index) ? at::infer_size_symdimvector(shape, TensorAt(index).sym_sizes()) : shape;
        }
        results_.push_back({dtype, shape});
    }

    Dtype ResultDtype(size_t index) const { return results_[index].dtype; }

    at::Tensor NewResult(size_t index) const
    {
        return at::empty_symint(results_[index].shape,
                                at::device(Device()).dtype(ToTorch(ResultDtype(index))));
    }

    at::Tensor WrittenResult(size_t index, int argument) const
    {
        const at::Tensor& tensor = TensorAt(argument);
        Require(tensor.device() == Device(), "a tensor that is written must be on the device of the others");
        Require(c10::canCast(ToTorch(ResultDtype(index)), tensor.scalar_type()),
                "a result's type can't be cast to that of the tensor that is written");
        Require(tensor.sym_sizes().equals(results_[index].shape),
                "the shape of a tensor that is written doesn't match the broadcast shape");
        if (hasValues_) {
            at::assert_no_internal_overlap(tensor);
            for (const NamedValue& other : arguments_) {
                if (other.value.isTensor()) {
                    at::assert_no_partial_overlap(tensor, other.value.toTensor());
                }
            }
        }
        tensor.unsafeGetTensorImpl()->bump_version();  // or autograd would not know of the write
        return tensor;
    }

private:
    struct Result {
        Dtype dtype;
        c10::SymDimVector shape;
    };

    Dtype FromTorch(at::ScalarType type) const
    {
        const auto* found = std::find(std::begin(kTorchTypes), std::end(kTorchTypes), type);
        TORCH_CHECK(found != std::end(kTorchTypes), name_, ": dtype ", type, " is not supported");
        return static_cast<Dtype>(found - kTorchTypes);
    }

    const char* name_;
    std::vector<NamedValue> arguments_;
    bool hasValues_;
    std::vector<Result> results_;
};

}  // namespace opgen
