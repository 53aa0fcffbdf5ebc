// Loads and stores of registers and masks.
#include <algorithm>

#include "ub_access.h"

namespace opgen_sim {
namespace {

constexpr int kBlocksPerRegister = kRegisterBytes / kBlockBytes;

int BytesInUb(Distribution distribution)
{
    switch (distribution.kind) {
        case Distribution::kOneElement:
        case Distribution::kOneBlock: return distribution.width;
        case Distribution::kRepeated: return kRegisterBytes / 2;
        case Distribution::kAlternate:
        case Distribution::kInterleaved: return 2 * kRegisterBytes;
        case Distribution::kElementToBlock: return kBlocksPerRegister * distribution.width;
        default: return kRegisterBytes / distribution.factor;
    }
}

int AlignmentFor(int bytes) { return std::min<int>(bytes, kBlockBytes); }

void Distribute(Distribution distribution, int part, uint8_t* lanes, const uint8_t* loaded)
{
    const int width = distribution.width, count = kRegisterBytes / width;
    switch (distribution.kind) {
        case Distribution::kOneElement: return Repeat(lanes, loaded, width, kRegisterBytes);
        case Distribution::kRepeated: return Interleave(lanes, loaded, loaded, width, count / 2);
        case Distribution::kAlternate:
        case Distribution::kInterleaved: return Collect(lanes, loaded, width, 2 * width, count, part);
        case Distribution::kPacked:
            return Spread(lanes, loaded, width, width * distribution.factor, count / distribution.factor);
        default: break;
    }
    for (int block = 0; block < kBlocksPerRegister; ++block) {
        if (distribution.kind == Distribution::kOneBlock) {
            std::memcpy(lanes + block * kBlockBytes, loaded, kBlockBytes);
        } else {
            Repeat(lanes + block * kBlockBytes, loaded + block * width, width, kBlockBytes);
        }
    }
}

bool Takes(const Instruction& instruction, const Mask& mask, int lane)
{
    if (mask.IsUndecided(lane)) {
        instruction.FailUndefined("mask", mask);
    }
    return mask.Takes(lane);
}

int64_t IndexAt(const Instruction& instruction, const Value& indices, int width, int lane)
{
    if (indices.IsUndefined(lane * width, width)) {
        instruction.FailUndefined("index", indices);
    }
    uint64_t index = 0;
    WithWidth(width, [&](auto zero) { index = LaneAt<decltype(zero)>(indices.data, lane); });
    return int64_t(std::min<uint64_t>(index, UINT32_MAX));  // beyond UB either way, and safe to multiply
}

}  // namespace

void LoadRegister(Distribution distribution, Register* dst, Register* second, const void* src, Call call)
{
    const int bytes = BytesInUb(distribution);
    Instruction instruction(call, Unit::kLoad, int(DivideUp(bytes, kRegisterBytes)));
    instruction.NoteLoad();
    Result loaded;
    UbAccess(instruction, src, AlignmentFor(bytes)).Load(0, bytes, loaded, 0, dst);
    if (distribution.kind == Distribution::kPlain) {
        return instruction.Write(dst, loaded);
    }
    for (int part = 0; part < (second != nullptr ? 2 : 1); ++part) {
        Result lanes;
        lanes.MoveFrom(loaded.value(),
                       [&](uint8_t* to, const uint8_t* from) { Distribute(distribution, part, to, from); });
        instruction.Write(part == 0 ? dst : second, lanes);
    }
}

void StoreRegister(Distribution distribution, void* dst, const Register* src, const Register* second,
                   const Register* mask, Call call)
{
    const int bytes = BytesInUb(distribution), width = distribution.width, count = bytes / width;
    Instruction instruction(call, Unit::kStore, int(DivideUp(bytes, kRegisterBytes)));
    UbAccess access(instruction, dst, AlignmentFor(bytes));
    const Value value = instruction.Read(src);
    if (distribution.kind == Distribution::kOneElement) {
        return access.Store(0, bytes, value, 0, src);
    }
    Result arranged;
    if (distribution.kind == Distribution::kInterleaved) {
        Result both;
        Concatenate(both, value, instruction.Read(second), kRegisterBytes);
        arranged.MoveFrom(both.value(), [&](uint8_t* to, const uint8_t* from) {
            Interleave(to, from, from + kRegisterBytes, width, count / 2);
        });
        return access.Store(0, bytes, arranged.value(), 0, src);
    }
    const Mask lanes = instruction.ReadMask(mask, width * distribution.factor);
    if (distribution.kind == Distribution::kPlain) {
        return access.StoreLanes(0, value, width, lanes, 0, count, src);
    }
    arranged.MoveFrom(
        value, [&](uint8_t* to, const uint8_t* from) { Collect(to, from, width, lanes.width, count); });
    access.StoreLanes(0, arranged.value(), width, lanes, 0, count, src);
}

void StoreWideRegister(Distribution distribution, void* dst, const Register* src, const Register* mask,
                       Call call)
{
    if (distribution.kind == Distribution::kPacked) {
        return StoreRegister({Distribution::kPlain, 4}, dst, src, nullptr, mask, call);
    }
    Instruction instruction(call, Unit::kStore, 2);
    const Value value = instruction.Read(src, 2);
    UbAccess(instruction, dst, kBlockBytes)
        .StoreLanes(0, value, 8, instruction.ReadMask(mask, 4), 0, kRegisterBytes / 4, src);
}

void LoadBlocks(int lane_bytes, Register* dst, const void* src, int64_t stride, const Register* mask,
                Call call)
{
    Instruction instruction(call, Unit::kLoad, 2);
    instruction.NoteLoad();
    UbAccess access(instruction, src, kBlockBytes);
    const Mask lanes = instruction.ReadMask(mask, lane_bytes);
    const int lanes_per_block = kBlockBytes / lane_bytes;
    Result result;
    std::memset(result.data, 0, kRegisterBytes);
    for (int block = 0; block < kBlocksPerRegister; ++block) {
        for (int lane = block * lanes_per_block; lane < (block + 1) * lanes_per_block; ++lane) {
            if (Takes(instruction, lanes, lane)) {
                access.Load(block * stride * kBlockBytes, kBlockBytes, result, block * kBlockBytes, dst);
                break;
            }
        }
    }
    instruction.Write(dst, result);
}

void StoreBlocks(int lane_bytes, void* dst, const Register* src, int64_t stride, const Register* mask,
                 Call call)
{
    Instruction instruction(call, Unit::kStore, 2);
    UbAccess access(instruction, dst, kBlockBytes);
    const Value value = instruction.Read(src);
    const Mask lanes = instruction.ReadMask(mask, lane_bytes);
    const int count = kBlockBytes / lane_bytes;
    for (int block = 0; block < kBlocksPerRegister; ++block) {
        access.StoreLanes(block * stride * kBlockBytes, value, lane_bytes, lanes, block * count, count, src);
    }
}

void LoadMask(Register* dst, const void* src, int bytes, Call call)
{
    Instruction instruction(call, Unit::kLoad, 1);
    instruction.NoteLoad();
    Result bits, mask;
    UbAccess(instruction, src, AlignmentFor(bytes)).Load(0, bytes, bits, 0, dst);
    mask.MoveFrom(bits.value(), [&](uint8_t* to, const uint8_t* from) {
        for (int i = 0; i < kRegisterBytes; ++i) {
            to[i] = BitAt(from, i * bytes / 32) ? 0xFF : 0;
        }
    });
    instruction.WriteAs(RegisterKind::kMask, dst, mask);
}

void StoreMask(void* dst, const Register* src, int bytes, Call call)
{
    Instruction instruction(call, Unit::kStore, 1);
    Result bits;
    bits.MoveFrom(instruction.Read(src),
                  [&](uint8_t* to, const uint8_t* from) { MaskToBits(to, from, 32 / bytes); });
    UbAccess(instruction, dst, bytes).Store(0, bytes, bits.value(), 0, src);
}

void GatherFromUb(Indexing indexing, Register* dst, const void* base, const Register* indices,
                  const Register* mask, Call call)
{
    const int width = SizeOf(indexing.lanes.type), element = indexing.element_bytes;
    Instruction instruction(call, Unit::kLoad, 2 * indexing.lanes.parts);
    instruction.NoteLoad();
    UbAccess access(instruction, base, kBlockBytes);
    const Value places = instruction.Read(indices, indexing.indices.parts);
    const Mask lanes = instruction.ReadMask(mask, indexing.lanes);
    Result result;
    std::memset(result.data, 0, sizeof(result.data));
    for (int lane = 0; lane < BytesOf(indexing.lanes) / width; ++lane) {
        if (Takes(instruction, lanes, lane)) {
            const int64_t index = IndexAt(instruction, places, SizeOf(indexing.indices.type), lane);
            access.Load(index * element, element, result, lane * width, dst);
        }
    }
    instruction.Write(dst, result, indexing.lanes.parts);
}

void GatherBlocksFromUb(Register* dst, const void* base, const Register* offsets, const Register* mask,
                        Call call)
{
    Instruction instruction(call, Unit::kLoad, 2);
    instruction.NoteLoad();
    UbAccess access(instruction, base, kBlockBytes);
    const Value places = instruction.Read(offsets);
    const Mask blocks = instruction.ReadMask(mask, 4);
    Result result;
    std::memset(result.data, 0, kRegisterBytes);
    for (int block = 0; block < kBlocksPerRegister; ++block) {
        if (Takes(instruction, blocks, block)) {
            const int64_t offset = IndexAt(instruction, places, 4, block);
            if (offset % kBlockBytes != 0) {
                Fail(rules::kAlignment,
                     Format("an offset of %s is %ld, not a multiple of 32", call.name, offset));
            }
            access.Load(offset, kBlockBytes, result, block * kBlockBytes, dst);
        }
    }
    instruction.Write(dst, result);
}

void ScatterToUb(Indexing indexing, void* base, const Register* src, const Register* indices,
                 const Register* mask, Call call)
{
    const int width = SizeOf(indexing.lanes.type), element = indexing.element_bytes;
    Instruction instruction(call, Unit::kStore, 2 * indexing.lanes.parts);
    UbAccess access(instruction, base, kBlockBytes);
    const Value value = instruction.Read(src, indexing.lanes.parts);
    const Value places = instruction.Read(indices, indexing.indices.parts);
    const Mask lanes = instruction.ReadMask(mask, indexing.lanes);
    int64_t used[kRegisterBytes / 2];
    int64_t* used_end = used;
    for (int lane = 0; lane < BytesOf(indexing.lanes) / width; ++lane) {
        if (Takes(instruction, lanes, lane)) {
            const int64_t index = IndexAt(instruction, places, SizeOf(indexing.indices.type), lane);
            if (std::find(used, used_end, index) != used_end) {
                Fail(rules::kRepeatedIndex, Format("two lanes of %s have the index %ld", call.name, index));
            }
            *used_end++ = index;
            access.Store(index * element, element, value, lane * width, src);
        }
    }
}

}  // namespace opgen_sim
