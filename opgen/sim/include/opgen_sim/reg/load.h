// Aligned loads from UB into registers.
#pragma once

#include "opgen_sim/reg/distribution.h"

namespace opgen_sim {

template <AscendC::Reg::LoadDist dist, typename T, typename U>
void LoadOne(U& dst, T* src, Call call)
{
    constexpr Distribution distribution = kLoadDistributions[int(dist)];
    OPGEN_SIM_REQUIRE_REGISTER(LoadAlign, T, U, reg::kAny);
    static_assert(distribution.kind != Distribution::kInterleaved,
                  "[mode] this LoadDist fills two registers");
    static_assert(sizeof(T) < 8 || distribution.kind == Distribution::kPlain,
                  "[mode] a 64-bit type is loaded only with DIST_NORM");
    if constexpr (U::REG_NUM == 2) {
        LoadRegister({Distribution::kInterleaved, 4}, dst.reg, dst.reg + 1, src, call);
    } else {
        LoadRegister(distribution, dst.reg, nullptr, src, call);
    }
}

template <AscendC::Reg::LoadDist dist, typename T, typename U>
void LoadTwo(U& even, U& odd, T* src, Call call)
{
    constexpr Distribution distribution = kLoadDistributions[int(dist)];
    OPGEN_SIM_REQUIRE_REGISTER(LoadAlign, T, U, reg::kAny);
    static_assert(distribution.kind == Distribution::kInterleaved && U::REG_NUM == 1,
                  "[mode] two single registers are loaded with a DIST_DINTLV mode");
    LoadRegister(distribution, even.reg, odd.reg, src, call);
}

}  // namespace opgen_sim

namespace AscendC::Reg {

#define OPGEN_SIM_LOADS(Name)                                                                                \
    template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename U>                     \
    void Name(U& dst, T* src, OPGEN_SIM_SITE)                                                                \
    {                                                                                                        \
        opgen_sim::LoadOne<dist>(dst, src, {#Name, site});                                                   \
    }                                                                                                        \
    template <typename T = DefaultType, PostLiteral post, LoadDist dist = LoadDist::DIST_NORM, typename U>   \
    void Name(U& dst, T*& src, int32_t step, OPGEN_SIM_SITE)                                                 \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_UPDATE(Name, post);                                                                \
        opgen_sim::LoadOne<dist>(dst, src, {#Name, site});                                                   \
        src += step;                                                                                         \
    }                                                                                                        \
    template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename U>                     \
    void Name(U& dst, T* src, AddrReg offset, OPGEN_SIM_SITE)                                                \
    {                                                                                                        \
        static_assert(U::REG_NUM == 1, "[mode] RegTraitNumTwo does not go with an AddrReg");                 \
        opgen_sim::LoadOne<dist>(dst, opgen_sim::Displaced(src, offset.bytes), {#Name, site});               \
    }                                                                                                        \
    template <typename T = DefaultType, LoadDist dist, typename U>                                           \
    void Name(U& even, U& odd, T* src, OPGEN_SIM_SITE)                                                       \
    {                                                                                                        \
        opgen_sim::LoadTwo<dist>(even, odd, src, {#Name, site});                                             \
    }                                                                                                        \
    template <typename T = DefaultType, PostLiteral post, LoadDist dist, typename U>                         \
    void Name(U& even, U& odd, T*& src, int32_t step, OPGEN_SIM_SITE)                                        \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_UPDATE(Name, post);                                                                \
        opgen_sim::LoadTwo<dist>(even, odd, src, {#Name, site});                                             \
        src += step;                                                                                         \
    }                                                                                                        \
    template <typename T = DefaultType, LoadDist dist, typename U>                                           \
    void Name(U& even, U& odd, T* src, AddrReg offset, OPGEN_SIM_SITE)                                       \
    {                                                                                                        \
        opgen_sim::LoadTwo<dist>(even, odd, opgen_sim::Displaced(src, offset.bytes), {#Name, site});         \
    }                                                                                                        \
    template <typename T = DefaultType, DataCopyMode, typename U>                                            \
    void Name(U& dst, T* src, uint32_t block_stride, MaskReg& mask, OPGEN_SIM_SITE)                          \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, reg::kNarrow);                                                \
        opgen_sim::LoadBlocks(sizeof(T), dst.reg, src, block_stride, mask.reg, {#Name, site});               \
    }                                                                                                        \
    template <typename T = DefaultType, DataCopyMode mode, PostLiteral post, typename U>                     \
    void Name(U& dst, T*& src, uint32_t block_stride, uint32_t step, MaskReg& mask, OPGEN_SIM_SITE)          \
    {                                                                                                        \
        T* next = opgen_sim::Displaced(src, int64_t(step) * ONE_BLK_SIZE);                                   \
        Name<T, mode>(dst, post == PostLiteral::POST_MODE_UPDATE ? src : next, block_stride, mask, site);    \
        src = post == PostLiteral::POST_MODE_UPDATE ? next : src;                                            \
    }                                                                                                        \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                               \
    void Name(MaskReg& dst, T* src, OPGEN_SIM_SITE)                                                          \
    {                                                                                                        \
        opgen_sim::LoadMask(dst.reg, src, opgen_sim::BytesOfMask(dist), {#Name, site});                      \
    }                                                                                                        \
    template <typename T, PostLiteral post, MaskDist dist = MaskDist::DIST_NORM>                             \
    void Name(MaskReg& dst, T*& src, int32_t step_bytes, OPGEN_SIM_SITE)                                     \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_UPDATE(Name, post);                                                                \
        Name<T, dist>(dst, src, site);                                                                       \
        src = opgen_sim::Displaced(src, step_bytes);                                                         \
    }                                                                                                        \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                               \
    void Name(MaskReg& dst, T* src, AddrReg offset, OPGEN_SIM_SITE)                                          \
    {                                                                                                        \
        Name<T, dist>(dst, opgen_sim::Displaced(src, offset.bytes), site);                                   \
    }

OPGEN_SIM_LOADS(LoadAlign)
OPGEN_SIM_LOADS(DataCopy)

#define OPGEN_SIM_GATHERS(Name)                                                                              \
    template <typename T = DefaultType, typename Element, typename Named = DefaultType, typename U,          \
              typename V>                                                                                    \
    void Name(U& dst, Element* base, V& indices, MaskReg& mask, OPGEN_SIM_SITE)                              \
    {                                                                                                        \
        using Lane = typename U::ActualT;                                                                    \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, reg::kMul);                                                   \
        OPGEN_SIM_REQUIRE_REGISTER(Name, Named, V, reg::kWideIntegers);                                      \
        static_assert(std::is_same_v<Lane, Element> ||                                                       \
                          (std::is_same_v<Lane, int16_t> && std::is_same_v<Element, int8_t>) ||              \
                          (std::is_same_v<Lane, uint16_t> && std::is_same_v<Element, uint8_t>),              \
                      "[dtype] " #Name                                                                       \
                      " keeps the element type, but for 8-bit integers, which get 16 bits");                 \
        static_assert(opgen_sim::kIndexes<V, U>, "[dtype] " #Name " does not take this type of indices");    \
        opgen_sim::GatherFromUb({U::kLayout, sizeof(Element), V::kLayout}, dst.reg, base, indices.reg,       \
                                mask.reg, {#Name, site});                                                    \
    }                                                                                                        \
    template <typename T = DefaultType, typename U, typename V>                                              \
    void Name##B(U& dst, T* base, V& offsets, MaskReg& mask, OPGEN_SIM_SITE)                                 \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name##B, T, U, reg::kNumbers);                                            \
        static_assert(U::REG_NUM == 1 && std::is_same_v<typename V::ActualT, uint32_t>,                      \
                      "[dtype] " #Name "B fills one register, from uint32_t offsets");                       \
        opgen_sim::GatherBlocksFromUb(dst.reg, base, offsets.reg, mask.reg, {#Name "B", site});              \
    }

OPGEN_SIM_GATHERS(Gather)
OPGEN_SIM_GATHERS(DataCopyGather)

}  // namespace AscendC::Reg

#undef OPGEN_SIM_LOADS
#undef OPGEN_SIM_GATHERS
