#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace opgen_sim::cann {
struct Node;
// In the order of AttributeValue's alternatives.
enum class AttributeKind { kBool, kInt, kFloat, kString, kListBool, kListInt, kListFloat, kAnyList, kOther };
}  // namespace opgen_sim::cann

namespace gert {

class ContinuousVector {
public:
    ContinuousVector(const void* data, size_t size) : data_(data), size_(size) {}
    size_t GetSize() const { return size_; }
    const void* GetData() const { return data_; }

private:
    const void* data_;
    size_t size_;
};

template <typename T>
class TypedContinuousVector : private ContinuousVector {
public:
    using ContinuousVector::GetSize;
    const T* GetData() const { return static_cast<const T*>(ContinuousVector::GetData()); }
};

// Attributes in the order of the definition. An index beyond them gives null.
class RuntimeAttrs {
public:
    explicit RuntimeAttrs(const opgen_sim::cann::Node& node) : node_(node) {}

    // CANN reinterprets the bytes as T. Here another type than the attribute's is a fault.
    template <typename T>
    const T* GetAttrPointer(size_t index) const
    {
        return static_cast<const T*>(Find(index, KindOf<std::remove_cv_t<T>>(), sizeof(T)));
    }

    size_t GetAttrNum() const;
    const bool* GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
    const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
    const float* GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
    const char* GetStr(size_t index) const { return GetAttrPointer<char>(index); }
    auto GetListInt(size_t index) const { return GetAttrPointer<TypedContinuousVector<int64_t>>(index); }
    auto GetListFloat(size_t index) const { return GetAttrPointer<TypedContinuousVector<float>>(index); }

private:
    using Kind = opgen_sim::cann::AttributeKind;

    template <typename T>
    static constexpr Kind KindOf()
    {
        using std::is_same_v;
        return is_same_v<T, bool>                             ? Kind::kBool
               : is_same_v<T, char>                           ? Kind::kString
               : std::is_integral_v<T> || std::is_enum_v<T>   ? Kind::kInt
               : is_same_v<T, float>                          ? Kind::kFloat
               : is_same_v<T, ContinuousVector>               ? Kind::kAnyList
               : is_same_v<T, TypedContinuousVector<bool>>    ? Kind::kListBool
               : is_same_v<T, TypedContinuousVector<int64_t>> ? Kind::kListInt
               : is_same_v<T, TypedContinuousVector<float>>   ? Kind::kListFloat
                                                              : Kind::kOther;
    }

    const void* Find(size_t index, Kind kind, size_t bytes) const;

    const opgen_sim::cann::Node& node_;
};

}  // namespace gert
