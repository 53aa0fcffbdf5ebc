// Instructions in which a lane's result depends on other lanes: permutations and reductions.
#include <limits>

#include "../vector/partial.h"
#include "instruction.h"

namespace opgen_sim {
namespace {

void CopyLane(Result& to, int to_lane, const Value& from, int from_lane, int width)
{
    to.MoveFrom(from, [&](uint8_t* out, const uint8_t* in) {
        std::memcpy(out + to_lane * width, in + from_lane * width, width);
    });
}

void WriteAs(Instruction& instruction, RegisterKind kind, Register* dst, const Result& result, int parts)
{
    parts == 1 ? instruction.WriteAs(kind, dst, result) : instruction.Write(dst, result, parts);
}

// What a lane that the mask leaves out counts as.
template <typename T>
T Neutral(Reduction kind)
{
    if constexpr (std::is_integral_v<T>) {
        using Limits = std::numeric_limits<T>;
        return kind == Reduction::kSum ? 0 : kind == Reduction::kMax ? Limits::min() : Limits::max();
    } else {
        const float infinity = std::numeric_limits<float>::infinity();
        return T(kind == Reduction::kSum ? 0 : kind == Reduction::kMax ? -infinity : infinity);
    }
}

template <typename T>
void ReduceLanes(Reduction kind, ReduceGroup group, Result& result, const uint8_t* lanes, const Value& source,
                 const Mask& mask, int count)
{
    Partial<T> parts[kRegisterBytes / 2];
    for (int i = 0; i < count; ++i) {
        const bool undecided = mask.IsUndecided(i), takes = mask.Takes(i);
        parts[i] = {takes ? LaneAt<T>(lanes, i) : Neutral<T>(kind), uint32_t(i), false,
                    undecided || (takes && source.IsUndefined(i * mask.width, mask.width)),
                    undecided ? mask.origin : source.origin};
    }
    const int size = group == ReduceGroup::kPair    ? 2
                     : group == ReduceGroup::kBlock ? kBlockBytes / mask.width
                                                    : count;
    const bool with_index = group == ReduceGroup::kRepeat && kind != Reduction::kSum;
    for (int i = 0, results = int(Fold(kind, parts, count, size)); i < results; ++i) {
        SetLane(result.data, i, parts[i].value);
        if (parts[i].undefined) {
            result.Poison(i * sizeof(T), (with_index ? 2 : 1) * sizeof(T), parts[i].origin);
        }
    }
    if (with_index) {
        result.data[sizeof(T)] = uint8_t(parts[0].index);
    }
}

}  // namespace

void InterleaveRegisters(RegisterKind kind, Layout layout, bool undoes, Register* dst0, Register* dst1,
                         const Register* src0, const Register* src1, Call call)
{
    const int width = SizeOf(layout.type) / layout.parts, count = kRegisterBytes / width;
    Instruction instruction(call, Unit::kCompute, 2 * layout.parts, Issues::kAlone);
    if (dst0 == dst1) {
        Fail(rules::kOverlap, Format("both results of %s go to one register", call.name));
    }
    for (int part = 0; part < layout.parts; ++part) {
        Result both, results[2];
        Concatenate(both, instruction.Read(src0 + part), instruction.Read(src1 + part), kRegisterBytes);
        for (int half = 0; half < 2; ++half) {
            results[half].MoveFrom(both.value(), [&](uint8_t* to, const uint8_t* from) {
                const uint8_t* even = from + half * kRegisterBytes / 2;
                undoes ? Collect(to, from, width, 2 * width, count, half)
                       : Interleave(to, even, even + kRegisterBytes, width, count / 2);
            });
        }
        instruction.WriteAs(kind, dst0 + part, results[0]);
        instruction.WriteAs(kind, dst1 + part, results[1]);
    }
}

void PackRegister(RegisterKind kind, Layout from, bool high_half, Register* dst, const Register* src,
                  Call call)
{
    const int width = SizeOf(from.type);
    Instruction instruction(call, Unit::kCompute, 1, Issues::kAlone);
    Result result;
    result.MoveFrom(instruction.Read(src, from.parts), [&](uint8_t* to, const uint8_t* lanes) {
        std::memset(to, 0, kRegisterBytes);
        Collect(to + high_half * kRegisterBytes / 2, lanes, width / 2, width, BytesOf(from) / width);
    });
    instruction.WriteAs(kind, dst, result);
}

void UnpackRegister(RegisterKind kind, Layout to, bool high_half, Register* dst, const Register* src,
                    Call call)
{
    const int width = SizeOf(to.type), narrow = width / 2, bytes = BytesOf(to);
    const bool is_signed = to.type == DType::kInt16 || to.type == DType::kInt32 || to.type == DType::kInt64;
    Instruction instruction(call, Unit::kCompute, to.parts, Issues::kAlone);
    Result result;
    result.MoveFrom(instruction.Read(src), [&](uint8_t* lanes, const uint8_t* from) {
        Spread(lanes, from + high_half * kRegisterBytes / 2, narrow, width, bytes / width);
        for (int at = narrow; is_signed && at < bytes; at += width) {
            std::memset(lanes + at, lanes[at - 1] >= 0x80 ? 0xFF : 0, narrow);
        }
    });
    WriteAs(instruction, kind, dst, result, to.parts);
}

void PermuteRegister(int lane_bytes, Register* dst, const Register* src, const Register* indices, Call call)
{
    const int count = kRegisterBytes / lane_bytes;
    Instruction instruction(call, Unit::kCompute, 2, Issues::kAlone);
    const Value value = instruction.Read(src), places = instruction.Read(indices);
    Result result;
    for (int lane = 0; lane < count; ++lane) {
        CopyLane(result, lane, value, places.data[lane * lane_bytes] % count, lane_bytes);
    }
    result.InheritLanes(places, lane_bytes, kRegisterBytes);
    instruction.Write(dst, result);
}

void SqueezeRegister(int lane_bytes, bool keeps_count, Register* dst, const Register* src,
                     const Register* mask, Call call)
{
    Instruction instruction(call, Unit::kCompute, 5, Issues::kAlone);
    const Value value = instruction.Read(src);
    const Mask lanes = instruction.ReadMask(mask, lane_bytes);
    Result result;
    std::memset(result.data, 0, kRegisterBytes);
    int picked = 0;
    for (int lane = 0; lane < kRegisterBytes / lane_bytes; ++lane) {
        if (lanes.IsUndecided(lane)) {
            instruction.FailUndefined("mask", lanes);
        }
        if (lanes.Takes(lane)) {
            CopyLane(result, picked++, value, lane, lane_bytes);
        }
    }
    if (keeps_count) {
        std::optional<int>& waiting = instruction.core.registers.picked_bytes;
        if (waiting) {
            Fail(rules::kUnalignedStream,
                 Format("no StoreUnAlign has followed the last %s with STORE_REG", call.name));
        }
        waiting = picked * lane_bytes;
    }
    instruction.Write(dst, result);
}

void CountMaskBits(int lane_bytes, Register* dst, const Register* mask, Call call)
{
    Instruction instruction(call, Unit::kCompute, 5, Issues::kAlone);
    const Mask lanes = instruction.ReadMask(mask, lane_bytes);
    Result result;
    std::memset(result.data, 0, kRegisterBytes);
    for (int at = lane_bytes; at < kRegisterBytes; at += lane_bytes) {
        const int previous = at / lane_bytes - 1;
        result.data[at] = uint8_t(result.data[at - lane_bytes] + lanes.Takes(previous));
        if (lanes.IsUndecided(previous)) {
            result.Poison(at, kRegisterBytes - at, lanes.origin);
        }
    }
    instruction.Write(dst, result);
}

void ReduceRegister(Reduction kind, ReduceGroup group, DType to, Layout from, Register* dst,
                    const Register* src, const Register* mask, Call call)
{
    const int count = BytesOf(from) / SizeOf(from.type);
    Instruction instruction(call, Unit::kCompute, from.parts, Issues::kAlone);
    const Value value = instruction.Read(src, from.parts);
    const Mask lanes = instruction.ReadMask(mask, from);
    Result widened, result;
    if (to != from.type) {
        ConvertLanes(to, from.type, Rounding::kNone, widened.data, value.data, count);
    }
    std::memset(result.data, 0, sizeof(result.data));
    const uint8_t* terms = to != from.type ? widened.data : value.data;
    WithReducibleType(
        to, [&](auto zero) { ReduceLanes<decltype(zero)>(kind, group, result, terms, value, lanes, count); });
    instruction.Write(dst, result, from.parts);
}

void CountValues(bool high_half, bool cumulative, Register* dst, const Register* src, const Register* mask,
                 Call call)
{
    constexpr int kBins = kRegisterBytes / 2;
    Instruction instruction(call, Unit::kCompute, 4, Issues::kAlone);
    const Value value = instruction.Read(src), before = instruction.Read(dst);
    const Mask lanes = instruction.ReadMask(mask, 1);
    Result result;
    int counts[2 * kBins] = {};
    for (int lane = 0; lane < kRegisterBytes; ++lane) {
        counts[value.data[lane]] += lanes.Takes(lane);
        if (lanes.IsUndecided(lane) || (lanes.Takes(lane) && value.IsUndefined(lane, 1))) {
            result.Poison(0, kRegisterBytes, lanes.IsUndecided(lane) ? lanes.origin : value.origin);
        }
    }
    for (int bin = 1; cumulative && bin < 2 * kBins; ++bin) {
        counts[bin] += counts[bin - 1];
    }
    for (int bin = 0; bin < kBins; ++bin) {
        SetLane(result.data, bin,
                uint16_t(LaneAt<uint16_t>(before.data, bin) + counts[high_half * kBins + bin]));
    }
    result.InheritLanes(before, 2, kRegisterBytes);
    instruction.Write(dst, result);
}

}  // namespace opgen_sim
