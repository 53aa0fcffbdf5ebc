// Sorting records of a score and an index, from the highest score down.
#pragma once

#include "opgen_sim/ascendc/repeat.h"
#include "opgen_sim/calls/sort.h"

namespace AscendC {

constexpr uint8_t MRG_SORT_ELEMENT_LEN = 4;

struct MrgSort4Info {
    MrgSort4Info() {}
    MrgSort4Info(const uint16_t lengths[4], bool stops, uint16_t valid, uint16_t repeats)
        : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
          ifExhaustedSuspension(stops),
          validBit(valid),
          repeatTimes(uint8_t(repeats))
    {
    }

    uint16_t elementLengths[4] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0;
    uint8_t repeatTimes = 1;
};

template <typename T>
struct MrgSortSrcList {
    MrgSortSrcList() {}
    MrgSortSrcList(const LocalTensor<T>& first, const LocalTensor<T>& second, const LocalTensor<T>& third,
                   const LocalTensor<T>& fourth)
        : src1(first), src2(second), src3(third), src4(fourth)
    {
    }

    LocalTensor<T> src1, src2, src3, src4;
};

template <typename T>
void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices,
            int32_t repeats, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(Sort32, T, kFloats);
    opgen_sim::SortScores(opgen_sim::kDTypeOf<T>, dst.ref, scores.ref, indices.ref, repeats, nullptr,
                          {"Sort32", site});
}

template <typename T>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const MrgSort4Info& params,
             OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(MrgSort, T, kFloats);
    const uint16_t* lengths = params.elementLengths;
    opgen_sim::MergeQueues(opgen_sim::kDTypeOf<T>, dst.ref,
                           {{src.src1.ref, src.src2.ref, src.src3.ref, src.src4.ref},
                            {lengths[0], lengths[1], lengths[2], lengths[3]},
                            params.validBit,
                            params.repeatTimes,
                            params.ifExhaustedSuspension},
                           {"MrgSort", site});
}

inline void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth,
                             OPGEN_SIM_SITE)
{
    const opgen_sim::Call call{"GetMrgSortResult", site};
    first = uint16_t(opgen_sim::MergedCount(0, call));
    second = uint16_t(opgen_sim::MergedCount(1, call));
    third = uint16_t(opgen_sim::MergedCount(2, call));
    fourth = uint16_t(opgen_sim::MergedCount(3, call));
}

// The high-level functions

template <typename T>
void Concat(LocalTensor<T>& concat, const LocalTensor<T>& src, const LocalTensor<T>&, int32_t repeats,
            OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(Concat, T, kFloats);
    opgen_sim::CheckConcat(opgen_sim::kDTypeOf<T>, src.ref, repeats, {"Concat", site});
    concat = src;
}

template <typename T, bool isFullSort>
void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& concat, const LocalTensor<uint32_t>& indices,
          LocalTensor<T>& temporary, int32_t repeats, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(Sort, T, kFloats);
    opgen_sim::SortScores(opgen_sim::kDTypeOf<T>, dst.ref, concat.ref, indices.ref, repeats,
                          isFullSort ? &temporary.ref : nullptr, {"Sort", site});
}

template <typename T, bool isExhaustedSuspension = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const uint16_t lengths[4],
             uint32_t merged[4], uint16_t validBit, int32_t repeats, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(MrgSort, T, kFloats);
    const opgen_sim::Call call{"MrgSort", site};
    opgen_sim::MergeQueues(opgen_sim::kDTypeOf<T>, dst.ref,
                           {{src.src1.ref, src.src2.ref, src.src3.ref, src.src4.ref},
                            {lengths[0], lengths[1], lengths[2], lengths[3]},
                            validBit,
                            repeats,
                            isExhaustedSuspension},
                           call);
    for (int queue = 0; isExhaustedSuspension && queue < 4; ++queue) {
        merged[queue] = uint32_t(opgen_sim::MergedCount(queue, call));
    }
}

template <typename T>
void Extract(const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices, const LocalTensor<T>& sorted,
             int32_t repeats, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(Extract, T, kFloats);
    opgen_sim::ExtractRecords(opgen_sim::kDTypeOf<T>, scores.ref, indices.ref, sorted.ref, repeats,
                              {"Extract", site});
}

// The pages say bytes. The vendor's headers and examples count elements of T.
template <typename T>
uint32_t GetSortLen(uint32_t records)
{
    OPGEN_SIM_REQUIRE_DTYPE(GetSortLen, T, kFloats);
    return records * uint32_t(8 / sizeof(T));
}

template <typename T>
uint32_t GetSortOffset(uint32_t record)
{
    return GetSortLen<T>(record);
}

}  // namespace AscendC
