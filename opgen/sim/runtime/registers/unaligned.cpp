// Runs of unaligned loads and stores. UB moves whole blocks, so a register carries the odd bytes to the next
// call.
#include <algorithm>

#include "ub_access.h"

namespace opgen_sim {
namespace {

int64_t StartOfBlock(int64_t address) { return address - address % kBlockBytes; }

void NoteLoadedBlock(Instruction& instruction, StreamRegister& stream, int64_t address)
{
    instruction.NoteWrite(RegisterKind::kLoadStream, stream.held);
    stream.begin = StartOfBlock(address);
    stream.end = stream.begin + kBlockBytes;
}

bool HoldsBytes(Instruction& instruction, StreamRegister& stream, int64_t next)
{
    if (!instruction.NoteRead(stream.held) || stream.begin == stream.end) {
        return false;
    }
    if (stream.end != next) {
        Fail(rules::kUnalignedStream,
             Format("%s goes on at UB byte %ld, but its UnalignReg holds unstored bytes that end at byte %ld",
                    instruction.core.call.name, next, stream.end));
    }
    return true;
}

// Held bytes go to UB at once. That is safe because a run that is left unfinished is a fault.
void Append(Instruction& instruction, void* dst, int alignment, const Value& value, int bytes,
            const Register* from, StreamRegister& stream)
{
    VectorFunction& function = instruction.core.function;
    UbAccess access(instruction, dst, alignment);
    const bool continues = HoldsBytes(instruction, stream, access.address());
    if (bytes > 0) {
        access.Store(0, bytes, value, 0, from);
    }
    stream.end = access.address() + bytes;
    stream.begin = std::max(StartOfBlock(stream.end), continues ? stream.begin : access.address());
    instruction.NoteWrite(RegisterKind::kStoreStream, stream.held);
    function.unfinished_stores += (stream.begin != stream.end) - continues;
    function.unfinished_site = instruction.core.call.site;
}

}  // namespace

void PrimeLoads(StreamRegister& stream, const void* src, Call call)
{
    Instruction instruction(call, Unit::kLoad, 1);
    NoteLoadedBlock(instruction, stream, instruction.core.ub.AddressOf(src));
}

void LoadUnaligned(Layout layout, Register* dst, StreamRegister& stream, const void* src, int64_t step_bytes,
                   Call call)
{
    Instruction instruction(call, Unit::kLoad, layout.parts);
    instruction.NoteLoad();
    UbAccess access(instruction, src, SizeOf(layout.type));
    const int64_t address = access.address();
    if (!instruction.NoteRead(stream.held) ||
        (address % kBlockBytes != 0 && stream.begin != StartOfBlock(address))) {
        Fail(rules::kUnalignedStream,
             Format("%s starts at UB byte %ld, for which its UnalignReg has not been prepared", call.name,
                    address));
    }
    Result result;
    access.Load(0, BytesOf(layout), result, 0, dst);
    instruction.Write(dst, result, layout.parts);
    NoteLoadedBlock(instruction, stream, address + std::min<int64_t>(step_bytes, BytesOf(layout)));
}

void StoreUnaligned(Layout layout, void* dst, const Register* src, StreamRegister& stream, int64_t count,
                    Call call)
{
    const int width = SizeOf(layout.type);
    Instruction instruction(call, Unit::kStore, layout.parts);
    CheckRange("count", count, 0, BytesOf(layout) / width);
    Append(instruction, dst, width, instruction.Read(src, layout.parts), int(count) * width, src, stream);
}

void StoreMaskUnaligned(int lane_bytes, void* dst, const Register* src, StreamRegister& stream, Call call)
{
    Instruction instruction(call, Unit::kStore, 1);
    Result bits;
    bits.MoveFrom(instruction.Read(src),
                  [&](uint8_t* to, const uint8_t* from) { MaskToBits(to, from, lane_bytes); });
    Append(instruction, dst, 32 / lane_bytes, bits.value(), 32 / lane_bytes, src, stream);
}

void FinishStores(const void* end, StreamRegister& stream, Call call)
{
    Instruction instruction(call, Unit::kStore, 1);
    instruction.core.function.unfinished_stores -=
        HoldsBytes(instruction, stream, instruction.core.ub.AddressOf(end));
    stream.held.history.written_at = 0;
}

void StoreSqueezed(Layout layout, void* base, const Register* src, StreamRegister& stream, Call call)
{
    Instruction instruction(call, Unit::kStore, 1);
    Registers& registers = instruction.core.registers;
    const int64_t stored = SqueezedBytes(call);
    if (!registers.picked_bytes) {
        Fail(rules::kUnalignedStream,
             Format("%s with no count must follow a Squeeze with STORE_REG", call.name));
    }
    Append(instruction, static_cast<uint8_t*>(base) + stored, SizeOf(layout.type), instruction.Read(src),
           *registers.picked_bytes, src, stream);
    registers.squeezed_bytes = stored + *registers.picked_bytes;
    registers.picked_bytes.reset();
}

int64_t SqueezedBytes(Call call)
{
    const Registers& registers = Enter(call).registers;
    if (!registers.squeezed_bytes) {
        Fail(rules::kUninitialised,
             Format("%s reads the AR register, which no ClearSpr has cleared", call.name));
    }
    return *registers.squeezed_bytes;
}

void ClearSqueezedBytes(Call call) { Enter(call).registers.squeezed_bytes = 0; }

}  // namespace opgen_sim
