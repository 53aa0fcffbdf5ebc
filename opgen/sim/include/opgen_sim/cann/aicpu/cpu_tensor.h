#pragma once

#include "cpu_tensor_shape.h"

namespace aicpu {

class Tensor {
public:
    Tensor(DataType type, std::vector<int64_t> sizes, void* data)
        : type_(type), shape_(std::make_shared<TensorShape>(std::move(sizes))), data_(data)
    {
    }

    DataType GetDataType() const { return type_; }
    std::shared_ptr<TensorShape> GetTensorShape() const { return shape_; }
    int64_t NumElements() const { return shape_->NumElements(); }
    void* GetData() const { return data_; }  // null for an empty tensor
    uint64_t GetDataSize() const { return CalcDataSizeByShape(); }
    int64_t CalcDataSizeByShape() const { return NumElements() * GetSizeByDataType(type_); }

private:
    DataType type_;
    std::shared_ptr<TensorShape> shape_;
    void* data_;
};

}  // namespace aicpu
