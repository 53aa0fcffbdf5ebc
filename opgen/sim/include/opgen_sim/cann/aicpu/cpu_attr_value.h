#pragma once

#include <string>

#include "cpu_tensor.h"

namespace opgen_sim::cann {
struct Attribute;
}

namespace aicpu {

// Asked for another type than it holds, CANN's gives zero. Here that is a fault.
class AttrValue {
public:
    explicit AttrValue(const opgen_sim::cann::Attribute& attribute) : attribute_(attribute) {}

    bool GetBool() const;
    int64_t GetInt() const;
    float GetFloat() const;
    std::string GetString() const;
    std::vector<bool> GetListBool() const;
    std::vector<int64_t> GetListInt() const;
    std::vector<float> GetListFloat() const;
    int32_t ListBoolSize() const { return GetListBool().size(); }
    int32_t ListIntSize() const { return GetListInt().size(); }
    int32_t ListFloatSize() const { return GetListFloat().size(); }

private:
    const opgen_sim::cann::Attribute& attribute_;
};

}  // namespace aicpu
