// Philox in the 950's registers. Only the device pass may include this.
#pragma once

#include "_common/kernel/fixed_queues.h"
#include "_common/kernel/philox.h"
#include "_common/kernel/registers.h"

namespace opgen::philox {

constexpr uint32_t kTileGroups = 8;

__simd_callee__ inline void Start(UintReg& c0, UintReg& c1, UintReg& c2, UintReg& c3, uint32_t drawLow,
                                  uint32_t drawHigh, int32_t firstCounter)
{
    Reg::Duplicate(c0, drawLow);
    Reg::Duplicate(c1, drawHigh);
    Reg::Arange((IntReg&)c2, firstCounter);
    Reg::Duplicate(c3, 0u);
}

__simd_callee__ inline void Round(UintReg& c0, UintReg& c1, UintReg& c2, UintReg& c3, UintReg& key0,
                                  UintReg& key1, UintReg& multiplier0, UintReg& multiplier1,
                                  Reg::MaskReg& all)
{
    UintReg keyed1, keyed3, high0, high2;
    Reg::Xor(keyed1, c1, key0, all);
    Reg::Xor(keyed3, c3, key1, all);
    Reg::Mull(c3, high0, c0, multiplier0, all);
    Reg::Mull(c1, high2, c2, multiplier1, all);
    Reg::Xor(c0, high2, keyed1, all);
    Reg::Xor(c2, high0, keyed3, all);
}

__simd_callee__ inline void StoreWords(__ubuf__ uint32_t* dst, UintReg& c0, UintReg& c1, UintReg& c2,
                                       UintReg& c3, Reg::MaskReg& all)
{
    Reg::StoreAlign(dst, c0, all);
    Reg::StoreAlign(dst + kPhiloxGroupCounters, c1, all);
    Reg::StoreAlign(dst + 2 * kPhiloxGroupCounters, c2, all);
    Reg::StoreAlign(dst + 3 * kPhiloxGroupCounters, c3, all);
}

// A group is two registers wide, so each half works while the other waits for its products.
__simd_vf__ inline void FillGroups(__ubuf__ uint32_t* dst, uint32_t keyLow, uint32_t keyHigh,
                                   uint32_t drawLow, uint32_t drawHigh, uint32_t firstCounter,
                                   uint16_t groups)
{
    UintReg a0, a1, a2, a3, b0, b1, b2, b3, key0, key1, step0, step1, multiplier0, multiplier1;
    Reg::MaskReg all = Reg::CreateMask<uint32_t, Reg::MaskPattern::ALL>();
    Reg::Duplicate(step0, kFirstKeyStep);
    Reg::Duplicate(step1, kSecondKeyStep);
    Reg::Duplicate(multiplier0, kFirstMultiplier);
    Reg::Duplicate(multiplier1, kSecondMultiplier);
    for (uint16_t group = 0; group < groups; ++group) {
        const uint32_t counter = firstCounter + group * kPhiloxGroupCounters;
        Start(a0, a1, a2, a3, drawLow, drawHigh, static_cast<int32_t>(counter));
        Start(b0, b1, b2, b3, drawLow, drawHigh, static_cast<int32_t>(counter + kVectorLanes));
        Reg::Duplicate(key0, keyLow);
        Reg::Duplicate(key1, keyHigh);
        for (uint16_t round = 0; round < kRounds; ++round) {
            Round(a0, a1, a2, a3, key0, key1, multiplier0, multiplier1, all);
            Round(b0, b1, b2, b3, key0, key1, multiplier0, multiplier1, all);
            Reg::Add(key0, key0, step0, all);
            Reg::Add(key1, key1, step1, all);
        }
        StoreWords(dst + group * 4 * kPhiloxGroupCounters, a0, a1, a2, a3, all);
        StoreWords(dst + group * 4 * kPhiloxGroupCounters + kVectorLanes, b0, b1, b2, b3, all);
    }
}

class Kernel {
public:
    __aicore__ inline Kernel(const Stream& stream, uint32_t tileGroups) : stream_(stream)
    {
        pipe_.InitBuffer(queue_, 2, tileGroups * kPhiloxGroupBytes);
    }

    __aicore__ inline void Fill(GM_ADDR bits, uint32_t firstCounter, uint32_t bytes)
    {
        const Bytes tile = queue_.AllocTensor<uint8_t>();
        const auto groups = static_cast<uint16_t>(CeilDiv(bytes, kPhiloxGroupBytes));
        asc_vf_call<FillGroups>((__ubuf__ uint32_t*)tile.GetPhyAddr(), stream_.key.low, stream_.key.high,
                                stream_.draw.low, stream_.draw.high, firstCounter, groups);
        queue_.EnQue(tile);
        CopyGm<Direction::kOut>(queue_.DeQue<uint8_t>(), bits, {1, bytes});
        queue_.FreeTensor(tile);
    }

private:
    const Stream stream_;
    FixedPipe pipe_;
    FixedQueue<AscendC::TPosition::VECOUT> queue_;
};

}  // namespace opgen::philox
