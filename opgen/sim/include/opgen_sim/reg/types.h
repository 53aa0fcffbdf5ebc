// MicroAPI's registers and options, and the element types that each of its instructions takes.
#pragma once

#include "opgen_sim/ascendc/precision.h"
#include "opgen_sim/ascendc/round_mode.h"
#include "opgen_sim/calls/registers.h"

namespace AscendC {

constexpr uint32_t VECTOR_REG_WIDTH = opgen_sim::kRegisterBytes;
constexpr uint32_t VECTOR_REG_WIDTH_2XVL = 2 * VECTOR_REG_WIDTH;
constexpr uint32_t GetVecLen() { return VECTOR_REG_WIDTH; }

namespace Reg {

enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class HighLowPart { LOWEST, HIGHEST };
enum class RegLayout { UNKNOWN = -1, ZERO, ONE, TWO, THREE };

struct DefaultType {};

struct RegTrait {
    int REG_NUM = 1;
};
inline constexpr RegTrait RegTraitNumOne = {1};
inline constexpr RegTrait RegTraitNumTwo = {2};

template <typename T, const RegTrait& regTrait = RegTraitNumOne>
struct RegTensor {
    using ActualT = T;
    static constexpr RegTrait trait = regTrait;
    static constexpr int REG_NUM = regTrait.REG_NUM;
    static constexpr opgen_sim::Layout kLayout = {opgen_sim::kDTypeOf<T>, REG_NUM};

    static_assert(kLayout.type < opgen_sim::DType::kDouble || kLayout.type > opgen_sim::DType::kOther,
                  "[dtype] a RegTensor does not hold this type");
    static_assert(REG_NUM == 1 || sizeof(T) == 8, "[dtype] RegTraitNumTwo is for 64-bit types");

    opgen_sim::Register reg[REG_NUM];
};

struct MaskReg {
    opgen_sim::Register reg[1];
};

}  // namespace Reg

namespace MicroAPI = Reg;

}  // namespace AscendC

namespace opgen_sim::dtypes::reg {

constexpr Set kNumbers = kIntegers | kFloats | kBf16;  // Add, Sub, Max, Min, their scalar forms, Compare
constexpr Set kCast = kNumbers | kFloat8s;
constexpr Set kAny = kNumbers | kOf<bool>;
constexpr Set kWideIntegers = kInt16s | kInt32s | kInt64s;
constexpr Set kMul = kWideIntegers | kFloats | kBf16;
constexpr Set kDiv = kWideIntegers | kFloats;  // also Muls
constexpr Set kSigned = kFloats | kOf<int8_t, int16_t, int32_t, int64_t>;
constexpr Set kRelu = kFloats | kOf<int32_t, int64_t>;
constexpr Set kLogic = kIntegers | kOf<bool>;
constexpr Set kNot = kIntegers | kFloats;
constexpr Set kAbsSub = kFloats | kOf<int64_t>;
constexpr Set kAxpy = kFloats | kInt64s;
constexpr Set kAllFloats = kFloats | kBf16;
constexpr Set kNarrowIntegers = kInt8s | kInt16s | kInt32s;
constexpr Set kSqueeze = kNarrowIntegers | kFloats;
constexpr Set kNarrow = kAny & ~kInt64s;

// A call may name its element type, or leave it to the register.
template <typename Named, typename Tensor>
constexpr bool kMatches =
    std::is_same_v<Named, AscendC::Reg::DefaultType> || std::is_same_v<Named, typename Tensor::ActualT>;

}  // namespace opgen_sim::dtypes::reg

#define OPGEN_SIM_REQUIRE_REGISTER(Name, Named, Tensor, set)                                  \
    static_assert(::opgen_sim::dtypes::reg::kMatches<Named, Tensor>,                          \
                  "[dtype] the register of " #Name " holds another type than the call names"); \
    OPGEN_SIM_REQUIRE_DTYPE(Name, typename Tensor::ActualT, set)

#define OPGEN_SIM_REQUIRE_MERGE_MODE(Name, mode, may_merge)                                          \
    static_assert(mode == MaskMergeMode::ZEROING || (may_merge && mode == MaskMergeMode::MERGING), \
                  "[mode] " #Name " does not take this MaskMergeMode")
