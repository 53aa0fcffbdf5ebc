#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace gert {

// Reading a dimension beyond the rank is a fault: CANN answers with whatever lies there.
class Shape {
public:
    static constexpr size_t kMaxDimNum = 25;
    static constexpr int64_t kInvalidDimValue = INT64_MIN;

    Shape();
    Shape(const std::initializer_list<int64_t>& dims);

    size_t GetDimNum() const { return rank_; }
    bool IsScalar() const { return rank_ == 0; }
    int64_t GetDim(size_t index) const { return (*this)[index]; }
    int64_t GetShapeSize() const;  // kInvalidDimValue if it overflows
    const int64_t& operator[](size_t index) const;
    int64_t& operator[](size_t index);

    void SetScalar() { rank_ = 0; }
    void SetDimNum(size_t rank);
    void SetDim(size_t index, int64_t size);  // does not raise the rank to include it
    Shape& AppendDim(int64_t size);

    bool operator==(const Shape& other) const;
    bool operator!=(const Shape& other) const { return !(*this == other); }

private:
    size_t rank_ = 0;
    int64_t dims_[kMaxDimNum];
};

// All tensors are in ND format, so the two shapes are equal.
class StorageShape {
public:
    const Shape& GetOriginShape() const { return origin_; }
    const Shape& GetStorageShape() const { return storage_; }
    const Shape& GetShape() const { return origin_; }
    Shape& MutableOriginShape() { return origin_; }
    Shape& MutableStorageShape() { return storage_; }

private:
    Shape origin_;
    Shape storage_;
};

}  // namespace gert
