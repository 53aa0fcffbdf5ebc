#include "instruction.h"

#include <algorithm>

namespace opgen_sim {
namespace {

constexpr size_t kLifetimesKept = 1 << 20;  // bounds the memory that an endless loop takes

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
        out.MoveFrom(half, [&](uint8_t* to, const uint8_t* from) { std::memcpy(to + offset, from, bytes_each); });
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
            SetLane<Lane>(poison, i, LaneAt<Lane>(source.poison, i) != 0 ? Lane(-1) : LaneAt<Lane>(poison, i));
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

Instruction::Instruction(Call call, Unit unit, int cycles) : core(Enter(call))
{
    VectorFunction& function = core.function;
    if (function.depth == 0) {
        Fail(rules::kVectorFunction, Format("%s is called outside a vector function", call.name));
    }
    if (function.instructions++ == function.started_at) {
        function.site = call.site;
    }
    function.cycles[int(unit)] += cycles;
    if (unit != Unit::kCompute) {
        core.order.Issue(Pipe::kVector, call.site);
    }
}

bool Instruction::NoteRead(const Register& source)
{
    VectorFunction& function = core.function;
    const Register::History& history = source.history;
    if (history.written_at <= function.started_at) {
        return false;
    }
    if (history.lifetime < function.lifetimes.size()) {
        function.lifetimes[history.lifetime].last_read = uint32_t(function.lifetimes.size());
    }
    loads_ |= history.loads;
    newest_load_ = std::max(newest_load_, history.newest_load);
    return true;
}

void Instruction::NoteWrite(RegisterKind kind, Register& target)
{
    VectorFunction& function = core.function;
    Register::History& history = target.history;
    history.written_at = function.instructions;
    history.loads = loads_;
    history.newest_load = newest_load_;
    history.lifetime = uint32_t(function.lifetimes.size());
    if (history.lifetime < kLifetimesKept) {
        function.lifetimes.push_back({0, kind, {}});
    }
}

void Instruction::NoteLoad()
{
    loads_ |= uint64_t(1) << ++core.function.loads % 64;
    newest_load_ = core.function.instructions;
}

Value Instruction::ReadOne(const Register& source)
{
    if (!NoteRead(source)) {
        return {kZeros.bytes, kOnes.bytes, Origin(PoisonOrigin::kUnwrittenRegister)};
    }
    return {source.data, source.history.has_poison ? source.poison : nullptr, source.history.origin};
}

Value Instruction::Read(const Register* source, int parts)
{
    const Value low = ReadOne(*source);
    if (parts == 1) {
        return low;
    }
    const Value high = ReadOne(source[1]);
    auto& spare = spares_[spares_used_++];
    Interleave(spare.data, low.data, high.data, 4, kRegisterBytes / 4);
    if (low.poison == nullptr && high.poison == nullptr) {
        return {spare.data};
    }
    Interleave(spare.poison, OrZeros(low.poison), OrZeros(high.poison), 4, kRegisterBytes / 4);
    return {spare.data, spare.poison, low.poison != nullptr ? low.origin : high.origin};
}

Mask Instruction::ReadMask(const Register* source, int width)
{
    if (source == nullptr) {
        return {{}, width};
    }
    const uint64_t deciding = width == 1   ? UINT64_MAX
                              : width == 2 ? 0x00FF00FF00FF00FF
                              : width == 4 ? 0x000000FF000000FF
                                           : 0xFF;
    const Value bits = ReadOne(*source);
    return {bits, width, bits.poison == nullptr && (source->history.common_bytes & deciding) == deciding};
}

Mask Instruction::ReadMask(const Register* source, Layout layout)
{
    Mask mask = ReadMask(source, layout.parts == 1 ? SizeOf(layout.type) : 4);
    if (layout.parts == 1) {
        return mask;
    }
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
    Repeat(spare.data, reinterpret_cast<const uint8_t*>(&bits), width, width == 8 ? kMostBytes : kRegisterBytes);
    return {spare.data};
}

void Instruction::WriteOne(RegisterKind kind, Register& target, const Value& value)
{
    NoteWrite(kind, target);
    std::memcpy(target.data, value.data, kRegisterBytes);
    target.history.has_poison = value.IsUndefined(0, kRegisterBytes);
    if (target.history.has_poison) {
        std::memcpy(target.poison, value.poison, kRegisterBytes);
        target.history.origin = value.origin;
    }
    if (kind == RegisterKind::kMask) {
        uint64_t common = UINT64_MAX;
        for (int i = 0; i < kRegisterBytes / 8; ++i) {
            common &= LaneAt<uint64_t>(value.data, i);
        }
        target.history.common_bytes = common;
    }
}

void Instruction::WriteAs(RegisterKind kind, Register* target, const Result& result)
{
    WriteOne(kind, *target, result.value());
}

void Instruction::Write(Register* target, const Result& result, int parts)
{
    if (parts == 1) {
        return WriteOne(RegisterKind::kVector, *target, result.value());
    }
    for (int part = 0; part < parts; ++part) {
        Result words;
        words.MoveFrom(result.value(),
                       [&](uint8_t* to, const uint8_t* from) { Collect(to, from, 4, 8, kRegisterBytes / 4, part); });
        WriteOne(RegisterKind::kVector, target[part], words.value());
    }
}

void Instruction::WriteMasked(Register* target, Result& result, const Mask& mask, int parts, bool merges)
{
    result.Blend(mask, merges ? Read(target, parts) : Value{}, parts * kRegisterBytes);
    Write(target, result, parts);
}

void Instruction::FailUndefined(const char* role, const Value& value) const
{
    const PoisonOrigin& origin = core.ub.OriginOf(value.origin);
    Fail(origin.BrokenRule(), Format("the %s of %s has an undefined lane. It stems from %s", role, core.call.name,
                                     origin.Describe().c_str()));
}

}  // namespace opgen_sim
