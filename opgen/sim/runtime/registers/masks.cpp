// Making and combining masks, Compare and Select.
#include "instruction.h"

namespace opgen_sim {
namespace {

void SelectInto(Instruction& instruction, Result& result, Layout layout, const Register* a, const Register* b,
                const Register* mask)
{
    result.MoveFrom(instruction.Read(a, layout.parts),
                    [&](uint8_t* to, const uint8_t* from) { std::memcpy(to, from, BytesOf(layout)); });
    const Value otherwise = instruction.Read(b, layout.parts);
    result.Blend(instruction.ReadMask(mask, layout), otherwise, BytesOf(layout));
}

}  // namespace

void MakeMask(Register* dst, int lane_bytes, int64_t count, int step, Call call)
{
    Instruction instruction(call, Unit::kCompute, 0);
    Result mask;
    if (step == 1) {
        const uint64_t first_byte = 0xFF;
        Repeat(mask.data, reinterpret_cast<const uint8_t*>(&first_byte), lane_bytes, kRegisterBytes);
        std::memset(mask.data + count * lane_bytes, 0, kRegisterBytes - count * lane_bytes);
    } else {
        for (int byte = 0; byte < kRegisterBytes; ++byte) {
            mask.data[byte] = byte % (step * lane_bytes) == 0 ? 0xFF : 0;
        }
    }
    instruction.WriteAs(RegisterKind::kMask, dst, mask);
}

void MaskFromVectorMask(Register* dst, int lane_bytes, Call call)
{
    Instruction instruction(call, Unit::kCompute, 1);
    Result mask;
    BitsToMask(mask.data, reinterpret_cast<const uint8_t*>(instruction.core.registers.mask),
               kRegisterBytes / lane_bytes, lane_bytes);
    instruction.WriteAs(RegisterKind::kMask, dst, mask);
}

void MaskFromBits(Register* dst, int lane_bytes, const Register* src, int part, Call call)
{
    const int count = kRegisterBytes / lane_bytes;
    Instruction instruction(call, Unit::kCompute, 4, Issues::kAlone);
    Result mask;
    mask.MoveFrom(instruction.Read(src), [&](uint8_t* to, const uint8_t* from) {
        BitsToMask(to, from + part * count / 8, count, lane_bytes);
    });
    instruction.WriteAs(RegisterKind::kMask, dst, mask);
}

void CombineMasks(RegisterOp op, Register* dst, const Register* a, const Register* b, const Register* mask,
                  Call call)
{
    const VectorOp logic = op == RegisterOp::kAnd   ? VectorOp::kAnd
                           : op == RegisterOp::kOr  ? VectorOp::kOr
                           : op == RegisterOp::kXor ? VectorOp::kXor
                           : op == RegisterOp::kNot ? VectorOp::kNot
                                                    : VectorOp::kCopy;
    Instruction instruction(call, Unit::kCompute, 1);
    const Value first = instruction.Read(a), second = b != nullptr ? instruction.Read(b) : Value{};
    Result result;
    ComputeLanes(logic, DType::kUint8, result.data, {first.data, second.data}, kRegisterBytes);
    if (first.poison != nullptr || second.poison != nullptr) {
        result.ExpectPoison(first.poison != nullptr ? first.origin : second.origin);
        TrackLogic(logic, DType::kUint8, result.poison, {first.data, second.data},
                   {first.poison, second.poison}, kRegisterBytes);
    }
    result.Blend(instruction.ReadMask(mask, 1), {}, kRegisterBytes);
    instruction.WriteAs(RegisterKind::kMask, dst, result);
}

void SelectMask(Register* dst, const Register* a, const Register* b, const Register* mask, Call call)
{
    Instruction instruction(call, Unit::kCompute, 1);
    Result result;
    SelectInto(instruction, result, {DType::kUint8, 1}, a, b, mask);
    instruction.WriteAs(RegisterKind::kMask, dst, result);
}

void SelectRegister(Layout layout, Register* dst, const Register* a, const Register* b, const Register* mask,
                    Call call)
{
    Instruction instruction(call, Unit::kCompute, layout.parts);
    Result result;
    SelectInto(instruction, result, layout, a, b, mask);
    instruction.Write(dst, result, layout.parts);
}

void CompareRegister(Comparison mode, Layout layout, Register* dst, const Register* a, const Register* b,
                     uint64_t scalar_bits, const Register* mask, Call call)
{
    const int width = SizeOf(layout.type), count = BytesOf(layout) / width, pitch = width / layout.parts;
    Instruction instruction(call, Unit::kCompute, layout.parts);
    const Value first = instruction.Read(a, layout.parts);
    const Value second =
        b != nullptr ? instruction.Read(b, layout.parts) : instruction.Broadcast(scalar_bits, width);
    alignas(64) uint8_t flags[kRegisterBytes];
    CompareValues(mode, layout.type, flags, first.data, second.data, count);
    Result result;
    WithWidth(pitch, [&](auto zero) {
        for (int i = 0; i < count; ++i) {
            SetLane<decltype(zero)>(result.data, i, uint8_t(-flags[i]));
        }
    });
    for (const Value& source : {first, second}) {
        for (int i = 0; source.poison != nullptr && i < count; ++i) {
            if (source.IsUndefined(i * width, width)) {
                result.Poison(i * pitch, 1, source.origin);
            }
        }
    }
    result.Blend(instruction.ReadMask(mask, pitch), {}, kRegisterBytes);
    instruction.WriteAs(RegisterKind::kMask, dst, result);
}

}  // namespace opgen_sim
