#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "cpu_types.h"

namespace aicpu {

class TensorShape {
public:
    explicit TensorShape(std::vector<int64_t> sizes) : sizes_(std::move(sizes)) {}

    int32_t GetDims() const { return sizes_.size(); }
    std::vector<int64_t> GetDimSizes() const { return sizes_; }
    int64_t GetDimSize(int32_t index) const;  // a fault beyond the rank
    int64_t NumElements() const;
    Format GetFormat() const { return FORMAT_ND; }
    bool GetUnknownRank() const { return false; }

private:
    std::vector<int64_t> sizes_;
};

}  // namespace aicpu
