// Philox on the 910b, which has neither an exclusive or nor the high word of a product.
#pragma once

#include "_common/kernel/philox.h"
#include "_common/kernel/words.h"

namespace opgen::philox {

constexpr uint32_t kTileGroups = 31;

// The two sources of an instruction should lie 256 bytes out of step, and not both in its result's bank of 64
// KiB. So the four words fill the first bank, and each buffer has room to start on either side.
constexpr uint32_t kBufferBytes = 16 << 10;
enum class Side : uint32_t { kEven = 0, kOdd = 256 };

__aicore__ inline Ints Buffer(uint32_t number, Side side)
{
    const uint32_t address = number * kBufferBytes + static_cast<uint32_t>(side);
    return Ints(AscendC::TPosition::VECOUT, address, kTileGroups * kPhiloxGroupCounters);
}

// Half of a round: `mixed` becomes mixed ^ key ^ high(factor * multiplier), and `factor` the low word.
//
// With factor = h * 2^16 + l and multiplier = H * 2^16 + L, the high word is h * H plus the top half of
// h * L + l * H + carry. The carry is below 2^16, and the low word tells that sum's bottom half. So it is
// enough to take that off h * L + l * H and round up. The second multiplier would overflow the sum, so it
// goes by its negative.
template <bool kIsSecond>
struct Half {
    static constexpr uint32_t kMultiplier = kIsSecond ? kSecondMultiplier : kFirstMultiplier;
    static constexpr uint32_t kSplit = kIsSecond ? 0 - kMultiplier : kMultiplier;
    static constexpr int32_t kTop = kSplit >> 16;
    // h * L + l * H is factor * H + h * kRest.
    static constexpr int32_t kRest = static_cast<int32_t>((kSplit & 0xFFFF) - (kSplit & 0xFFFF0000));

    // Step 8 leaves the high word in `high`, and the key in `other`. A barrier must follow each step.
    template <int kStep>
    __aicore__ inline void Run() const
    {
        if constexpr (kStep == 0) {
            opgen::ShiftRightUnsigned(high, factor, 16, count);
            AscendC::Muls(sum, factor, kTop, count);
        } else if constexpr (kStep == 1) {
            AscendC::Muls(other, high, kRest, count);
        } else if constexpr (kStep == 2) {
            AscendC::Add(sum, sum, other, count);
            AscendC::Muls(high, high, kIsSecond ? -kTop : kTop, count);
        } else if constexpr (kStep == 3) {
            AscendC::Adds(sum, sum, 0xFFFF, count);
            if constexpr (kIsSecond) {
                AscendC::Add(high, high, factor, count);
            }
        } else if constexpr (kStep == 4) {
            AscendC::Muls(factor, factor, static_cast<int32_t>(kMultiplier), count);
        } else if constexpr (kStep == 5) {
            opgen::ShiftRightUnsigned(other, factor, 16, count);
        } else if constexpr (kStep == 6) {
            AddOrSub<kIsSecond>(sum, other);
        } else if constexpr (kStep == 7) {
            opgen::ShiftRightUnsigned(sum, sum, 16, count);
            AscendC::Duplicate(other, static_cast<int32_t>(key), count);
        } else if constexpr (kStep == 8) {
            AddOrSub<!kIsSecond>(high, sum);
        } else if constexpr (kStep == 9) {  // a ^ b is (a | b) - (a & b)
            opgen::And(both, mixed, other, count);
        } else if constexpr (kStep == 10) {
            opgen::Or(mixed, mixed, other, count);
        } else if constexpr (kStep == 11) {
            AscendC::Sub(mixed, mixed, both, count);
        } else if constexpr (kStep == 12) {
            opgen::And(both, mixed, high, count);
            opgen::Or(either, mixed, high, count);
        } else {
            AscendC::Sub(mixed, either, both, count);
        }
    }

    template <bool kAdds>
    __aicore__ inline void AddOrSub(const Ints& total, const Ints& term) const
    {
        if constexpr (kAdds) {
            AscendC::Add(total, total, term, count);
        } else {
            AscendC::Sub(total, total, term, count);
        }
    }

    Ints factor;
    Ints mixed;
    uint32_t key;
    uint32_t count;
    Ints high = Buffer(4 + 2 * kIsSecond, Side::kOdd);
    Ints other = Buffer(5 + 2 * kIsSecond, Side::kOdd);
    Ints either = Buffer(5 + 2 * kIsSecond, Side::kEven);
    Ints sum = Buffer(8 + kIsSecond, Side::kEven);
    Ints both = Buffer(8 + kIsSecond, Side::kOdd);
};

// The halves take each step together, so that they share its barrier.
template <int kFirst, int kLast, typename... Halves>
__aicore__ inline void RunSteps(const Halves&... halves)
{
    (halves.template Run<kFirst>(), ...);
    VectorBarrier();
    if constexpr (kFirst < kLast) {
        RunSteps<kFirst + 1, kLast>(halves...);
    }
}

// Where `mixed` is the same in every lane, and has joined the key.
template <bool kIsSecond>
__aicore__ inline void RunWithKeyAlone(const Half<kIsSecond>& half)
{
    RunSteps<0, 8>(half);
    AscendC::Duplicate(half.mixed, static_cast<int32_t>(half.key), half.count);
    VectorBarrier();
    RunSteps<12, 13>(half);
}

class Kernel {
public:
    __aicore__ inline Kernel(const Stream& stream, uint32_t tileGroups) : stream_(stream)
    {
        AscendC::InitSocState();
        CountFrom(lanes_, 0, tileGroups * kPhiloxGroupCounters);
    }

    __aicore__ inline void Fill(GM_ADDR bits, uint32_t firstCounter, uint32_t bytes) const
    {
        const uint32_t count = CeilDiv(bytes, kPhiloxGroupBytes) * kPhiloxGroupCounters;
        FirstTwoRounds(firstCounter, count);
        for (uint32_t round = 2; round < kRounds; ++round) {
            const Words key = KeyOf(round);
            RunSteps<0, 13>(Half<false>{Word(round, 0), Word(round, 3), key.high, count},
                            Half<true>{Word(round, 2), Word(round, 1), key.low, count});
        }
        Wait<AscendC::HardEvent::V_MTE3, false>();
        for (uint32_t word = 0; word < 4; ++word) {
            CopyOut(bits, Word(kRounds, word), word * kRunBytes, bytes);
        }
        AscendC::SetFlag<AscendC::HardEvent::MTE3_V>(EVENT_ID0);
        AscendC::WaitFlag<AscendC::HardEvent::MTE3_V>(EVENT_ID0);
    }

private:
    static constexpr uint32_t kRunBytes = kPhiloxGroupBytes / 4;

    // Before a round. Each leaves its words one buffer further on.
    __aicore__ static inline Ints Word(uint32_t round, uint32_t word)
    {
        return Buffer((round + word) % 4, Side::kEven);
    }

    __aicore__ inline Words KeyOf(uint32_t round) const
    {
        return {stream_.key.low + round * kFirstKeyStep, stream_.key.high + round * kSecondKeyStep};
    }

    // Only one word of the counter differs between lanes, so the scalar unit has half of these products.
    __aicore__ inline void FirstTwoRounds(uint32_t firstCounter, uint32_t count) const
    {
        const Words first = Words::Of(uint64_t{stream_.draw.low} * kFirstMultiplier);
        const Words second = Words::Of(uint64_t{first.high ^ KeyOf(0).high} * kSecondMultiplier);
        AscendC::Adds(Word(0, 2), lanes_, static_cast<int32_t>(firstCounter), count);
        VectorBarrier();
        RunWithKeyAlone(Half<true>{Word(0, 2), Word(0, 1), stream_.draw.high ^ KeyOf(0).low, count});
        RunWithKeyAlone(Half<false>{Word(1, 0), Word(1, 3), first.low ^ KeyOf(1).high, count});
        const Half<true> keyed{Word(1, 2), Word(1, 1), second.high ^ KeyOf(1).low, count};
        AscendC::Duplicate(keyed.factor, static_cast<int32_t>(second.low), count);
        AscendC::Duplicate(keyed.other, static_cast<int32_t>(keyed.key), count);
        VectorBarrier();
        RunSteps<9, 11>(keyed);
    }

    // One word of every counter, in runs that start at `first` and lie a group apart.
    __aicore__ static inline void CopyOut(GM_ADDR bits, const Ints& word, uint32_t first, uint32_t bytes)
    {
        const uint32_t whole = (bytes + kPhiloxGroupBytes - first - kRunBytes) / kPhiloxGroupBytes;
        const uint32_t last = first + whole * kPhiloxGroupBytes;
        if (whole > 0) {
            CopyPieces<Direction::kOut>(As<uint8_t>(word), bits + first, whole, kRunBytes, kPhiloxGroupBytes,
                                        kRunBytes);
        }
        if (last < bytes) {
            CopyGm<Direction::kOut>(As<uint8_t>(word)[whole * kRunBytes], bits + last, {1, bytes - last});
        }
    }

    const Stream stream_;
    const Ints lanes_ = Buffer(10, Side::kEven);
};

}  // namespace opgen::philox
