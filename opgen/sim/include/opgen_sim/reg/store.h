// Aligned stores from registers into UB.
#pragma once

#include "opgen_sim/reg/distribution.h"

namespace opgen_sim {

template <AscendC::Reg::StoreDist dist, typename T, typename U>
void StoreOne(T* dst, U& src, AscendC::Reg::MaskReg& mask, Call call)
{
    using AscendC::Reg::StoreDist;
    constexpr Distribution distribution = kStoreDistributions<T>[int(dist)];
    OPGEN_SIM_REQUIRE_REGISTER(StoreAlign, T, U, reg::kAny);
    static_assert(distribution.kind != Distribution::kInterleaved,
                  "[mode] this StoreDist takes two registers");
    static_assert(sizeof(T) < 8 || dist == StoreDist::DIST_NORM || dist == StoreDist::DIST_PACK_B64,
                  "[mode] a 64-bit type is stored only with DIST_NORM or DIST_PACK_B64");
    if constexpr (U::REG_NUM == 2) {
        StoreWideRegister(distribution, dst, src.reg, mask.reg, call);
    } else {
        StoreRegister(distribution, dst, src.reg, nullptr, mask.reg, call);
    }
}

}  // namespace opgen_sim

namespace AscendC::Reg {

#define OPGEN_SIM_STORES(Name)                                                                               \
    template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U>                   \
    void Name(T* dst, U& src, MaskReg& mask, OPGEN_SIM_SITE)                                                 \
    {                                                                                                        \
        opgen_sim::StoreOne<dist>(dst, src, mask, {#Name, site});                                            \
    }                                                                                                        \
    template <typename T = DefaultType, PostLiteral post, StoreDist dist = StoreDist::DIST_NORM, typename U> \
    void Name(T*& dst, U& src, int32_t step, MaskReg& mask, OPGEN_SIM_SITE)                                  \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_UPDATE(Name, post);                                                                \
        opgen_sim::StoreOne<dist>(dst, src, mask, {#Name, site});                                            \
        dst += step;                                                                                         \
    }                                                                                                        \
    template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U>                   \
    void Name(T* dst, U& src, AddrReg offset, MaskReg& mask, OPGEN_SIM_SITE)                                 \
    {                                                                                                        \
        static_assert(U::REG_NUM == 1, "[mode] RegTraitNumTwo does not go with an AddrReg");                 \
        opgen_sim::StoreOne<dist>(opgen_sim::Displaced(dst, offset.bytes), src, mask, {#Name, site});        \
    }                                                                                                        \
    template <typename T = DefaultType, StoreDist dist, typename U>                                          \
    void Name(T* dst, U& even, U& odd, MaskReg& mask, OPGEN_SIM_SITE)                                        \
    {                                                                                                        \
        constexpr opgen_sim::Distribution distribution = opgen_sim::kStoreDistributions<T>[int(dist)];       \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, reg::kAny);                                                   \
        static_assert(distribution.kind == opgen_sim::Distribution::kInterleaved && U::REG_NUM == 1,         \
                      "[mode] two single registers are stored with a DIST_INTLV mode");                      \
        opgen_sim::StoreRegister(distribution, dst, even.reg, odd.reg, mask.reg, {#Name, site});             \
    }                                                                                                        \
    template <typename T = DefaultType, StoreDist dist, typename U>                                          \
    void Name(T* dst, U& even, U& odd, AddrReg offset, MaskReg& mask, OPGEN_SIM_SITE)                        \
    {                                                                                                        \
        Name<T, dist>(opgen_sim::Displaced(dst, offset.bytes), even, odd, mask, site);                       \
    }                                                                                                        \
    template <typename T = DefaultType, DataCopyMode, typename U>                                            \
    void Name(T* dst, U& src, uint32_t block_stride, MaskReg& mask, OPGEN_SIM_SITE)                          \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, reg::kNarrow);                                                \
        opgen_sim::StoreBlocks(sizeof(T), dst, src.reg, block_stride, mask.reg, {#Name, site});              \
    }                                                                                                        \
    template <typename T = DefaultType, DataCopyMode mode, PostLiteral post, typename U>                     \
    void Name(T*& dst, U& src, uint32_t block_stride, uint32_t step, MaskReg& mask, OPGEN_SIM_SITE)          \
    {                                                                                                        \
        T* next = opgen_sim::Displaced(dst, int64_t(step) * ONE_BLK_SIZE);                                   \
        Name<T, mode>(post == PostLiteral::POST_MODE_UPDATE ? dst : next, src, block_stride, mask, site);    \
        dst = post == PostLiteral::POST_MODE_UPDATE ? next : dst;                                            \
    }                                                                                                        \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                               \
    void Name(T* dst, MaskReg& src, OPGEN_SIM_SITE)                                                          \
    {                                                                                                        \
        static_assert(dist != MaskDist::DIST_DS, "[mode] a mask is stored with DIST_NORM or DIST_PACK");     \
        opgen_sim::StoreMask(dst, src.reg, opgen_sim::BytesOfMask(dist), {#Name, site});                     \
    }                                                                                                        \
    template <typename T, PostLiteral post, MaskDist dist = MaskDist::DIST_NORM>                             \
    void Name(T*& dst, MaskReg& src, int32_t step_bytes, OPGEN_SIM_SITE)                                     \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_UPDATE(Name, post);                                                                \
        Name<T, dist>(dst, src, site);                                                                       \
        dst = opgen_sim::Displaced(dst, step_bytes);                                                         \
    }                                                                                                        \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                               \
    void Name(T* dst, MaskReg& src, AddrReg offset, OPGEN_SIM_SITE)                                          \
    {                                                                                                        \
        Name<T, dist>(opgen_sim::Displaced(dst, offset.bytes), src, site);                                   \
    }

OPGEN_SIM_STORES(StoreAlign)
OPGEN_SIM_STORES(DataCopy)

#define OPGEN_SIM_SCATTER(Name)                                                                              \
    template <typename T = DefaultType, typename Named = DefaultType, typename U, typename V>                \
    void Name(T* base, U& src, V& indices, MaskReg& mask, OPGEN_SIM_SITE)                                    \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, reg::kNumbers);                                               \
        OPGEN_SIM_REQUIRE_REGISTER(Name, Named, V, reg::kWideIntegers);                                      \
        static_assert(opgen_sim::kIndexes<V, U>, "[dtype] " #Name " does not take this type of indices");    \
        opgen_sim::ScatterToUb({sizeof(T) == 1 ? V::kLayout : U::kLayout, sizeof(T), V::kLayout}, base,      \
                               src.reg, indices.reg, mask.reg, {#Name, site});                               \
    }

OPGEN_SIM_SCATTER(Scatter)
OPGEN_SIM_SCATTER(DataCopyScatter)

}  // namespace AscendC::Reg

#undef OPGEN_SIM_STORES
#undef OPGEN_SIM_SCATTER
