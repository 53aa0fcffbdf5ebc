#pragma once

#include "exe_graph/runtime/shape.h"
#include "graph/types.h"

namespace opgen_sim::cann {
struct TensorArg;
}

namespace gert {

class CompileTimeTensorDesc {
public:
    explicit CompileTimeTensorDesc(ge::DataType type) : type_(type) {}
    ge::DataType GetDataType() const { return type_; }
    ge::Format GetStorageFormat() const { return ge::FORMAT_ND; }
    ge::Format GetOriginFormat() const { return ge::FORMAT_ND; }

private:
    ge::DataType type_;
};

class Tensor : public CompileTimeTensorDesc {
public:
    Tensor(const opgen_sim::cann::TensorArg& argument, bool host_may_read);

    const StorageShape& GetShape() const { return shape_; }
    const Shape& GetOriginShape() const { return shape_.GetOriginShape(); }
    const Shape& GetStorageShape() const { return shape_.GetStorageShape(); }
    int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
    size_t GetSize() const { return GetShapeSize() * ge::GetSizeByDataType(GetDataType()); }

    // A fault, unless the operator declares that it depends on this input's value.
    const void* GetAddr() const;
    template <typename T>
    const T* GetData() const
    {
        return static_cast<const T*>(GetAddr());
    }

private:
    StorageShape shape_;
    const void* data_;
    bool host_may_read_;
};

}  // namespace gert
