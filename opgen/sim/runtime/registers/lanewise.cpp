// Arithmetic, logic, fills and conversions on registers.
#include <algorithm>
#include <cmath>

#include "float8.h"
#include "../timing/routines.h"
#include "instruction.h"

namespace opgen_sim {
namespace {

// From the vendor's table of lanes per cycle. It has no figures for what software emulates: 64-bit types
// count as the plain instruction.
int CyclesOf(RegisterOp op, Layout layout)
{
    const bool is_integer = layout.type < DType::kHalf;
    if (op >= RegisterOp::kExp) {
        return BytesOf(layout) / SizeOf(layout.type) / 16;
    }
    const bool carries = op == RegisterOp::kAbs || op == RegisterOp::kNeg || op == RegisterOp::kAdd ||
                         op == RegisterOp::kSub || op == RegisterOp::kMul || op == RegisterOp::kMulAddDst;
    return layout.parts * (is_integer && carries ? 2 : 1);
}

// The same operation of the tensor instructions, for those that have one.
VectorOp OnTensors(RegisterOp op)
{
    switch (op) {
        case RegisterOp::kAbs: return VectorOp::kAbs;
        case RegisterOp::kNeg: return VectorOp::kNeg;
        case RegisterOp::kRelu: return VectorOp::kRelu;
        case RegisterOp::kAdd: return VectorOp::kAdd;
        case RegisterOp::kSub: return VectorOp::kSub;
        case RegisterOp::kMul: return VectorOp::kMul;
        case RegisterOp::kMax: return VectorOp::kMax;
        case RegisterOp::kMin: return VectorOp::kMin;
        case RegisterOp::kPrelu: return VectorOp::kLeakyRelu;
        case RegisterOp::kNot: return VectorOp::kNot;
        case RegisterOp::kAnd: return VectorOp::kAnd;
        case RegisterOp::kOr: return VectorOp::kOr;
        case RegisterOp::kXor: return VectorOp::kXor;
        case RegisterOp::kShiftLeft: return VectorOp::kShiftLeft;
        case RegisterOp::kShiftRight: return VectorOp::kShiftRight;
        case RegisterOp::kExp: return VectorOp::kExp;
        case RegisterOp::kLn: return VectorOp::kLn;
        case RegisterOp::kLog2: return VectorOp::kLog2;
        case RegisterOp::kLog10: return VectorOp::kLog10;
        case RegisterOp::kSqrt: return VectorOp::kSqrt;
        case RegisterOp::kDiv: return VectorOp::kDiv;
        default: return VectorOp::kCopy;
    }
}

bool IsShift(RegisterOp op) { return op == RegisterOp::kShiftLeft || op == RegisterOp::kShiftRight; }

void ComputeValues(const Operation& operation, uint8_t* out, const Value& a, const Value& b, const Value& old,
                   int count)
{
    const DType type = operation.layout.type;
    alignas(64) uint8_t spare[2][kMostBytes];
    switch (operation.op) {
        case RegisterOp::kMulAddDst: return MultiplyAdd(type, out, a.data, b.data, old.data, count);
        case RegisterOp::kMulDstAdd: return MultiplyAdd(type, out, old.data, a.data, b.data, count);
        case RegisterOp::kAbsSub:
            ComputeLanes(VectorOp::kSub, type, spare[0], {a.data, b.data}, count);
            return ComputeLanes(VectorOp::kAbs, type, out, {spare[0]}, count);
        case RegisterOp::kExpSub:
            ComputeLanes(VectorOp::kSub, type, spare[0], {a.data, b.data}, count);
            return ComputeInexact(VectorOp::kExp, type, out, {spare[0]}, count, {spare[1]});
        default: break;
    }
    if (operation.op >= RegisterOp::kExp && type >= DType::kHalf) {
        ComputeInexact(OnTensors(operation.op), type, out, {a.data, b.data, operation.precision}, count,
                       {spare[0], spare[1]});
    } else {
        ComputeLanes(OnTensors(operation.op), type, out, {a.data, b.data}, count);
    }
}

void TrackPoison(const Operation& operation, Result& result, const Value& a, const Value& b, const Value& old)
{
    const RegisterOp op = operation.op;
    const int width = SizeOf(operation.layout.type), bytes = BytesOf(operation.layout);
    if (op != RegisterOp::kCopy && (op < RegisterOp::kNot || op > RegisterOp::kShiftRight)) {
        for (const Value& source : {a, b, old}) {
            result.InheritLanes(source, width, bytes);
        }
        return;
    }
    result.ExpectPoison(a.poison != nullptr ? a.origin : b.origin);
    TrackLogic(OnTensors(op), operation.layout.type, result.poison, {a.data, b.data}, {a.poison, b.poison},
               bytes / width);
}

// A negative amount is undefined. The others are taken one lane at a time.
void ShiftByLanes(Instruction& instruction, const Operation& operation, Result& result, const Value& a,
                  const Value& amounts)
{
    const int width = SizeOf(operation.layout.type), bytes = BytesOf(operation.layout);
    result.MoveFrom(a, [&](uint8_t* to, const uint8_t* from) {
        for (int at = 0; at < bytes; at += width) {
            ComputeLanes(OnTensors(operation.op), operation.layout.type, to + at,
                         {from + at, amounts.data + at}, 1);
        }
    });
    result.InheritLanes(amounts, width, bytes);
    for (int at = 0; at < bytes; at += width) {
        if (amounts.data[at + width - 1] >= 0x80) {
            result.Poison(at, width, instruction.Origin(PoisonOrigin::kNegativeShift));
        }
    }
}

void Compute(Instruction& instruction, const Operation& operation, Result& result, const Register* dst,
             const Value& a, const Value& b)
{
    const Layout layout = operation.layout;
    const int count = BytesOf(layout) / SizeOf(layout.type);
    const bool reads_dst = operation.op == RegisterOp::kMulAddDst || operation.op == RegisterOp::kMulDstAdd;
    const Value old = reads_dst ? instruction.Read(dst, layout.parts) : Value{};
    ComputeValues(operation, result.data, a, b, old, count);
    if (instruction.core.registers.saturates && layout.type == DType::kHalf &&
        operation.op != RegisterOp::kCopy && operation.op != RegisterOp::kNot) {
        SaturateLanes(layout.type, result.data, count);
    }
    if (a.poison != nullptr || b.poison != nullptr || old.poison != nullptr) {
        TrackPoison(operation, result, a, b, old);
    }
}

void Finish(Instruction& instruction, const Operation& operation, Register* dst, Result& result,
            const Register* mask)
{
    instruction.WriteMasked(dst, result, instruction.ReadMask(mask, operation.layout), operation.layout.parts,
                            operation.merges);
}

// Keeps the low bits of the whole number. Infinity saturates and NaN gives 0 all the same.
void WrapIntegers(const Conversion& conversion, uint8_t* out, const uint8_t* in, int count)
{
    const int width = SizeOf(conversion.to.type);
    for (int i = 0; i < count; ++i) {
        const long double value = LoadLane(conversion.from.type, in, i);
        if (std::isfinite(value)) {
            const long double whole = conversion.rounding == Rounding::kFloor   ? std::floor(value)
                                      : conversion.rounding == Rounding::kCeil  ? std::ceil(value)
                                      : conversion.rounding == Rounding::kRound ? std::round(value)
                                      : conversion.rounding == Rounding::kTrunc ? std::trunc(value)
                                                                                : std::rint(value);
            const uint64_t magnitude = uint64_t(std::fmod(std::fabs(whole), 0x1p64L));
            const uint64_t bits = whole < 0 ? -magnitude : magnitude;
            std::memcpy(out + i * width, &bits, width);
        }
    }
}

// The trait's SatMode counts only once the kernel has cleared CTRL[60].
void ConvertValues(const Registers& registers, const Conversion& conversion, uint8_t* out, const uint8_t* in,
                   int count)
{
    const DType to = conversion.to.type;
    const bool by_trait = registers.cast_traits_decide;
    if (IsFloat8(conversion.from.type)) {
        return WidenFloat8s(conversion.from.type, out, in, count);
    }
    if (IsFloat8(to)) {
        return RoundToFloat8s(to, by_trait ? conversion.asks_to_saturate : registers.saturates, out, in, count);
    }
    ConvertLanes(to, conversion.from.type, conversion.rounding, out, in, count);
    if (!conversion.can_overflow) {
        return;
    }
    if (to >= DType::kHalf) {
        if (by_trait ? conversion.asks_to_saturate : registers.saturates) {
            SaturateLanes(to, out, count);
        }
    } else if (by_trait ? !conversion.asks_to_saturate : registers.casts_wrap) {
        WrapIntegers(conversion, out, in, count);
    }
}

}  // namespace

void ComputeRegister(Operation operation, Register* dst, const Register* a, const Register* b,
                     const Register* mask, Call call)
{
    const int parts = operation.layout.parts;
    const int further = timing::FurtherInstructions(OnTensors(operation.op), operation.precision);
    Instruction instruction(call, Unit::kCompute, CyclesOf(operation.op, operation.layout) + further);
    const Value first = instruction.Read(a, parts),
                second = b != nullptr ? instruction.Read(b, parts) : Value{};
    Result result;
    IsShift(operation.op) ? ShiftByLanes(instruction, operation, result, first, second)
                          : Compute(instruction, operation, result, dst, first, second);
    Finish(instruction, operation, dst, result, mask);
}

void ComputeWithScalar(Operation operation, Register* dst, const Register* a, uint64_t scalar_bits,
                       const Register* mask, Call call)
{
    Instruction instruction(call, Unit::kCompute, CyclesOf(operation.op, operation.layout));
    if (IsShift(operation.op)) {
        CheckRange("shift", int16_t(scalar_bits), 0, INT16_MAX);
        scalar_bits = std::min<uint64_t>(scalar_bits, 64);  // so that it fits every lane type
    }
    Result result;
    Compute(instruction, operation, result, dst, instruction.Read(a, operation.layout.parts),
            instruction.Broadcast(scalar_bits, SizeOf(operation.layout.type)));
    Finish(instruction, operation, dst, result, mask);
}

void FillRegister(Operation operation, Register* dst, uint64_t scalar_bits, const Register* mask, Call call)
{
    Instruction instruction(call, Unit::kCompute, operation.layout.parts);
    Result result;
    Repeat(result.data, reinterpret_cast<const uint8_t*>(&scalar_bits), SizeOf(operation.layout.type),
           BytesOf(operation.layout));
    Finish(instruction, operation, dst, result, mask);
}

void FillFromFirstLane(Operation operation, Register* dst, const Register* src, const Register* mask,
                       Call call)
{
    const Layout layout = operation.layout;
    Instruction instruction(call, Unit::kCompute, layout.parts);
    Result result;
    result.MoveFrom(instruction.Read(src, layout.parts), [&](uint8_t* to, const uint8_t* from) {
        Repeat(to, from, SizeOf(layout.type), BytesOf(layout));
    });
    Finish(instruction, operation, dst, result, mask);
}

void CountInRegister(Layout layout, bool descends, Register* dst, uint64_t first_bits, Call call)
{
    const int width = SizeOf(layout.type), count = BytesOf(layout) / width;
    Instruction instruction(call, Unit::kCompute, layout.parts);
    Result steps, result;
    WithType(layout.type, [&](auto zero) {
        for (int i = 0; i < count; ++i) {
            SetLane(steps.data, i, decltype(zero)(descends ? count - 1 - i : i));
        }
    });
    ComputeLanes(VectorOp::kAdd, layout.type, result.data,
                 {instruction.Broadcast(first_bits, width).data, steps.data}, count);
    instruction.Write(dst, result, layout.parts);
}

void AddWithCarry(bool subtracts, Register* carry, Register* dst, const Register* a, const Register* b,
                  const Register* carry_in, const Register* mask, Call call)
{
    Instruction instruction(call, Unit::kCompute, 2);
    const Value first = instruction.Read(a), second = instruction.Read(b);
    const Value incoming =
        carry_in != nullptr ? instruction.Read(carry_in) : instruction.Broadcast(subtracts, 4);
    const Mask lanes = instruction.ReadMask(mask, 4);
    Result sums, carries;
    for (int i = 0; i < kRegisterBytes / 4; ++i) {
        const uint64_t sum = uint64_t(LaneAt<uint32_t>(first.data, i)) + (incoming.data[4 * i] & 1) +
                             (LaneAt<uint32_t>(second.data, i) ^ (subtracts ? UINT32_MAX : 0));
        SetLane(sums.data, i, uint32_t(sum));
        SetLane(carries.data, i, uint32_t(sum >> 32) * 0xFF);
    }
    for (Result* result : {&sums, &carries}) {
        for (const Value& source : {first, second, incoming}) {
            result->InheritLanes(source, 4, kRegisterBytes);
        }
        result->Blend(lanes, {}, kRegisterBytes);
    }
    instruction.Write(dst, sums);
    instruction.WriteAs(RegisterKind::kMask, carry, carries);
}

void MultiplyLong(DType type, Register* low, Register* high, const Register* a, const Register* b,
                  const Register* mask, Call call)
{
    Instruction instruction(call, Unit::kCompute, 2);
    const Value first = instruction.Read(a), second = instruction.Read(b);
    const Mask lanes = instruction.ReadMask(mask, 4);
    const auto widen = [&](const Value& value, int i) {
        return type == DType::kInt32 ? uint64_t(LaneAt<int32_t>(value.data, i))
                                     : LaneAt<uint32_t>(value.data, i);
    };
    Result words[2];
    for (int part = 0; part < 2; ++part) {
        for (int i = 0; i < kRegisterBytes / 4; ++i) {
            SetLane(words[part].data, i, uint32_t(widen(first, i) * widen(second, i) >> 32 * part));
        }
        words[part].InheritLanes(first, 4, kRegisterBytes);
        words[part].InheritLanes(second, 4, kRegisterBytes);
    }
    instruction.WriteMasked(low, words[0], lanes);
    instruction.WriteMasked(high, words[1], lanes);
}

void ConvertRegister(Conversion conversion, Register* dst, const Register* src, const Register* mask,
                     Call call)
{
    const Layout to = conversion.to, from = conversion.from;
    const int to_width = SizeOf(to.type), from_width = SizeOf(from.type);
    const int count = std::min(BytesOf(to) / to_width, BytesOf(from) / from_width);
    const int to_pitch = BytesOf(to) / count, from_pitch = BytesOf(from) / count;
    const bool among_floats = to.type >= DType::kHalf && from.type >= DType::kHalf;
    // The vendor lists no rate from a float8, so it has that from hifloat8, which is also the rate to one.
    const bool has_float8 = IsFloat8(to.type) || IsFloat8(from.type);
    Instruction instruction(call, Unit::kCompute, among_floats && !has_float8 ? 1 : 2);
    Result packed, converted, result;
    packed.MoveFrom(instruction.Read(src, from.parts), [&](uint8_t* out, const uint8_t* in) {
        Collect(out, in, from_width, from_pitch, count, conversion.slot);
    });
    ConvertValues(instruction.core.registers, conversion, converted.data, packed.data, count);

    // The mask picks among the source's elements.
    const Mask sources = instruction.ReadMask(mask, from);
    const int step = from_pitch / from_width, first = step > 1 ? conversion.slot : 0;
    for (int i = 0; (packed.has_poison || !sources.full) && i < count; ++i) {
        const int lane = i * step + first;
        if (sources.IsUndecided(lane)) {
            converted.Poison(i * to_width, to_width, sources.origin);
        } else if (!sources.Takes(lane)) {
            std::memset(converted.data + i * to_width, 0, to_width);
        } else if (packed.value().IsUndefined(i * from_width, from_width)) {
            converted.Poison(i * to_width, to_width, packed.origin);
        }
    }
    result.MoveFrom(converted.value(), [&](uint8_t* out, const uint8_t* in) {
        Spread(out, in, to_width, to_pitch, count, conversion.slot);
    });
    instruction.Write(dst, result, to.parts);
}

void RoundRegister(DType type, Rounding mode, Register* dst, const Register* src, const Register* mask,
                   Call call)
{
    const int width = SizeOf(type), count = kRegisterBytes / width;
    Instruction instruction(call, Unit::kCompute, 2);
    const Value value = instruction.Read(src);
    Result result;
    if (type == DType::kFloat) {
        ConvertLanes(type, type, mode, result.data, value.data, count);
    } else {
        alignas(64) uint8_t wide[kMostBytes], whole[kMostBytes];
        ConvertLanes(DType::kFloat, type, Rounding::kNone, wide, value.data, count);
        ConvertLanes(DType::kFloat, DType::kFloat, mode, whole, wide, count);
        ConvertLanes(type, DType::kFloat, Rounding::kNone, result.data, whole, count);
    }
    result.InheritLanes(value, width, kRegisterBytes);
    instruction.WriteMasked(dst, result, instruction.ReadMask(mask, width));
}

}  // namespace opgen_sim
