// The code that turns stages into launches is written over PyTorch's tensors. Here a tensor is a place among
// the entry's parameters or in the workspace. That code finds opgen::at first,
// which cannot clash with PyTorch's own.
#pragma once

#include <memory>

#include "_common/host/strided.h"

namespace opgen {

namespace registry {
class Memory;
}

namespace c10 {

using Device = registry::Memory*;

template <typename T>
struct ArrayRef : std::vector<T> {
    using std::vector<T>::vector;
    ArrayRef(const std::vector<T>& items) : std::vector<T>(items) {}

    std::vector<T> vec() const { return *this; }
    bool equals(const ArrayRef& other) const { return *this == other; }
};

}  // namespace c10

namespace at {

using ScalarType = Dtype;
constexpr ScalarType kFloat = Dtype::kFloat32;

struct TensorOptions {
    c10::Device memory;
    ScalarType type;

    TensorOptions dtype(ScalarType other) const { return {memory, other}; }
};

inline TensorOptions device(c10::Device memory) { return {memory, kFloat}; }

class Tensor {
public:
    Tensor() = default;
    Tensor(const TensorOptions& kind, uint8_t* address, const Strided& layout)
        : place_(std::make_shared<Place>(Place{kind, address, layout}))
    {
    }

    bool defined() const { return place_ != nullptr; }
    bool is_same(const Tensor& other) const { return place_ == other.place_; }
    TensorOptions options() const { return place_->options; }
    ScalarType scalar_type() const { return place_->options.type; }
    uint8_t* data_ptr() const { return place_->address; }
    int64_t storage_offset() const { return 0; }
    c10::ArrayRef<int64_t> sizes() const { return place_->layout.sizes; }
    c10::ArrayRef<int64_t> sym_sizes() const { return sizes(); }
    c10::ArrayRef<int64_t> strides() const { return place_->layout.strides; }
    int64_t numel() const { return place_->layout.Count(); }
    bool is_contiguous() const { return place_->layout == Strided::Contiguous(sizes()); }

    Tensor as_strided(const Integers& shape, const Integers& steps, int64_t offset) const
    {
        return {options(), data_ptr() + offset * ElementBytes(scalar_type()), Strided::Of(shape, steps)};
    }
    // Of a contiguous tensor.
    Tensor view(const Integers& shape) const { return {options(), data_ptr(), Strided::Contiguous(shape)}; }
    Tensor view(int /*all*/) const { return view(Integers{numel()}); }

private:
    struct Place {
        TensorOptions options;
        uint8_t* address;
        Strided layout;
    };

    std::shared_ptr<const Place> place_;
};

}  // namespace at

namespace registry {

class Memory {
public:
    virtual uint8_t* Allocate(int64_t bytes) = 0;

protected:
    ~Memory() = default;
};

}  // namespace registry

namespace at {

inline Tensor empty(const Integers& sizes, const TensorOptions& options)
{
    return {options, options.memory->Allocate(CountOf(sizes) * ElementBytes(options.type)),
            Strided::Contiguous(sizes)};
}

inline Tensor empty_symint(const Integers& sizes, const TensorOptions& options)
{
    return empty(sizes, options);
}

}  // namespace at

inline at::ScalarType ToTorch(Dtype dtype) { return dtype; }
inline std::optional<Dtype> FromTorch(at::ScalarType type) { return type; }

}  // namespace opgen
