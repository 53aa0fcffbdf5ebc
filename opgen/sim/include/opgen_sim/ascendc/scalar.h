// The scalar unit: where the kernel runs, small arithmetic, and GM access past the data cache.
#pragma once

#include "opgen_sim/ascendc/tensor.h"

namespace AscendC {

inline int64_t GetBlockIdx() { return block_idx; }
inline int64_t GetBlockNum() { return block_num; }
inline int64_t GetSubBlockIdx() { return 0; }
inline int64_t GetSubBlockNum() { return 1; }
inline int64_t GetTaskRatio() { return 1; }
inline int64_t GetTaskRation() { return 1; }
constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }

inline int64_t GetSystemCycle(OPGEN_SIM_SITE)
{
    return opgen_sim::ModelledCycle({"GetSystemCycle", site});
}

inline void InitSocState(OPGEN_SIM_SITE)
{
    opgen_sim::ResetCoreRegisters({"InitSocState", site});
}

enum class SaturationMode { FLOAT };

template <SaturationMode mode>
void SetSaturationFlag(bool on, OPGEN_SIM_SITE)
{
    opgen_sim::SetFloatSaturation(on, {"SetSaturationFlag", site});
}

template <SaturationMode mode>
bool GetSaturationFlag(OPGEN_SIM_SITE)
{
    return opgen_sim::FloatSaturation({"GetSaturationFlag", site});
}

constexpr int32_t CeilDivision(int32_t a, int32_t b)
{
    OPGEN_SIM_WORK(3, OPGEN_SIM_DIVIDES(b), 0);
    return b == 0 ? 0 : (a + b - 1) / b;
}

constexpr uint32_t DivCeil(uint32_t a, uint32_t b)
{
    OPGEN_SIM_WORK(3, OPGEN_SIM_DIVIDES(b), 0);
    return (a + b - 1) / b;
}

constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }

namespace Std {

template <typename T, typename U>
constexpr T min(const T& a, const U& b)
{
    static_assert(std::is_same_v<T, U>, "[dtype] Std::min takes two values of one type");
    return a < b ? a : b;
}

template <typename T, typename U>
constexpr T max(const T& a, const U& b)
{
    static_assert(std::is_same_v<T, U>, "[dtype] Std::max takes two values of one type");
    return a > b ? a : b;
}

}  // namespace Std

inline int64_t ScalarCountLeadingZero(uint64_t value) { return value == 0 ? 64 : __builtin_clzll(value); }
inline int64_t CountLeadingZero(uint64_t value) { return ScalarCountLeadingZero(value); }

template <int bit>
int64_t GetBitCount(uint64_t value)
{
    return __builtin_popcountll(bit != 0 ? value : ~value);
}

// The place of the lowest bit that equals `bit`, or -1.
template <int bit>
int64_t GetSFFValue(uint64_t value)
{
    return __builtin_ffsll(bit != 0 ? value : ~value) - 1;
}

template <int bit>
int64_t ScalarGetCountOfValue(uint64_t value)
{
    return GetBitCount<bit>(value);
}

template <int bit>
int64_t ScalarGetSFFValue(uint64_t value)
{
    return GetSFFValue<bit>(value);
}

// A hint, with no effect on results.
inline void ICachePreLoad(int64_t) {}

template <typename T>
T ReadGmByPassDCache(T* address, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(ReadGmByPassDCache, T, kIntegers);
    T value;
    opgen_sim::LoadGmScalar(&value, {address}, sizeof(T), opgen_sim::ScalarPath::kDirect,
                            {"ReadGmByPassDCache", site});
    return value;
}

template <typename T>
void WriteGmByPassDCache(T* address, T value, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(WriteGmByPassDCache, T, kIntegers);
    opgen_sim::StoreGmScalar(&value, {address}, sizeof(T), opgen_sim::ScalarPath::kDirect,
                             {"WriteGmByPassDCache", site});
}

}  // namespace AscendC
