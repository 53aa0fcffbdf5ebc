// The options of loads and stores: how elements are arranged, and how the address moves on.
#pragma once

#include "opgen_sim/reg/types.h"

namespace AscendC::Reg {

enum class LoadDist {
    DIST_NORM, DIST_BRC_B8, DIST_BRC_B16, DIST_BRC_B32, DIST_US_B8, DIST_US_B16, DIST_DS_B8, DIST_DS_B16,
    DIST_DINTLV_B8, DIST_DINTLV_B16, DIST_DINTLV_B32, DIST_UNPACK_B8, DIST_UNPACK_B16, DIST_UNPACK_B32,
    DIST_UNPACK4_B8, DIST_BLK, DIST_E2B_B16, DIST_E2B_B32,
};

enum class StoreDist {
    DIST_NORM, DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32, DIST_FIRST_ELEMENT_B8, DIST_FIRST_ELEMENT_B16,
    DIST_FIRST_ELEMENT_B32, DIST_PACK_B16, DIST_PACK_B32, DIST_PACK_B64, DIST_PACK4_B32, DIST_INTLV_B8,
    DIST_INTLV_B16, DIST_INTLV_B32,
};

enum class MaskDist { DIST_NORM, DIST_US, DIST_DS, DIST_PACK = DIST_US };
enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class DataCopyMode { DATA_BLOCK_COPY };

struct AddrReg {
    int64_t bytes;
};

template <typename T>
AddrReg CreateAddrReg(uint16_t index0, uint32_t stride0, uint16_t index1 = 0, uint32_t stride1 = 0,
                      uint16_t index2 = 0, uint32_t stride2 = 0, uint16_t index3 = 0, uint32_t stride3 = 0)
{
    return {int64_t(sizeof(T) * (index0 * stride0 + index1 * stride1 + index2 * stride2 + index3 * stride3))};
}

}  // namespace AscendC::Reg

namespace opgen_sim {

// In the order of LoadDist.
constexpr Distribution kLoadDistributions[] = {
    {Distribution::kPlain, 1},       {Distribution::kOneElement, 1},     {Distribution::kOneElement, 2},
    {Distribution::kOneElement, 4},  {Distribution::kRepeated, 1},       {Distribution::kRepeated, 2},
    {Distribution::kAlternate, 1},   {Distribution::kAlternate, 2},      {Distribution::kInterleaved, 1},
    {Distribution::kInterleaved, 2}, {Distribution::kInterleaved, 4},    {Distribution::kPacked, 1, 2},
    {Distribution::kPacked, 2, 2},   {Distribution::kPacked, 4, 2},      {Distribution::kPacked, 1, 4},
    {Distribution::kOneBlock, 32},   {Distribution::kElementToBlock, 2}, {Distribution::kElementToBlock, 4},
};

// In the order of StoreDist, whose first entry has the width of the element type.
template <typename T>
constexpr Distribution kStoreDistributions[14] = {  // clang 14 does not always deduce the bound
    {Distribution::kPlain, sizeof(T)}, {Distribution::kPlain, 1},       {Distribution::kPlain, 2},
    {Distribution::kPlain, 4},         {Distribution::kOneElement, 1},  {Distribution::kOneElement, 2},
    {Distribution::kOneElement, 4},    {Distribution::kPacked, 1, 2},   {Distribution::kPacked, 2, 2},
    {Distribution::kPacked, 4, 2},     {Distribution::kPacked, 1, 4},   {Distribution::kInterleaved, 1},
    {Distribution::kInterleaved, 2},   {Distribution::kInterleaved, 4},
};

// Whether a register of Indices can address UB for a register of Values.
template <typename Indices, typename Values, size_t index = sizeof(typename Indices::ActualT),
          size_t value = sizeof(typename Values::ActualT)>
constexpr bool kIndexes = std::is_unsigned_v<typename Indices::ActualT> &&
                          (value == 8 ? index == 4 || (index == 8 && Indices::REG_NUM >= Values::REG_NUM)
                                      : index == (value == 1 ? 2 : value));

constexpr int BytesOfMask(AscendC::Reg::MaskDist dist)
{
    return dist == AscendC::Reg::MaskDist::DIST_NORM ? 32 : dist == AscendC::Reg::MaskDist::DIST_US ? 16 : 64;
}

template <typename T>
T* Displaced(T* pointer, int64_t bytes)
{
    return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(pointer) + bytes);
}

}  // namespace opgen_sim

#define OPGEN_SIM_REQUIRE_UPDATE(Name, post)                                                                 \
    static_assert(post == PostLiteral::POST_MODE_UPDATE,                                                     \
                  "[mode] this form of " #Name " takes POST_MODE_UPDATE")
