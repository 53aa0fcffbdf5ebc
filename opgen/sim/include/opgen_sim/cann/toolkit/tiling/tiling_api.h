// The platform, and the sizes of the temporaries that the high-level math functions need on dav-2201.
#pragma once

#include <algorithm>
#include <vector>

#include "opgen_sim/calls/high_level.h"
#include "tiling/platform/platform_ascendc.h"

namespace ge {

class Shape {
public:
    Shape() = default;
    explicit Shape(const std::vector<int64_t>& dims) : dims_(dims) {}

    size_t GetDimNum() const { return dims_.size(); }
    int64_t GetDim(size_t index) const { return index < dims_.size() ? dims_[index] : 0; }
    std::vector<int64_t> GetDims() const { return dims_; }

    int64_t GetShapeSize() const
    {
        int64_t size = !dims_.empty();
        for (const int64_t dim : dims_) {
            size *= dim;
        }
        return size;
    }

private:
    std::vector<int64_t> dims_;
};

}  // namespace ge

namespace opgen_sim::cann {

inline uint32_t FactorOf(MathFunction function, uint32_t element_bytes, bool reuses_source)
{
    return TemporaryFactor({function, element_bytes == 2 ? DType::kHalf : DType::kFloat, reuses_source});
}

}  // namespace opgen_sim::cann

namespace AscendC {

#define OPGEN_SIM_TEMPORARY_SIZES(Name, wide, narrow)                                                        \
    inline void Get##Name##MaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool reuses_source, \
                                         uint32_t& most, uint32_t& least)                                    \
    {                                                                                                        \
        const uint32_t factor =                                                                              \
            opgen_sim::cann::FactorOf(opgen_sim::MathFunction::k##Name, element_bytes, reuses_source);       \
        least = factor * 256;                                                                                \
        most = std::max(least, uint32_t(factor * shape.GetShapeSize() * element_bytes));                     \
    }                                                                                                        \
    inline void Get##Name##TmpBufferFactorSize(uint32_t element_bytes, uint32_t& factor, uint32_t& extra)    \
    {                                                                                                        \
        factor = opgen_sim::cann::FactorOf(opgen_sim::MathFunction::k##Name, element_bytes, false);          \
        extra = 0;                                                                                           \
    }

OPGEN_SIM_MATH_FUNCTIONS(OPGEN_SIM_TEMPORARY_SIZES)
#undef OPGEN_SIM_TEMPORARY_SIZES

inline void GetRoundMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape& shape,
                                  uint32_t element_bytes, bool reuses_source, uint32_t& most, uint32_t& least)
{
    GetRoundMaxMinTmpSize(shape, element_bytes, reuses_source, most, least);
}

inline void GetRoundTmpBufferFactorSize(const platform_ascendc::PlatformAscendC&, uint32_t element_bytes,
                                        uint32_t& factor, uint32_t& extra)
{
    GetRoundTmpBufferFactorSize(element_bytes, factor, extra);
}

inline uint32_t GetConcatTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t, uint32_t) { return 0; }

// A record of 8 bytes for each element, whatever the size of its score.
inline uint32_t GetSortTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t elements, uint32_t)
{
    return elements * 8;
}

}  // namespace AscendC
