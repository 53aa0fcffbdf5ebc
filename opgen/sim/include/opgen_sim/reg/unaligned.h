// Loads and stores off 32 B boundaries. A run of them carries its odd bytes in a register of its own.
#pragma once

#include "opgen_sim/reg/distribution.h"

namespace AscendC {

enum class SpecialPurposeReg { AR };

template <SpecialPurposeReg>
void ClearSpr(OPGEN_SIM_SITE)
{
    opgen_sim::ClearSqueezedBytes({"ClearSpr", site});
}

template <SpecialPurposeReg>
int64_t GetSpr(OPGEN_SIM_SITE)
{
    return opgen_sim::SqueezedBytes({"GetSpr", site});
}

namespace Reg {

using AscendC::ClearSpr;

struct UnalignReg {
    opgen_sim::StreamRegister stream;
};
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;

#define OPGEN_SIM_UNALIGNED_LOADS(Name)                                                                      \
    template <typename T>                                                                                    \
    void Name##Pre(UnalignReg& carried, T* src, OPGEN_SIM_SITE)                                              \
    {                                                                                                        \
        opgen_sim::PrimeLoads(carried.stream, src, {#Name "Pre", site});                                     \
    }                                                                                                        \
    template <typename T>                                                                                    \
    void Name##Pre(UnalignReg& carried, T* src, AddrReg& offset, OPGEN_SIM_SITE)                             \
    {                                                                                                        \
        Name##Pre(carried, opgen_sim::Displaced(src, offset.bytes), site);                                   \
    }                                                                                                        \
    template <typename T = DefaultType, typename U>                                                          \
    void Name(U& dst, UnalignReg& carried, T* src, OPGEN_SIM_SITE)                                           \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, reg::kAny);                                                   \
        static_assert(U::REG_NUM == 1, "[mode] this form of " #Name " does not take RegTraitNumTwo");        \
        opgen_sim::LoadUnaligned(U::kLayout, dst.reg, carried.stream, src, VECTOR_REG_WIDTH, {#Name, site}); \
    }                                                                                                        \
    template <typename T = DefaultType, PostLiteral post = PostLiteral::POST_MODE_UPDATE, typename U>        \
    void Name(U& dst, UnalignReg& carried, T*& src, uint32_t step, OPGEN_SIM_SITE)                           \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, reg::kAny);                                                   \
        OPGEN_SIM_REQUIRE_UPDATE(Name, post);                                                                \
        opgen_sim::LoadUnaligned(U::kLayout, dst.reg, carried.stream, src, step * sizeof(T), {#Name, site}); \
        src += step;                                                                                         \
    }                                                                                                        \
    template <typename T = DefaultType, typename U>                                                          \
    void Name(U& dst, UnalignReg& carried, T*& src, AddrReg& offset, uint32_t /*unused*/, OPGEN_SIM_SITE)    \
    {                                                                                                        \
        Name(dst, carried, opgen_sim::Displaced(src, offset.bytes), site);                                   \
    }

#define OPGEN_SIM_UNALIGNED_STORES(Name)                                                                     \
    template <typename T = DefaultType, PostLiteral post = PostLiteral::POST_MODE_UPDATE, typename U>        \
    void Name(T*& dst, U& src, UnalignReg& carried, uint32_t count, OPGEN_SIM_SITE)                          \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, reg::kAny);                                                   \
        OPGEN_SIM_REQUIRE_UPDATE(Name, post);                                                                \
        opgen_sim::StoreUnaligned(U::kLayout, dst, src.reg, carried.stream, count, {#Name, site});           \
        dst += count;                                                                                        \
    }                                                                                                        \
    template <typename T, PostLiteral post = PostLiteral::POST_MODE_UPDATE>                                  \
    void Name##Post(T*& dst, UnalignReg& carried, int32_t step, OPGEN_SIM_SITE)                              \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_UPDATE(Name##Post, post);                                                          \
        opgen_sim::FinishStores(dst, carried.stream, {#Name "Post", site});                                  \
        dst += step;                                                                                         \
    }                                                                                                        \
    template <typename T>                                                                                    \
    void Name(T*& dst, MaskReg& src, UnalignReg& carried, OPGEN_SIM_SITE)                                    \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_DTYPE(Name, T, kMovable);                                                          \
        opgen_sim::StoreMaskUnaligned(sizeof(T), dst, src.reg, carried.stream, {#Name, site});               \
        dst = opgen_sim::Displaced(dst, 32 / sizeof(T));                                                     \
    }                                                                                                        \
    template <typename T = DefaultType, PostLiteral post = PostLiteral::POST_MODE_UPDATE, typename U,        \
              int = U::REG_NUM>                                                                              \
    void Name(T* base, U& src, UnalignReg& carried, OPGEN_SIM_SITE)                                          \
    {                                                                                                        \
        OPGEN_SIM_REQUIRE_REGISTER(Name, T, U, reg::kSqueeze);                                               \
        static_assert(post == PostLiteral::POST_MODE_UPDATE,                                                 \
                      "[unsupported] the simulator stores what Squeeze picked only with POST_MODE_UPDATE");  \
        opgen_sim::StoreSqueezed(U::kLayout, base, src.reg, carried.stream, {#Name, site});                  \
    }                                                                                                        \
    template <typename T>                                                                                    \
    void Name##Post(T* base, UnalignReg& carried, OPGEN_SIM_SITE)                                            \
    {                                                                                                        \
        const opgen_sim::Call call = {#Name "Post", site};                                                   \
        opgen_sim::FinishStores(opgen_sim::Displaced(base, opgen_sim::SqueezedBytes(call)), carried.stream,  \
                                call);                                                                       \
    }

OPGEN_SIM_UNALIGNED_LOADS(LoadUnAlign)
OPGEN_SIM_UNALIGNED_LOADS(DataCopyUnAlign)
OPGEN_SIM_UNALIGNED_STORES(StoreUnAlign)
OPGEN_SIM_UNALIGNED_STORES(DataCopyUnAlign)

template <typename T = DefaultType, typename U>
void Load(U& dst, T* src, OPGEN_SIM_SITE)
{
    UnalignReg carried;
    LoadUnAlignPre(carried, src, site);
    LoadUnAlign(dst, carried, src, site);
}

template <typename T = DefaultType, typename U>
void Store(T* dst, U& src, uint32_t count = U::REG_NUM * VECTOR_REG_WIDTH / sizeof(T), OPGEN_SIM_SITE)
{
    UnalignReg carried;
    StoreUnAlign(dst, src, carried, count, site);
    StoreUnAlignPost(dst, carried, 0, site);
}

}  // namespace Reg
}  // namespace AscendC

#undef OPGEN_SIM_UNALIGNED_LOADS
#undef OPGEN_SIM_UNALIGNED_STORES
