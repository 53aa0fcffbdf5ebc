// The element types that each instruction takes on each architecture, from the vendor's API pages.
#pragma once

#include "opgen_sim/ascendc/language.h"
#include "opgen_sim/calls/types.h"

namespace opgen_sim {

template <typename Qualified>
constexpr DType FindDType()
{
    using T = std::remove_cv_t<Qualified>;
    if constexpr (std::is_same_v<T, bool>) {
        return DType::kBool;
    } else if constexpr (std::is_integral_v<T>) {
        constexpr int width_rank = sizeof(T) == 1 ? 0 : sizeof(T) == 2 ? 1 : sizeof(T) == 4 ? 2 : 3;
        return DType(int(DType::kInt8) + 2 * width_rank + std::is_unsigned_v<T>);
    } else {
        return std::is_same_v<T, Half>       ? DType::kHalf
               : std::is_same_v<T, Bfloat16> ? DType::kBfloat16
               : std::is_same_v<T, float>    ? DType::kFloat
               : std::is_same_v<T, double>   ? DType::kDouble
                                             : DType::kOther;
    }
}

template <typename T>
constexpr DType kDTypeOf = FindDType<T>();

#if __NPU_ARCH__ == 3510
template <>
inline constexpr DType kDTypeOf<fp8_e4m3fn_t> = DType::kFloat8E4m3fn;
template <>
inline constexpr DType kDTypeOf<fp8_e5m2_t> = DType::kFloat8E5m2;
#endif

template <typename T>
uint64_t BitsOf(const T& value)
{
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof(T));
    return bits;
}

namespace dtypes {

using Set = unsigned;

template <typename... T>
constexpr Set kOf = ((1u << unsigned(kDTypeOf<T>)) | ...);

constexpr Set kInt8s = kOf<int8_t, uint8_t>;
constexpr Set kInt16s = kOf<int16_t, uint16_t>;
constexpr Set kInt32s = kOf<int32_t, uint32_t>;
constexpr Set kInt64s = kOf<int64_t, uint64_t>;
constexpr Set kIntegers = kInt8s | kInt16s | kInt32s | kInt64s;
constexpr Set kFloats = kOf<half, float>;
constexpr Set kBf16 = kOf<bfloat16_t>;
constexpr Set kFloat8s = 1u << unsigned(DType::kFloat8E4m3fn) | 1u << unsigned(DType::kFloat8E5m2);
constexpr Set kBasic = kFloats | kOf<int16_t, int32_t>;
constexpr Set kMovable = kFloats | kBf16 | kInt16s | kInt32s;

constexpr Set OnThisChip(Set on_2201, Set added_on_3510)
{
    return __NPU_ARCH__ == 2201 ? on_2201 : on_2201 | added_on_3510;
}

constexpr Set kAdd = OnThisChip(kBasic, kBf16 | kIntegers);  // also Sub, Max, Min
constexpr Set kMul = OnThisChip(kBasic, kBf16 | kInt16s | kInt32s | kInt64s);
constexpr Set kDiv = OnThisChip(kFloats, kInt16s | kInt32s | kInt64s);
constexpr Set kAdds = OnThisChip(kBasic, kBf16 | kInt8s | kInt64s);  // also Maxs, Mins
constexpr Set kMuls = OnThisChip(kBasic, kBf16 | kInt64s);
constexpr Set kAbs = OnThisChip(kFloats, kOf<int8_t, int16_t, int32_t, int64_t>);
constexpr Set kNeg = OnThisChip(0, kFloats | kOf<int8_t, int16_t, int32_t, int64_t>);
constexpr Set kRelu = OnThisChip(kFloats | kOf<int32_t>, kOf<int64_t>);
constexpr Set kAddRelu = kFloats | kOf<int16_t>;
constexpr Set kAnd = OnThisChip(kInt16s, kIntegers);  // also Or
constexpr Set kAndByCount = kAnd | kInt32s;           // on 2201 these compile, and do half of the count
constexpr Set kNot = OnThisChip(kInt16s, kIntegers | kFloats);
constexpr Set kShift = OnThisChip(kInt16s | kInt32s, kIntegers);
constexpr Set kCompare = OnThisChip(kFloats | kOf<int32_t>, kIntegers | kBf16 | kOf<double>);
constexpr Set kSelect = OnThisChip(kFloats, kIntegers | kBf16);
constexpr Set kSelectMask = kOf<uint8_t, uint16_t, uint32_t, uint64_t>;
constexpr Set kDuplicate = OnThisChip(kMovable, kIntegers | kOf<bool>);
constexpr Set kVecIndex = OnThisChip(kBasic, kOf<int8_t, int64_t>);
constexpr Set kGather = OnThisChip(kMovable, kIntegers);  // also Brcb, Copy
constexpr Set kGatherMask = OnThisChip(kMovable, kInt8s);
constexpr Set kGatherBlocks = OnThisChip(kOf<uint16_t, uint32_t>, kMovable | kIntegers);
constexpr Set kTranspose = kInt16s | kOf<half>;
constexpr Set kTransData = OnThisChip(kFloats | kInt8s | kInt16s | kInt32s, kBf16);
constexpr Set kReduceSum = OnThisChip(kFloats, kInt32s | kInt64s);
constexpr Set kReduceMax = OnThisChip(kFloats, kInt16s | kInt32s | kInt64s);
constexpr Set kRepeatSum = OnThisChip(kFloats, kInt32s);
constexpr Set kRepeatMax = OnThisChip(kFloats, kInt16s | kInt32s);
constexpr Set kCopy = OnThisChip(kIntegers | kFloats | kBf16 | kOf<double>, kOf<bool>);
constexpr Set kAtomic = kBasic | kBf16 | kOf<int8_t>;
constexpr Set kPower = kFloats | kOf<int32_t>;
constexpr Set kBroadcast = kFloats | kInt8s;
constexpr Set kFill = kFloats | kInt16s | kInt32s;

// The forms with a mask and a repeat count take no 8-bit or 64-bit type.
constexpr Set kRepeatForm = kMovable;

}  // namespace dtypes
}  // namespace opgen_sim

#define OPGEN_SIM_TEXT(value) OPGEN_SIM_TEXT_OF(value)
#define OPGEN_SIM_TEXT_OF(value) #value

#define OPGEN_SIM_REQUIRE_DTYPE(Name, T, set)                                               \
    static_assert((::opgen_sim::dtypes::kOf<T> & ::opgen_sim::dtypes::set) != 0,            \
                  "[dtype] " #Name " does not take this element type on dav-" OPGEN_SIM_TEXT( \
                      __NPU_ARCH__) ": cast to a type that it takes")

#define OPGEN_SIM_REQUIRE_REPEAT_DTYPE(Name, T, set) \
    OPGEN_SIM_REQUIRE_DTYPE(Name, T, set & ::opgen_sim::dtypes::kRepeatForm)
