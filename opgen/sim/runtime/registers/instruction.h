// One instruction on registers: reads its operands with their poison, applies its mask and writes its
// results.
#pragma once

#include "../core/core.h"
#include "../vector/lane_math.h"

namespace opgen_sim {

constexpr int kMostBytes = 2 * kRegisterBytes;
constexpr size_t kLifetimesKept = 1 << 20;  // bounds the memory that an endless loop takes

// Lanes in their natural order, also if they came in two parts. Null poison means none.
struct Value {
    const uint8_t* data = nullptr;
    const uint8_t* poison = nullptr;
    UnifiedBuffer::OriginId origin = 0;

    bool IsUndefined(int offset, int bytes) const
    {
        return poison != nullptr && AnyBitSet(poison + offset, bytes);
    }
};

struct Mask : Value {
    int width = 1;     // of a lane, whose first byte decides
    bool full = true;  // then `data` may be null

    bool Takes(int lane) const { return full || data[lane * width] != 0; }
    bool IsUndecided(int lane) const { return IsUndefined(lane * width, 1); }
};

struct Result {
    alignas(64) uint8_t data[kMostBytes];
    uint8_t poison[kMostBytes];  // means nothing unless `has_poison`
    bool has_poison = false;
    UnifiedBuffer::OriginId origin = 0;

    Value value() const { return {data, has_poison ? poison : nullptr, origin}; }

    // Makes `poison` ready to be added to.
    void ExpectPoison(UnifiedBuffer::OriginId cause);
    void Poison(int offset, int bytes, UnifiedBuffer::OriginId cause);

    // A lane with any undefined bit in `source` is undefined here.
    void InheritLanes(const Value& source, int width, int bytes);

    // For work that only moves bits: calls move(to, from) on the data, and again on the poison.
    template <typename Move>
    void MoveFrom(const Value& source, Move move)
    {
        move(data, source.data);
        if (source.poison != nullptr) {
            ExpectPoison(source.origin);
            move(poison, source.poison);
        }
    }

    // Lanes that the mask leaves out become those of `otherwise`, or 0 if that has no data.
    void Blend(const Mask& mask, const Value& otherwise, int bytes);
};

// Whether two such instructions can start in one cycle.
enum class Issues : bool { kInPairs, kAlone };

class __attribute__((visibility("hidden"))) Instruction {
public:
    Instruction(Call call, Unit unit, int cycles, Issues issues = Issues::kInPairs);

    Value Read(const Register* source, int parts = 1)
    {
        return parts == 1 ? ReadOne(*source) : ReadTwo(source);
    }
    Mask ReadMask(const Register* source, int width);  // null: every lane
    Mask ReadMask(const Register* source, Layout layout)
    {
        return layout.parts == 1 ? ReadMask(source, SizeOf(layout.type)) : ReadWideMask(source);
    }
    Value Broadcast(uint64_t bits, int width);

    void WriteAs(RegisterKind kind, Register* target, const Result& result)
    {
        WriteOne(kind, *target, result.value());
    }
    void Write(Register* target, const Result& result, int parts = 1)
    {
        parts == 1 ? WriteAs(RegisterKind::kVector, target, result) : WriteTwo(target, result);
    }

    // Ends an instruction that works lane by lane.
    void WriteMasked(Register* target, Result& result, const Mask& mask, int parts = 1, bool merges = false);

    // The parts of Read and Write that concern a register's history alone.
    bool NoteRead(const Register& source);  // false if this function has not written it
    void NoteWrite(RegisterKind kind, Register& target);

    void NoteLoad();
    bool FollowsLoad(uint32_t number) const { return (loads_ >> number % 64 & 1) != 0; }
    uint64_t newest_load() const { return newest_load_; }

    UnifiedBuffer::OriginId Origin(PoisonOrigin::Kind kind) { return core.ub.Intern({kind, core.call.site}); }

    // For an undefined value that decides where the instruction reads or writes.
    [[noreturn]] void FailUndefined(const char* role, const Value& value) const;

    Core& core;

private:
    Value ReadOne(const Register& source);
    Value ReadTwo(const Register* source);
    Value Unwritten();
    Mask ReadWideMask(const Register* source);
    void WriteTwo(Register* target, const Result& result);
    void WriteOne(RegisterKind kind, Register& target, const Value& value);

    uint64_t loads_ = 0;
    uint64_t newest_load_ = 0;
    int spares_used_ = 0;
    struct {
        alignas(64) uint8_t data[kMostBytes];
        uint8_t poison[kMostBytes];
    } spares_[4];
};

// What every instruction goes through is inline.

inline Instruction::Instruction(Call call, Unit unit, int cycles, Issues issues) : core(Enter(call))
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
    if (core.recorder) {
        timing::RegisterMeter& meter = core.recorder->registers;
        unit == Unit::kCompute ? meter.Compute(cycles, issues == Issues::kAlone)
                               : meter.Access(cycles, unit == Unit::kStore);
    }
}

inline bool Instruction::NoteRead(const Register& source)
{
    VectorFunction& function = core.function;
    const Register::History& history = source.history;
    if (history.written_at <= function.started_at) {
        return false;
    }
    if (history.lifetime < function.lifetimes.size()) {
        function.lifetimes[history.lifetime].last_read = uint32_t(function.lifetimes.size());
    }
    if (core.recorder) {
        core.recorder->registers.Needs(function.instructions - history.written_at);
    }
    loads_ |= history.loads;
    newest_load_ = std::max(newest_load_, history.newest_load);
    return true;
}

inline void Instruction::NoteWrite(RegisterKind kind, Register& target)
{
    VectorFunction& function = core.function;
    Register::History& history = target.history;
    history.written_at = function.instructions;
    history.loads = loads_;
    history.newest_load = newest_load_;
    history.lifetime = uint32_t(function.lifetimes.size());
    if (history.lifetime < kLifetimesKept) {
        function.lifetimes.emplace_back().kind = kind;
    }
}

inline Value Instruction::ReadOne(const Register& source)
{
    if (!NoteRead(source)) {
        return Unwritten();
    }
    return {source.data, source.history.has_poison ? source.poison : nullptr, source.history.origin};
}

inline Mask Instruction::ReadMask(const Register* source, int width)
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

inline void Instruction::WriteOne(RegisterKind kind, Register& target, const Value& value)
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

inline void Instruction::WriteMasked(Register* target, Result& result, const Mask& mask, int parts,
                                     bool merges)
{
    if (!mask.full) {
        result.Blend(mask, merges ? Read(target, parts) : Value{}, parts * kRegisterBytes);
    }
    Write(target, result, parts);
}

constexpr int BytesOf(Layout layout) { return layout.parts * kRegisterBytes; }

// Between `count` packed elements and as many wider lanes. Spread fills the lanes up with zeros.
void Spread(uint8_t* lanes, const uint8_t* packed, int narrow, int wide, int count, int slot = 0);
void Collect(uint8_t* packed, const uint8_t* lanes, int narrow, int wide, int count, int slot = 0);

void Interleave(uint8_t* out, const uint8_t* even, const uint8_t* odd, int width, int pairs);
void Repeat(uint8_t* out, const uint8_t* element, int width, int bytes);

// Each of `count` bits becomes `copies` bytes of a mask, and every `step`-th byte of a mask becomes a bit.
void BitsToMask(uint8_t* mask, const uint8_t* bits, int count, int copies);
void MaskToBits(uint8_t* bits, const uint8_t* mask, int step);

// All of `first`, and then all of `second`.
void Concatenate(Result& out, const Value& first, const Value& second, int bytes_each);

}  // namespace opgen_sim
