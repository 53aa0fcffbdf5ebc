// What the operands of all general kernels have: a dtype that is data, and 32-bit lanes in UB.
#pragma once

#include "_common/kernel/convert.h"
#include "_common/kernel/gm_copy.h"

namespace opgen {

__aicore__ inline Bytes AtBlock(const Bytes& buffer, uint32_t block) { return buffer[block * kBlockBytes]; }

// This core's run of units. The first cores take one more.
struct Share {
    int64_t first;
    int64_t count;
};

__aicore__ inline Share ShareOf(int64_t usual, int64_t coresWithOneMore)
{
    const int64_t core = AscendC::GetBlockIdx();
    return {core * usual + Min(core, coresWithOneMore), usual + (core < coresWithOneMore ? 1 : 0)};
}

__aicore__ inline Share ShareAmong(int64_t units, int64_t cores)
{
    return ShareOf(units / cores, units % cores);
}

// Whoever writes one of these buffers first waits for its last user.
class Staging {
public:
    __aicore__ inline void Init(const Bytes& buffer, const StagingOffsets& offsets)
    {
        buffer_ = buffer;
        offsets_ = offsets;
        if (const uint32_t lanes = offsets.joinLanes; lanes > 0) {
            BuildJoinTable(JoinBuffer()[4 * lanes], lanes * kLaneBytes, As<float>(JoinBuffer()), 2 * lanes);
        }
    }

    __aicore__ inline Bytes At(uint32_t block) const { return AtBlock(buffer_, block); }
    __aicore__ inline Bytes Halves() const { return At(offsets_.halves); }
    __aicore__ inline Bytes Staged(int word) const
    {
        return At(offsets_.staged + word * offsets_.stagedWord);
    }
    __aicore__ inline Floats Slabs() const { return As<float>(At(offsets_.slabs)); }
    __aicore__ inline Floats Blocks() const { return As<float>(At(offsets_.blocks)); }

    // Takes lanes from the two in turn, and stores them as int64, or each pair as two elements of a dtype.
    template <Form kForm>
    __aicore__ inline void Interleave(const Bytes& dst, const Ints& even, const Ints& odd, Dtype stored,
                                      uint32_t count) const
    {
        const uint32_t piece = offsets_.joinLanes;
        const Ints buffer = JoinBuffer();
        for (uint32_t at = 0; at < count; at += piece) {
            const uint32_t lanes = Min(piece, count - at);
            const Ints joined = stored == Dtype::kInt64 ? As<int32_t>(dst)[2 * at] : buffer[2 * piece];
            VectorBarrier();
            JoinWords(joined, even[at], odd[at], buffer, As<uint32_t>(buffer[4 * piece]), piece, lanes);
            if (stored != Dtype::kInt64) {
                VectorBarrier();
                FromLanes<kForm>(dst[2 * at * BytesOf(stored)], As<uint8_t>(joined), stored, Halves(),
                                 2 * lanes);
            }
        }
    }

private:
    __aicore__ inline Ints JoinBuffer() const { return As<int32_t>(At(offsets_.join)); }

    Bytes buffer_;
    StagingOffsets offsets_;
};

template <Form kForm>
class InputLanes {
public:
    template <typename T>
    __aicore__ inline AscendC::LocalTensor<T> Lanes(int word = 0) const
    {
        return As<T>(AtBlock(lanes_, word * operand_.word));
    }

    // For a temporary that is first written once the lanes are spent.
    template <typename T>
    __aicore__ inline AscendC::LocalTensor<T> Spare(int word = 0) const
    {
        return operand_.hasSpare ? As<T>(AtBlock(own_, operand_.spare))[word * tileLength_] : Lanes<T>(word);
    }

protected:
    __aicore__ inline void Bind(GM_ADDR address, const Operand& operand, const Bytes& own, const UbSizes& ub)
    {
        address_ = address;
        operand_ = operand;
        own_ = own;
        lanes_ = AtBlock(own, operand.lanes);
        tileLength_ = ub.tileLength;
    }

    __aicore__ inline void FillIfNumber(int64_t bits) const
    {
        for (int word = 0; operand_.source == Source::kNumber && word < kWordsOf<kForm>; ++word) {
            AscendC::Duplicate(Lanes<int32_t>(word), static_cast<int32_t>(bits >> (32 * word)),
                               operand_.word * kBlockBytes / kLaneBytes);
            VectorBarrier();
        }
    }

    __aicore__ inline void Convert(const Bytes& raw, const Staging& staging, uint32_t count) const
    {
        ToLanes<kForm>(lanes_, Lanes<uint8_t>(kWordsOf<kForm> - 1), raw, operand_.stored, staging.Halves(),
                       count);
    }

    // Converts what is not in the order of the tile. Staged() then has it.
    __aicore__ inline void Stage(const Bytes& raw, const Staging& staging, uint32_t count) const
    {
        VectorBarrier();
        if (!IsStoredAsLanes<kForm>(operand_.stored)) {
            ToLanes<kForm>(staging.Staged(0), staging.Staged(kWordsOf<kForm> - 1), raw, operand_.stored,
                           staging.Halves(), count);
            VectorBarrier();
        }
    }

    __aicore__ inline Ints Staged(const Bytes& raw, const Staging& staging, int word) const
    {
        return As<int32_t>(IsStoredAsLanes<kForm>(operand_.stored) ? raw : staging.Staged(word));
    }

    GM_ADDR address_;
    Operand operand_;
    Bytes own_;
    Bytes lanes_;
    uint32_t tileLength_;
};

template <Form kForm>
class OutputLanes {
public:
    // Where to compute it, given the buffer of results.
    template <typename T>
    __aicore__ inline AscendC::LocalTensor<T> Lanes(const Bytes& results) const
    {
        return As<T>(operand_.isInQueue ? Queued(results) : AtBlock(own_, operand_.lanes));
    }

    // For a temporary of another pass.
    template <typename T>
    __aicore__ inline AscendC::LocalTensor<T> Spare() const
    {
        return As<T>(AtBlock(own_, operand_.lanes));
    }

protected:
    __aicore__ inline void Bind(GM_ADDR address, const Operand& operand, const Bytes& own)
    {
        address_ = address;
        operand_ = operand;
        own_ = own;
    }

    __aicore__ inline Bytes Queued(const Bytes& results) const { return AtBlock(results, operand_.queued); }

    // To its place among the results. The lanes are spent.
    __aicore__ inline void Convert(const Bytes& results, const Ints& low, const Ints& high,
                                   const Staging& staging, uint32_t count) const
    {
        if constexpr (kForm == Form::kInt64) {
            if (operand_.stored == Dtype::kInt64) {
                staging.Interleave<kForm>(Queued(results), low, high, Dtype::kInt64, count);
                return;
            }
        }
        if (!operand_.isInQueue) {
            FromLanes<kForm>(Queued(results), As<uint8_t>(low), operand_.stored, staging.Halves(), count);
        }
    }

    GM_ADDR address_;
    Operand operand_;
    Bytes own_;
};

}  // namespace opgen
