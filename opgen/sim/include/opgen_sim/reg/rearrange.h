// Instructions in which a lane's result depends on other lanes: permutations and reductions.
#pragma once

#include "opgen_sim/ascendc/reduce.h"
#include "opgen_sim/reg/types.h"

namespace AscendC::Reg {

#define OPGEN_SIM_INTERLEAVE_MASKS(Name, undoes)                                                             \
    template <typename T>                                                                                    \
    void Name(MaskReg& dst0, MaskReg& dst1, MaskReg& src0, MaskReg& src1, OPGEN_SIM_SITE)                    \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_DTYPE(Name, T, reg::kNarrow);                                                      \
        opgen_sim::InterleaveRegisters(opgen_sim::RegisterKind::kMask, RegTensor<T>::kLayout, undoes,        \
                                       dst0.reg, dst1.reg, src0.reg, src1.reg, {#Name, site});               \
    }

#define OPGEN_SIM_INTERLEAVE(Name, undoes)                                                                   \
    OPGEN_SIM_INTERLEAVE_MASKS(Name, undoes)                                                                 \
    OPGEN_SIM_INTERLEAVE_MASKS(Mask##Name, undoes)                                                           \
    template <typename T = DefaultType, typename U>                                                          \
    void Name(U& dst0, U& dst1, U& src0, U& src1, OPGEN_SIM_SITE)                                            \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, reg::kAny);                                                   \
        static_assert(sizeof(typename U::ActualT) < 8 || U::REG_NUM == 2,                                    \
                      "[dtype] " #Name " takes a 64-bit type only with RegTraitNumTwo");                     \
        opgen_sim::InterleaveRegisters(opgen_sim::RegisterKind::kVector, U::kLayout, undoes, dst0.reg,       \
                                       dst1.reg, src0.reg, src1.reg, {#Name, site});                         \
    }

OPGEN_SIM_INTERLEAVE(Interleave, false)
OPGEN_SIM_INTERLEAVE(DeInterleave, true)

#define OPGEN_SIM_RESIZE_MASK(Name, Function)                                                                \
    template <HighLowPart part = HighLowPart::LOWEST>                                                        \
    void Name(MaskReg& dst, MaskReg& src, OPGEN_SIM_SITE)                                                    \
    {                                                                                                        \
        opgen_sim::Function(opgen_sim::RegisterKind::kMask, {opgen_sim::DType::kUint16, 1},                  \
                            part == HighLowPart::HIGHEST, dst.reg, src.reg, {#Name, site});                  \
    }

OPGEN_SIM_RESIZE_MASK(Pack, PackRegister)
OPGEN_SIM_RESIZE_MASK(MaskPack, PackRegister)
OPGEN_SIM_RESIZE_MASK(UnPack, UnpackRegister)
OPGEN_SIM_RESIZE_MASK(MaskUnPack, UnpackRegister)

template <typename T = DefaultType, typename U = DefaultType, HighLowPart part = HighLowPart::LOWEST,
          typename S, typename V>
void Pack(S& dst, V& src, OPGEN_SIM_SITE)
{
    using To = typename S::ActualT;
    OPGEN_SIM_REQUIRE_REGISTER(Pack, T, S, reg::kNarrowIntegers);
    OPGEN_SIM_REQUIRE_REGISTER(Pack, U, V, reg::kWideIntegers);
    static_assert(std::is_unsigned_v<To> && 2 * sizeof(To) == sizeof(typename V::ActualT),
                  "[dtype] Pack gives the unsigned type of half the width");
    static_assert(V::REG_NUM == 1 || part == HighLowPart::LOWEST,
                  "[mode] two registers have no HIGHEST half");
    opgen_sim::PackRegister(opgen_sim::RegisterKind::kVector, V::kLayout, part == HighLowPart::HIGHEST,
                            dst.reg, src.reg, {"Pack", site});
}

template <typename T = DefaultType, typename U = DefaultType, HighLowPart part = HighLowPart::LOWEST,
          typename S, typename V>
void UnPack(S& dst, V& src, OPGEN_SIM_SITE)
{
    using To = typename S::ActualT;
    using From = typename V::ActualT;
    OPGEN_SIM_REQUIRE_REGISTER(UnPack, T, S, reg::kWideIntegers);
    OPGEN_SIM_REQUIRE_REGISTER(UnPack, U, V, reg::kNarrowIntegers);
    static_assert(std::is_signed_v<To> == std::is_signed_v<From> && sizeof(To) == 2 * sizeof(From),
                  "[dtype] UnPack gives the type of twice the width and the same signedness");
    static_assert(S::REG_NUM == 1 || part == HighLowPart::LOWEST,
                  "[mode] two registers have no HIGHEST half");
    opgen_sim::UnpackRegister(opgen_sim::RegisterKind::kVector, S::kLayout, part == HighLowPart::HIGHEST,
                              dst.reg, src.reg, {"UnPack", site});
}

template <typename T = DefaultType, typename U = DefaultType, typename S, typename V>
void Gather(S& dst, S& src, V& indices, OPGEN_SIM_SITE)
{
    using Index = typename V::ActualT;
    OPGEN_SIM_REQUIRE_REGISTER(Gather, T, S, reg::kNarrow);
    OPGEN_SIM_REQUIRE_REGISTER(Gather, U, V, reg::kNarrowIntegers);
    static_assert(std::is_unsigned_v<Index> && sizeof(Index) == sizeof(typename S::ActualT),
                  "[dtype] the indices of Gather are unsigned, and as wide as the values");
    opgen_sim::PermuteRegister(sizeof(Index), dst.reg, src.reg, indices.reg, {"Gather", site});
}

enum class GatherMaskMode { NO_STORE_REG, STORE_REG };

#define OPGEN_SIM_SQUEEZE(Name)                                                                              \
    template <typename T = DefaultType, GatherMaskMode store = GatherMaskMode::NO_STORE_REG, typename U>     \
    void Name(U& dst, U& src, MaskReg& mask, OPGEN_SIM_SITE)                                                 \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, reg::kSqueeze);                                               \
        opgen_sim::SqueezeRegister(sizeof(typename U::ActualT), store == GatherMaskMode::STORE_REG, dst.reg, \
                                   src.reg, mask.reg, {#Name, site});                                        \
    }

OPGEN_SIM_SQUEEZE(Squeeze)
OPGEN_SIM_SQUEEZE(GatherMask)

template <typename T = DefaultType, typename U>
void Unsqueeze(U& dst, MaskReg& mask, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_REGISTER(Unsqueeze, T, U, reg::kNarrowIntegers);
    opgen_sim::CountMaskBits(sizeof(typename U::ActualT), dst.reg, mask.reg, {"Unsqueeze", site});
}

using ReduceType = AscendC::ReduceType;
enum class PairReduce { SUM };

template <ReduceType type = ReduceType::SUM, typename T = DefaultType, typename U = DefaultType,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename S, typename V>
void Reduce(S& dst, V src, MaskReg mask, OPGEN_SIM_SITE)
{
    using To = typename S::ActualT;
    using From = typename V::ActualT;
    using Widened = std::conditional_t<std::is_signed_v<From>, int32_t, uint32_t>;
    constexpr bool widens = type == ReduceType::SUM && std::is_integral_v<From> && sizeof(From) == 2;
    OPGEN_SIM_REQUIRE_REGISTER(Reduce, T, S, reg::kDiv);
    OPGEN_SIM_REQUIRE_REGISTER(Reduce, U, V, reg::kDiv);
    OPGEN_SIM_REQUIRE_MERGE_MODE(Reduce, mode, false);
    static_assert(std::is_same_v<To, std::conditional_t<widens, Widened, From>> && S::REG_NUM == V::REG_NUM,
                  "[dtype] Reduce gives its source's type, or 32 bits for a sum of 16-bit integers");
    opgen_sim::ReduceRegister(opgen_sim::Reduction(type), opgen_sim::ReduceGroup::kRepeat, S::kLayout.type,
                              V::kLayout, dst.reg, src.reg, mask.reg, {"Reduce", site});
}

template <ReduceType type = ReduceType::SUM, typename T = DefaultType,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>
void ReduceDataBlock(U& dst, U src, MaskReg mask, OPGEN_SIM_SITE)
{
    using Element = typename U::ActualT;
    OPGEN_SIM_REQUIRE_REGISTER(ReduceDataBlock, T, U, kRepeatMax);
    OPGEN_SIM_REQUIRE_MERGE_MODE(ReduceDataBlock, mode, false);
    static_assert(type != ReduceType::SUM || !std::is_integral_v<Element> || sizeof(Element) == 4,
                  "[unsupported] the simulator has no ReduceDataBlock that sums 16-bit integers");
    opgen_sim::ReduceRegister(opgen_sim::Reduction(type), opgen_sim::ReduceGroup::kBlock, U::kLayout.type,
                              U::kLayout, dst.reg, src.reg, mask.reg, {"ReduceDataBlock", site});
}

template <PairReduce = PairReduce::SUM, typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING,
          typename U>
void PairReduceElem(U& dst, U src, MaskReg mask, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_REGISTER(PairReduceElem, T, U, kFloats);
    OPGEN_SIM_REQUIRE_MERGE_MODE(PairReduceElem, mode, false);
    opgen_sim::ReduceRegister(opgen_sim::Reduction::kSum, opgen_sim::ReduceGroup::kPair, U::kLayout.type,
                              U::kLayout, dst.reg, src.reg, mask.reg, {"PairReduceElem", site});
}

#define OPGEN_SIM_OLDER_REDUCE(Name, type)                                                                   \
    template <typename T = DefaultType, typename S, typename V>                                              \
    void Name(S& dst, V src, MaskReg mask, OPGEN_SIM_SITE)                                                   \
    {                                                                                                        \
        Reduce<ReduceType::type, T>(dst, src, mask, site);                                                   \
    }                                                                                                        \
    template <typename T = DefaultType, typename U>                                                          \
    void Name##WithDataBlock(U& dst, U src, MaskReg mask, OPGEN_SIM_SITE)                                    \
    {                                                                                                        \
        ReduceDataBlock<ReduceType::type, T>(dst, src, mask, site);                                          \
    }

OPGEN_SIM_OLDER_REDUCE(ReduceSum, SUM)
OPGEN_SIM_OLDER_REDUCE(ReduceMax, MAX)
OPGEN_SIM_OLDER_REDUCE(ReduceMin, MIN)

enum class HistogramsBinType { BIN0, BIN1 };
enum class HistogramsType { FREQUENCY, ACCUMULATE };

template <typename T = DefaultType, typename U = DefaultType, HistogramsBinType bins, HistogramsType type,
          typename S, typename V>
void Histograms(V& dst, S& src, MaskReg& mask, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_REGISTER(Histograms, T, S, kOf<uint8_t>);
    OPGEN_SIM_REQUIRE_REGISTER(Histograms, U, V, kOf<uint16_t>);
    opgen_sim::CountValues(bins == HistogramsBinType::BIN1, type == HistogramsType::ACCUMULATE, dst.reg,
                           src.reg, mask.reg, {"Histograms", site});
}

}  // namespace AscendC::Reg

#undef OPGEN_SIM_INTERLEAVE_MASKS
#undef OPGEN_SIM_INTERLEAVE
#undef OPGEN_SIM_RESIZE_MASK
#undef OPGEN_SIM_SQUEEZE
#undef OPGEN_SIM_OLDER_REDUCE
