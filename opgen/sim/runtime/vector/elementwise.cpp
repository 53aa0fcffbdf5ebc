// Instructions whose lanes do not depend on each other: arithmetic, logic and Cast.
#include <algorithm>

#include "../timing/routines.h"
#include "walk.h"

namespace opgen_sim {
namespace {

bool IsOneOf(VectorOp op, std::initializer_list<VectorOp> ops)
{
    return std::find(ops.begin(), ops.end(), op) != ops.end();
}

// The chip promises these to within 1 ulp, and the host happens to do better.
bool IsInexact(VectorOp op)
{
    return IsOneOf(op, {VectorOp::kExp, VectorOp::kLn, VectorOp::kSqrt, VectorOp::kDiv}) ||
           (!Is2201() && IsOneOf(op, {VectorOp::kRsqrt, VectorOp::kReciprocal}));
}

void ComputeOperation(VectorOp op, DType type, uint8_t* out, const LaneInputs& in, int64_t count)
{
    if (type >= DType::kHalf && IsInexact(op)) {
        ComputeInexact(op, type, out, in, count, {StagingFor(kForFirst).data, StagingFor(kForSecond).data});
    } else {
        ComputeLanes(op, type, out, in, count);
    }
    if (CurrentCore().registers.saturates && op != VectorOp::kCopy) {
        SaturateLanes(type, out, count);
    }
}

// On 2201 the vendor's tables show a compound's product overflowing, so it is taken to round too. On 3510 the
// calls on tensors are written with those on registers, which round once.
void ComputeInstruction(VectorOp op, DType type, uint8_t* out, const LaneInputs& in, const uint8_t* old_dst,
                        int64_t count)
{
    const auto run = [&](VectorOp step, uint8_t* to, const uint8_t* a, const uint8_t* b = nullptr) {
        ComputeOperation(step, type, to, {a, b, in.precision}, count);
        return to;
    };
    uint8_t* partial = StagingFor(kForPartial).data;
    const auto multiply_add = [&](uint8_t* to, const uint8_t* factor, const uint8_t* addend) {
        if (Is2201() || (type != DType::kFloat && type != DType::kHalf)) {
            return run(VectorOp::kAdd, to, run(VectorOp::kMul, to == out ? partial : out, in.a, factor),
                       addend);
        }
        MultiplyAdd(type, to, in.a, factor, addend, count);
        if (CurrentCore().registers.saturates) {
            SaturateLanes(type, to, count);
        }
        return to;
    };
    switch (op) {
        case VectorOp::kAddRelu: run(VectorOp::kRelu, out, run(VectorOp::kAdd, partial, in.a, in.b)); break;
        case VectorOp::kSubRelu: run(VectorOp::kRelu, out, run(VectorOp::kSub, partial, in.a, in.b)); break;
        case VectorOp::kMulAddDst: multiply_add(out, in.b, old_dst); break;
        case VectorOp::kFusedMulAdd: multiply_add(out, old_dst, in.b); break;
        case VectorOp::kMulAddRelu: run(VectorOp::kRelu, out, multiply_add(partial, old_dst, in.b)); break;
        default: run(op, out, in.a, in.b);
    }
}

// Masks are made and combined a whole repeat at a time, so logic keeps track of each bit on its own.
// Returns false for the other instructions.
bool TrackBits(VectorOp op, DType type, Packed& result, const Packed& a, const Packed& b, int64_t count)
{
    if (!IsOneOf(op, {VectorOp::kCopy, VectorOp::kNot, VectorOp::kShiftLeft, VectorOp::kShiftRight,
                      VectorOp::kAnd, VectorOp::kOr})) {
        return false;
    }
    uint8_t* poison = StagingFor(kForResult).poison;
    TrackLogic(op, type, poison, {a.data, b.data}, {a.poison, b.poison}, count);
    result.poison = poison;
    result.origin = a.poison != nullptr ? a.origin : b.origin;
    return true;
}

// The one case in which the vendor lets a repeat read an earlier repeat's result.
bool MayAccumulate(VectorOp op, DType type, const Operand& dst, const Operand& second)
{
    return IsOneOf(op, {VectorOp::kAdd, VectorOp::kSub, VectorOp::kMul, VectorOp::kMax, VectorOp::kMin,
                        VectorOp::kAddRelu, VectorOp::kSubRelu}) &&
           (type == DType::kHalf || type == DType::kFloat || type == DType::kInt32) &&
           (dst.repeat_stride == 0 || second.repeat_stride == 0);
}

void CheckShift(DType type, const Operand& amount)
{
    const long double value = LoadLane(type, reinterpret_cast<const uint8_t*>(&amount.scalar_bits), 0);
    CheckRange("shift", int64_t(std::min<long double>(value, INT32_MAX)), 0,
               Is2201() ? 8 * SizeOf(type) : INT32_MAX);
}

void CheckCastMode(DType to, DType from, Rounding mode, unsigned legal_modes)
{
    constexpr const char* names[] = {"NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD", "HYBRID"};
    CheckRange("roundMode", int(mode), 0, 7);
    if ((legal_modes >> int(mode) & 1) != 0) {
        return;
    }
    std::string legal;
    for (int other = 0; other < 8; ++other) {
        legal += (legal_modes >> other & 1) != 0 ? Format(" CAST_%s", names[other]) : "";
    }
    Fail(rules::kCastMode, Format("Cast from %s to %s does not take CAST_%s, only%s", NameOf(from),
                                  NameOf(to), names[int(mode)], legal.c_str()));
}

void Dequantise(uint8_t* out, const uint8_t* in, int64_t count, const std::optional<float>& scale)
{
    if (!scale) {
        Fail(rules::kUninitialised,
             "Cast from int32_t to half multiplies by a scale that no SetDeqScale has set");
    }
    for (int64_t i = 0; i < count; ++i) {
        SetLane(out, i, Half(float(LaneAt<int32_t>(in, i)) * *scale));
    }
}

}  // namespace

void Elementwise(VectorOp op, DType type, const Lanes& lanes, const Operand& dst, const Operand& a,
                 const Operand* b, Call call, Precision precision)
{
    Core& core = Issue(Pipe::kVector, call);
    if (Is2201() && IsOneOf(op, {VectorOp::kAnd, VectorOp::kOr})) {
        type =
            DType::kUint16;  // whatever the tensors hold, so a count of 32-bit elements covers half of them
    }
    if (IsOneOf(op, {VectorOp::kShiftLeft, VectorOp::kShiftRight})) {
        CheckShift(type, *b);
    }
    const int size = SizeOf(type);
    const bool two_tensors = b != nullptr && !b->is_scalar;
    const Role out{dst, size, "dst"}, first{a, size, two_tensors ? "src0" : "src"};
    const Role second{b != nullptr ? *b : a, size, "src1"};
    Walk walk(core, lanes, size);
    walk.CheckDestination(out);
    walk.CheckSource(first);
    if (b != nullptr) {
        walk.CheckSource(second);
    }
    walk.MaySkip();
    uint8_t* values = StagingFor(kForResult).data;
    while (walk.Next()) {
        walk.CheckSharing(out, first, Sharing::kSameLanes);
        if (two_tensors) {
            const bool accumulates = MayAccumulate(op, type, dst, *b);
            walk.CheckSharing(out, second, accumulates ? Sharing::kAccumulating : Sharing::kSameLanes);
        }
        const Packed x = walk.Read(first, kForFirst);
        const Packed y = b != nullptr ? walk.Read(second, kForSecond) : Packed{};
        const Packed old = op >= VectorOp::kMulAddDst ? walk.Read(out, kForThird) : Packed{};
        ComputeInstruction(op, type, values, {x.data, y.data, precision}, old.data, walk.count());
        Packed result{values};
        if ((x.poison != nullptr || y.poison != nullptr || old.poison != nullptr) &&
            !TrackBits(op, type, result, x, y, walk.count())) {
            SpreadPoison(result, size, {x, y, old}, size, walk.count());
        }
        walk.Write(out, result);
    }
    if (op >= VectorOp::kMulAddDst) {
        walk.AlsoReadsDestination();
    }
    const bool slow = IsOneOf(op, {VectorOp::kExp, VectorOp::kLn, VectorOp::kSqrt, VectorOp::kDiv});
    const double lanes_per_cycle = slow ? 32 : walk.lanes_per_repeat();
    const double routine = timing::FurtherInstructions(op, precision) / timing::Chip().register_issue_width;
    walk.Charge(lanes_per_cycle, walk.lanes_per_repeat() / lanes_per_cycle + routine);
}

void AddScaledHalves(const Lanes& lanes, const Operand& dst, const Operand& src, float scale, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    Operand source = src;
    if (lanes.form == Lanes::kCount) {  // the halves fill only half of a repeat
        source.repeat_stride = 4;
    }
    const Role out{dst, sizeof(float), "dst"}, in{source, sizeof(Half), "src"};
    Walk walk(core, lanes, out.size);
    walk.CheckDestination(out);
    walk.CheckSource(in);
    walk.MaySkip();
    uint8_t* values = StagingFor(kForResult).data;
    while (walk.Next()) {
        walk.CheckSharing(out, in, Sharing::kSameLanes);
        const Packed x = walk.Read(in, kForFirst), old = walk.Read(out, kForThird);
        for (int64_t i = 0; i < walk.count(); ++i) {
            SetLane(values, i, LaneAt<Half>(x.data, i) * scale + LaneAt<float>(old.data, i));
        }
        Packed result{values};
        SpreadPoison(result, out.size, {x}, in.size, walk.count());
        SpreadPoison(result, out.size, {old}, out.size, walk.count());
        walk.Write(out, result);
    }
    walk.AlsoReadsDestination();
    walk.Charge(walk.lanes_per_repeat());
}

void Convert(DType to, DType from, Rounding mode, unsigned legal_modes, const Lanes& lanes,
             const Operand& dst, const Operand& src, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    CheckCastMode(to, from, mode, legal_modes);
    const int wider = std::max(SizeOf(to), SizeOf(from));
    Operand target = dst, source = src;
    if (lanes.form == Lanes::kCount) {  // the narrower side fills only part of a repeat
        target.repeat_stride = 8 * SizeOf(to) / wider;
        source.repeat_stride = 8 * SizeOf(from) / wider;
    }
    const Role out{target, SizeOf(to), "dst"}, in{source, SizeOf(from), "src"};
    Walk walk(core, lanes, wider);
    walk.CheckDestination(out);
    walk.CheckSource(in);
    walk.MaySkip();
    uint8_t* values = StagingFor(kForResult).data;
    while (walk.Next()) {
        walk.CheckSharing(out, in, Sharing::kSameLanes);
        const Packed x = walk.Read(in, kForFirst);
        if (to == DType::kHalf && from == DType::kInt32) {
            Dequantise(values, x.data, walk.count(), core.registers.dequant_scale);
        } else {
            ConvertLanes(to, from, mode, values, x.data, walk.count());
        }
        if (core.registers.saturates) {
            SaturateLanes(to, values, walk.count());
        }
        Packed result{values};
        SpreadPoison(result, out.size, {x}, in.size, walk.count());
        walk.Write(out, result);
    }
    walk.Charge(std::min<int64_t>(walk.lanes_per_repeat(), 128));
}

void SetDequantScale(float scale, Call call) { Enter(call).registers.dequant_scale = scale; }

}  // namespace opgen_sim
