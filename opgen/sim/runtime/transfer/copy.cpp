// The copy engines: MTE2 from GM to UB, MTE3 from UB to GM, and the vector unit within UB.
#include <algorithm>
#include <cstring>

#include "../gm/access.h"
#include "../sampling/sampling.h"
#include "../vector/lane_math.h"

namespace opgen_sim {
namespace {

constexpr int64_t kMaxRows = 4095;
constexpr int64_t kMaxRowBytes = 2097151;

// Returns false for a copy of nothing, which is legal.
bool CheckShape(const CopyShape& shape, int64_t gm_gap, int64_t lowest_gm_gap, int64_t ub_gap)
{
    CheckRange("blockCount", shape.count, 0, kMaxRows);
    CheckRange("length in bytes", shape.bytes, 0, kMaxRowBytes);
    if (shape.bytes % shape.element_bytes != 0) {
        Fail(rules::kParameterRange,
             Format("blockLen is %ld bytes, which is not a whole number of %d-byte elements", shape.bytes,
                    shape.element_bytes));
    }
    if (!Is2201()) {
        CheckRange("GM stride", gm_gap, lowest_gm_gap, (int64_t(1) << 40) - 1);
        CheckRange("UB stride", ub_gap / kBlockBytes, 0, 65535);
    }
    return shape.count > 0 && shape.bytes > 0;
}

void CheckPadding(const Padding& padding, int element_bytes)
{
    CheckRange("leftPadding", padding.left, 0, kBlockBytes / element_bytes);
    CheckRange("rightPadding", padding.right, 0, kBlockBytes / element_bytes);
    if (padding.has_value && element_bytes == 8) {
        CheckRange("paddingValue for a 64-bit type", int64_t(padding.value_bits), 0, 0);
    }
}

// The pad value applies only if padding was asked for at one end at least. Otherwise the vendor's page says
// that a row's first element fills it up, which a kernel seldom means to compute with.
std::optional<uint64_t> FillerOf(const Core& core, const Padding& padding, const uint8_t* row,
                                 int element_bytes)
{
    if (padding.left + padding.right > 0) {
        return padding.has_value ? padding.value_bits : core.registers.pad_value;
    }
    uint64_t first = 0;
    std::memcpy(&first, row, element_bytes);
    return core.trusts_filler ? std::optional(first) : std::nullopt;
}

void Pad(Core& core, int64_t address, int64_t bytes, const std::optional<uint64_t>& filler, int element_bytes,
         PoisonOrigin::Kind if_undefined)
{
    if (!filler) {
        return core.ub.Poison(address, bytes, {if_undefined, core.call.site});
    }
    for (int64_t at = address; at < address + bytes; at += element_bytes) {
        core.ub.Store(at, element_bytes, reinterpret_cast<const uint8_t*>(&*filler), nullptr, 0);
    }
}

void StoreAtomically(Core& core, const GmRows& target, int64_t row, const uint8_t* values)
{
    const int64_t begin = target.rows.Start(row), end = begin + target.rows.bytes;
    if (target.allocation.FindUninitialised(begin, end) < end) {
        Fail(rules::kUninitialised, "an atomic store combines its values with GM that nothing has written",
             target.allocation.Describe());
    }
    const AtomicOp op = core.registers.atomic;
    const DType type = core.registers.atomic_type;
    std::vector<uint8_t> old(target.Row(row), target.Row(row) + target.rows.bytes), result(old.size());
    ComputeLanes(op == AtomicOp::kAdd   ? VectorOp::kAdd
                 : op == AtomicOp::kMax ? VectorOp::kMax
                                        : VectorOp::kMin,
                 type, result.data(), {old.data(), values}, target.rows.bytes / SizeOf(type));
    std::memcpy(target.Row(row), result.data(), result.size());
}

void TimeCopy(Core& core, const GmRef& place, const GmRows& rows, timing::Direction direction,
              int64_t ub_address = 0, int64_t ub_bytes = 0)
{
    if (core.recorder) {
        core.recorder->Copy({&rows.allocation, rows.rows, direction, place.bypasses_l2}, ub_address,
                            ub_bytes);
    }
}

}  // namespace

CopyShape WholeBlocks(int64_t elements, int element_bytes, Call call)
{
    Enter(call);
    const int64_t blocks = elements * element_bytes / kBlockBytes;
    CheckRange("length in 32 B blocks", blocks, 0, 65535);
    return {1, blocks * kBlockBytes, 0, 0, element_bytes};
}

void CopyGmToUb(const UbRef& dst, const GmRef& src, const CopyShape& shape, const Padding& padding, Call call)
{
    Core& core = Issue(Pipe::kMte2, call);
    CheckPadding(padding, shape.element_bytes);
    if (!CheckShape(shape, shape.src_gap, -shape.bytes, shape.dst_gap)) {
        return;
    }
    const int64_t left = padding.left * shape.element_bytes;
    const int64_t width = RoundUp(left + shape.bytes + padding.right * shape.element_bytes, kBlockBytes);
    const int64_t pitch = width + shape.dst_gap;
    core.buffers.Check(dst, "dst", (shape.count - 1) * pitch + width);
    const GmRows source =
        CheckGmRows(core, src, shape.bytes, shape.count, shape.bytes + shape.src_gap, "reads");
    const int64_t extent = (shape.count - 1) * pitch + width;
    const int64_t rows_to_move = sampling::SkipsLoad(core, source, dst.address, extent) ? 0 : shape.count;
    const auto kind = padding.left + padding.right > 0 ? PoisonOrigin::kPadding : PoisonOrigin::kFiller;
    int64_t values = 0;
    const PoisonSink poison = [&](int64_t begin, int64_t end, const PoisonOrigin& origin) {
        core.ub.Poison(values + begin, end - begin, origin);
        if (kind == PoisonOrigin::kFiller && core.trusts_filler && begin < shape.element_bytes) {
            core.ub.Poison(values + shape.bytes, width - shape.bytes, origin);  // copies of that element
        }
    };
    for (int64_t row = 0; row < rows_to_move; ++row) {
        const int64_t start = dst.address + row * pitch;
        values = start + left;
        core.ub.NoteWrite(core, dst, start, width);
        core.ub.Store(values, shape.bytes, source.Row(row), nullptr, 0);
        const std::optional<uint64_t> filler = FillerOf(core, padding, source.Row(row), shape.element_bytes);
        Pad(core, start, left, filler, shape.element_bytes, kind);
        Pad(core, values + shape.bytes, width - left - shape.bytes, filler, shape.element_bytes, kind);
        NoteGmRead(core, source, row, poison);
    }
    TimeCopy(core, src, source, timing::Direction::kLoad, dst.address, extent);
}

void CopyUbToGm(const GmRef& dst, const UbRef& src, const CopyShape& shape, DType type, Call call)
{
    Core& core = Issue(Pipe::kMte3, call);
    if (!CheckShape(shape, shape.dst_gap, 0, shape.src_gap)) {
        return;
    }
    const bool atomic = core.registers.atomic != AtomicOp::kNone;
    if (atomic && type != core.registers.atomic_type) {
        Fail(rules::kParameterRange, Format("%s stores %s while the atomic mode is set for %s", call.name,
                                            NameOf(type), NameOf(core.registers.atomic_type)));
    }
    const int64_t pitch = RoundUp(shape.bytes, kBlockBytes) + shape.src_gap;
    core.buffers.Check(src, "src", (shape.count - 1) * pitch + shape.bytes);
    const GmRows target =
        CheckGmRows(core, dst, shape.bytes, shape.count, shape.bytes + shape.dst_gap, "writes");
    const bool skips = sampling::SkipsStore(core, target, src.address, pitch, atomic);
    for (int64_t row = 0; row < shape.count && !skips; ++row) {
        const int64_t start = src.address + row * pitch;
        core.ub.NoteRead(core, src, start, shape.bytes);
        CheckDefined(core, src, start, shape.bytes, "stores to GM");
        if (atomic) {
            StoreAtomically(core, target, row, core.ub.data(start));
        } else {
            std::memcpy(target.Row(row), core.ub.data(start), shape.bytes);
        }
    }
    if (!skips) {
        NoteGmWrite(core, target, atomic ? StoreKind::kAtomic : StoreKind::kPlain);
    }
    TimeCopy(core, dst, target, atomic ? timing::Direction::kAtomic : timing::Direction::kStore, src.address,
             (shape.count - 1) * pitch + shape.bytes);
}

void CopyUbToUb(const UbRef& dst, const UbRef& src, const CopyShape& shape, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    if (!CheckShape(shape, 0, 0, 0)) {
        return;
    }
    const Rows from{src.address, shape.bytes, shape.count, shape.bytes + shape.src_gap};
    const Rows to{dst.address, shape.bytes, shape.count, shape.bytes + shape.dst_gap};
    core.buffers.Check(dst, "dst", to.End() - to.offset);
    core.buffers.Check(src, "src", from.End() - from.offset);
    const bool skips = sampling::Skips(core, {src.address});
    if (skips) {
        sampling::Forget(core, to.offset, to.End() - to.offset);
    }
    for (int64_t row = 0; row < shape.count && !skips; ++row) {
        core.ub.NoteWrite(core, dst, to.Start(row), shape.bytes);
    }
    for (int64_t row = 0; row < shape.count && !skips; ++row) {
        const int64_t start = from.Start(row);
        if (start != to.Start(row) && core.ub.WasWrittenAt(core.order.tick(), start, shape.bytes)) {
            Fail(rules::kOverlap, "the dst of DataCopy overlaps its src", core.buffers.Describe(dst));
        }
        core.ub.NoteRead(core, src, start, shape.bytes);
        const int64_t undefined = core.ub.FindPoison(start, shape.bytes);
        core.ub.Store(to.Start(row), shape.bytes, core.ub.data(start),
                      undefined < 0 ? nullptr : core.ub.poison(start),
                      core.ub.OriginIdAt(std::max(undefined, start)));
    }
    const int64_t repeats = shape.count * DivideUp(shape.bytes, kRepeatBytes);
    core.cost.vector_cycles += repeats;
    if (core.recorder) {
        core.recorder->Vector(timing::VectorWork{repeats}
                                  .With(timing::Contiguous(from.offset, from.End() - from.offset, false))
                                  .With(timing::Contiguous(to.offset, to.End() - to.offset, true)));
    }
}

void FillGm(const GmRef& dst, int64_t elements, int element_bytes, uint64_t value_bits, Call call)
{
    Core& core = Issue(Pipe::kMte3, call);
    if (elements == 0) {
        return;
    }
    const GmRows target = CheckGmRows(core, dst, elements * element_bytes, 1, 0, "writes");
    for (int64_t i = 0; i < elements; ++i) {
        std::memcpy(target.Row(0) + i * element_bytes, &value_bits, element_bytes);
    }
    NoteGmWrite(core, target, StoreKind::kPlain);
    TimeCopy(core, dst, target, timing::Direction::kStore);
}

void SetPadRegister(uint64_t value_bits, Call call) { Enter(call).registers.pad_value = value_bits; }

void SetAtomicMode(AtomicOp op, DType type, Call call)
{
    Registers& registers = Enter(call).registers;
    registers.atomic = op;
    registers.atomic_type = type;
}

}  // namespace opgen_sim
