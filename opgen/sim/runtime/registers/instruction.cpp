#include "instruction.h"

#include <algorithm>

namespace opgen_sim {
namespace {

struct Filled {
    constexpr explicit Filled(uint8_t value) : bytes()
    {
        for (uint8_t& byte : bytes) {
            byte = value;
        }
    }
    alignas(64) uint8_t bytes[kMostBytes];
};
constexpr Filled kZeros(0), kOnes(0xFF);

const uint8_t* OrZeros(const uint8_t* bytes) { return bytes != nullptr ? bytes : kZeros.bytes; }

template <typename Visitor>
void WithWidths(int narrow, int wide, Visitor visit)
{
    narrow == 4   ? visit(uint32_t(), uint64_t())
    : narrow == 2 ? visit(uint16_t(), uint32_t())
    : wide == 4   ? visit(uint8_t(), uint32_t())
                  : visit(uint8_t(), uint16_t());
}

void Choose(uint8_t* __restrict lanes, const uint8_t* otherwise, const uint8_t* mask, int width, int bytes)
{
    WithWidth(width, [&](auto zero) {
        using Lane = decltype(zero);
        for (int i = 0; i < bytes / int(sizeof(Lane)); ++i) {
            const Lane keep = -(LaneAt<Lane>(mask, i) & 1);
            SetLane<Lane>(lanes, i, (LaneAt<Lane>(lanes, i) & keep) | (LaneAt<Lane>(otherwise, i) & ~keep));
        }
    });
}

}  // namespace

void Spread(uint8_t* __restrict lanes, const uint8_t* packed, int narrow, int wide, int count, int slot)
{
    if (narrow == wide) {
        return void(std::memcpy(lanes, packed, count * wide));
    }
    WithWidths(narrow, wide, [&](auto element, auto lane) {
        using Lane = decltype(lane);
        for (int i = 0; i < count; ++i) {
            SetLane<Lane>(lanes, i, Lane(LaneAt<decltype(element)>(packed, i)) << 8 * narrow * slot);
        }
    });
}

void Collect(uint8_t* __restrict packed, const uint8_t* lanes, int narrow, int wide, int count, int slot)
{
    if (narrow == wide) {
        return void(std::memcpy(packed, lanes, count * wide));
    }
    WithWidths(narrow, wide, [&](auto element, auto lane) {
        for (int i = 0; i < count; ++i) {
            SetLane<decltype(element)>(packed, i, LaneAt<decltype(lane)>(lanes, i) >> 8 * narrow * slot);
        }
    });
}

void Interleave(uint8_t* __restrict out, const uint8_t* even, const uint8_t* odd, int width, int pairs)
{
    WithWidth(width, [&](auto zero) {
        for (int i = 0; i < pairs; ++i) {
            SetLane(out, 2 * i, LaneAt<decltype(zero)>(even, i));
            SetLane(out, 2 * i + 1, LaneAt<decltype(zero)>(odd, i));
        }
    });
}

void Repeat(uint8_t* out, const uint8_t* element, int width, int bytes)
{
    uint64_t word = 0;
    WithWidth(width, [&](auto zero) {
        using Lane = decltype(zero);
        word = LaneAt<Lane>(element, 0) * (UINT64_MAX / Lane(-1));
    });
    for (int i = 0; i < bytes / 8; ++i) {
        SetLane(out, i, word);
    }
}

void BitsToMask(uint8_t* mask, const uint8_t* bits, int count, int copies)
{
    for (int i = 0; i < count; ++i) {
        std::memset(mask + i * copies, BitAt(bits, i) ? 0xFF : 0, copies);
    }
}

void MaskToBits(uint8_t* bits, const uint8_t* mask, int step)
{
    std::memset(bits, 0, kRegisterBytes / 8 / step);
    for (int i = 0; i < kRegisterBytes / step; ++i) {
        bits[i / 8] |= (mask[i * step] != 0) << i % 8;
    }
}

void Concatenate(Result& out, const Value& first, const Value& second, int bytes_each)
{
    int offset = 0;
    for (const Value& half : {first, second}) {
        out.MoveFrom(half,
                     [&](uint8_t* to, const uint8_t* from) { std::memcpy(to + offset, from, bytes_each); });
        offset += bytes_each;
    }
}

void Result::ExpectPoison(UnifiedBuffer::OriginId cause)
{
    if (!has_poison) {
        std::memset(poison, 0, sizeof(poison));
        has_poison = true;
        origin = cause;
    }
}

void Result::Poison(int offset, int bytes, UnifiedBuffer::OriginId cause)
{
    ExpectPoison(cause);
    std::memset(poison + offset, 0xFF, bytes);
}

void Result::InheritLanes(const Value& source, int width, int bytes)
{
    if (source.poison == nullptr) {
        return;
    }
    ExpectPoison(source.origin);
    WithWidth(width, [&](auto zero) {
        using Lane = decltype(zero);
        for (int i = 0; i < bytes / int(sizeof(Lane)); ++i) {
            SetLane<Lane>(poison, i,
                          LaneAt<Lane>(source.poison, i) != 0 ? Lane(-1) : LaneAt<Lane>(poison, i));
        }
    });
}

void Result::Blend(const Mask& mask, const Value& otherwise, int bytes)
{
    if (mask.full) {
        return;
    }
    Choose(data, OrZeros(otherwise.data), mask.data, mask.width, bytes);
    if (otherwise.poison != nullptr) {
        ExpectPoison(otherwise.origin);
    }
    if (has_poison) {
        Choose(poison, OrZeros(otherwise.poison), mask.data, mask.width, bytes);
    }
    for (int lane = 0; mask.poison != nullptr && lane < bytes / mask.width; ++lane) {
        if (mask.IsUndecided(lane)) {
            Poison(lane * mask.width, mask.width, mask.origin);
        }
    }
}

void Instruction::NoteLoad()
{
    loads_ |= uint64_t(1) << ++core.function.loads % 64;
    newest_load_ = core.function.instructions;
}

Value Instruction::Unwritten()
{
    return {kZeros.bytes, kOnes.bytes, Origin(PoisonOrigin::kUnwrittenRegister)};
}

Value Instruction::ReadTwo(const Register* source)
{
    const Value low = ReadOne(source[0]);
    const Value high = ReadOne(source[1]);
    auto& spare = spares_[spares_used_++];
    Interleave(spare.data, low.data, high.data, 4, kRegisterBytes / 4);
    if (low.poison == nullptr && high.poison == nullptr) {
        return {spare.data};
    }
    Interleave(spare.poison, OrZeros(low.poison), OrZeros(high.poison), 4, kRegisterBytes / 4);
    return {spare.data, spare.poison, low.poison != nullptr ? low.origin : high.origin};
}

Mask Instruction::ReadWideMask(const Register* source)
{
    Mask mask = ReadMask(source, 4);
    mask.width = 8;
    if (!mask.full) {
        auto& spare = spares_[spares_used_++];
        Spread(spare.data, mask.data, 4, 8, kRegisterBytes / 4);
        mask.data = spare.data;
        if (mask.poison != nullptr) {
            Spread(spare.poison, mask.poison, 4, 8, kRegisterBytes / 4);
            mask.poison = spare.poison;
        }
    }
    return mask;
}

Value Instruction::Broadcast(uint64_t bits, int width)
{
    auto& spare = spares_[spares_used_++];
    Repeat(spare.data, reinterpret_cast<const uint8_t*>(&bits), width,
           width == 8 ? kMostBytes : kRegisterBytes);
    return {spare.data};
}

void Instruction::WriteTwo(Register* target, const Result& result)
{
    for (int part = 0; part < 2; ++part) {
        Result words;
        words.MoveFrom(result.value(), [&](uint8_t* to, const uint8_t* from) {
            Collect(to, from, 4, 8, kRegisterBytes / 4, part);
        });
        WriteOne(RegisterKind::kVector, target[part], words.value());
    }
}

void Instruction::FailUndefined(const char* role, const Value& value) const
{
    const PoisonOrigin& origin = core.ub.OriginOf(value.origin);
    Fail(origin.BrokenRule(), Format("the %s of %s has an undefined lane. It stems from %s", role,
                                     core.call.name, origin.Describe().c_str()));
}

}  // namespace opgen_sim
