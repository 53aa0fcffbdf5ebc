// Instructions that move lanes about, each with its poison, or number them.
#include <algorithm>

#include "walk.h"

namespace opgen_sim {
namespace {

// Collects elements from anywhere in UB into the result's staging.
class Collector {
public:
    explicit Collector(Core& core) : ub_(core.ub), staging_(StagingFor(kForResult)) {}

    template <int64_t bytes>
    void Take(int64_t address)
    {
        std::memcpy(staging_.data + bytes_, ub_.data(address), bytes);
        std::memcpy(staging_.poison + bytes_, ub_.poison(address), bytes);
        if (!undefined_ && AnyBitSet(ub_.poison(address), bytes)) {
            undefined_ = true;
            origin_ = ub_.OriginIdAt(address);
        }
        bytes_ += bytes;
    }

    void Take(int64_t address, int size)
    {
        WithWidth(size, [&](auto zero) { Take<sizeof(zero)>(address); });
    }

    int64_t bytes() const { return bytes_; }
    Packed packed() const { return {staging_.data, undefined_ ? staging_.poison : nullptr, origin_}; }

private:
    UnifiedBuffer& ub_;
    Staging& staging_;
    int64_t bytes_ = 0;
    bool undefined_ = false;
    UnifiedBuffer::OriginId origin_ = 0;
};

// An undefined offset could point anywhere, so it is a fault at once.
const uint8_t* ReadOffsets(Core& core, const UbRef& offsets, int64_t first, int64_t count)
{
    core.buffers.Check(offsets, "srcOffset", (first + count) * 4);
    const uint8_t* values = ReadBytes(core, offsets, first * 4, count * 4).data;
    CheckDefined(core, offsets, offsets.address + first * 4, count * 4, "takes as an offset");
    return values;
}

// The part of a source that some offsets reach into.
struct Reach {
    int64_t begin;
    int64_t bytes;
};

Reach CheckOffsets(Core& core, const UbRef& src, const uint8_t* offsets, int64_t count, int64_t base,
                   int64_t size)
{
    uint32_t low = UINT32_MAX, high = 0, all_bits = uint32_t(base);
    for (int64_t i = 0; i < count; ++i) {
        const uint32_t offset = LaneAt<uint32_t>(offsets, i);
        low = std::min(low, offset);
        high = std::max(high, offset);
        all_bits |= offset;
    }
    if (all_bits % size != 0) {
        Fail(rules::kAlignment, Format("%s has an offset that is not a multiple of %ld: offsets count bytes",
                                       core.call.name, size), core.buffers.Describe(src));
    }
    if (!Is2201() && size <= 2) {
        CheckRange("offset", high, 0, 65536 * size - 1);
    }
    core.buffers.Check(src, "src", base + high + size);
    return {base + low, high - low + size};
}

bool IsPicked(int pattern, int64_t lane)
{
    return pattern == 7 || (pattern <= 2 ? lane % 2 == pattern - 1 : lane % 4 == pattern - 3);
}

int64_t AddressOf(const Operand& operand, int64_t repeat, int64_t byte)
{
    return operand.tensor.address +
           (repeat * operand.repeat_stride + byte / kBlockBytes * operand.block_stride) * kBlockBytes +
           byte % kBlockBytes;
}

// The eight blocks of each repeat, whatever the mask register holds.
void CheckBlocks(Core& core, const Operand& dst, int64_t repeats)
{
    CheckRange("repeatTime", repeats, Is2201() ? 0 : 1, kMaxRepeats);
    CheckRange("dstBlkStride", dst.block_stride, 1, 65535);
    if (repeats > 0) {
        core.buffers.Check(dst.tensor, "dst",
                           AddressOf(dst, repeats - 1, kRepeatBytes - 1) + 1 - dst.tensor.address);
    }
}

void WriteBlock(Core& core, const Operand& dst, int64_t block, const Packed& value)
{
    WriteBytes(core, dst.tensor, AddressOf(dst, block / 8, block % 8 * kBlockBytes) - dst.tensor.address,
               kBlockBytes, value);
}

timing::Sweep Whole(const UbRef& tensor, bool writes)
{
    return timing::Aside(tensor.address, tensor.end - tensor.address, writes);
}

// An instruction that walks over all eight blocks of each repeat of `operand`.
timing::VectorWork ByBlocks(const Operand& operand, bool writes, int64_t repeats, double cycles_per_repeat)
{
    const int64_t address = operand.tensor.address;
    return timing::VectorWork{repeats, cycles_per_repeat}.With(
        {int32_t(address), int32_t(AddressOf(operand, repeats - 1, kRepeatBytes - 1) + 1 - address),
         int32_t(operand.block_stride), int32_t(operand.repeat_stride), 8, writes});
}

// Whether a sampled launch skips such an instruction, whose results are then forgotten.
bool SkipsBlocks(Core& core, const Operand& dst, int64_t repeats, std::initializer_list<int64_t> sources)
{
    const bool skips = repeats > 0 && sampling::Skips(core, sources);
    if (skips) {
        sampling::Forget(core, ByBlocks(dst, true, repeats, 1));
    }
    return skips;
}

// A fixed pattern repeats after four lanes.
int64_t CountPicked(int pattern, int64_t lanes)
{
    int64_t count = 0;
    for (int lane = 0; lane < 4; ++lane) {
        count += IsPicked(pattern, lane) ? (lanes + 3 - lane) / 4 : 0;
    }
    return count;
}

}  // namespace

void FillIndices(DType type, const Lanes& lanes, const Operand& dst, uint64_t first_bits, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    const Role out{dst, SizeOf(type), "dst"};
    Walk walk(core, lanes, out.size);
    walk.CheckDestination(out);
    if (Is2201() && core.buffers.pipe == nullptr) {
        Fail(rules::kNoInitBuffer, "CreateVecIndex takes an event from the TPipe, and none exists");
    }
    if (Is2201() && !core.auto_syncs) {
        // The library seeds the first block by scalar stores, and waits for those itself.
        core.order.Issue(Pipe::kScalar, call.site);
        core.ub.NoteWrite(core, dst.tensor, dst.tensor.address, kBlockBytes);
        core.order.Await(Pipe::kVector, Pipe::kScalar);
        core.order.Issue(Pipe::kVector, call.site);
    }
    walk.MaySkip();
    uint8_t* values = StagingFor(kForResult).data;
    while (walk.Next()) {
        WithType(type, [&](auto zero) {
            using T = decltype(zero);
            using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, float>;
            const Sum first = Sum(LaneAt<T>(reinterpret_cast<const uint8_t*>(&first_bits), 0));
            int64_t at = 0;
            for (const Walk::Run& run : walk) {
                const int64_t start = walk.repeat() * walk.lanes_per_repeat() + run.first;
                for (int64_t i = 0; i < run.count; ++i) {
                    SetLane(values, at++, T(first + Sum(start + i)));
                }
            }
        });
        walk.Write(out, {values});
    }
    walk.Charge(walk.lanes_per_repeat());
}

void GatherElements(int size, const Lanes& lanes, const Operand& dst, const UbRef& src, const UbRef& offsets,
                    int64_t base, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    const Role out{dst, size, "dst"};
    Walk walk(core, lanes, size);
    walk.CheckDestination(out);
    walk.MaySkip({src.address + base, offsets.address});
    while (walk.Next()) {
        Collector result(core);
        int64_t low = INT64_MAX, high = 0;
        for (const Walk::Run& run : walk) {
            const uint8_t* places =
                ReadOffsets(core, offsets, walk.repeat() * walk.lanes_per_repeat() + run.first, run.count);
            const Reach reach = CheckOffsets(core, src, places, run.count, base, size);
            low = std::min(low, reach.begin);
            high = std::max(high, reach.begin + reach.bytes);
            for (int64_t i = 0; i < run.count; ++i) {
                result.Take(src.address + base + LaneAt<uint32_t>(places, i), size);
            }
        }
        core.ub.NoteRead(core, src, src.address + low, high - low);
        walk.Write(out, result.packed());
        CheckUntouched(core, src, low, high - low, "src");
    }
    walk.AlsoTouches(Whole(src, false));
    walk.AlsoTouches(Whole(offsets, false));
    const timing::Constants& chip = timing::Chip();
    walk.Charge(5, walk.lanes_per_repeat() / (size <= 2 ? chip.gathered_halves : chip.gathered_words));
}

void GatherBlocks(const Operand& dst, const UbRef& src, const UbRef& offsets, int64_t repeats, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    CheckBlocks(core, dst, repeats);
    const bool skips = SkipsBlocks(core, dst, repeats, {src.address, offsets.address});
    for (int64_t block = 0; block < repeats * 8 && !skips; ++block) {
        const Reach reach = CheckOffsets(core, src, ReadOffsets(core, offsets, block, 1), 1, 0, kBlockBytes);
        WriteBlock(core, dst, block, ReadBytes(core, src, reach.begin, kBlockBytes));
        CheckUntouched(core, src, reach.begin, kBlockBytes, "src");
    }
    core.cost.vector_cycles += repeats;
    if (core.recorder) {
        core.recorder->Vector(ByBlocks(dst, true, repeats, timing::Chip().block_gather)
                                  .With(Whole(src, false))
                                  .With(Whole(offsets, false)));
    }
}

void BroadcastToBlocks(int size, const Operand& dst, const UbRef& src, int64_t repeats, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    CheckBlocks(core, dst, repeats);
    core.buffers.Check(src, "src", repeats * 8 * size);
    core.ub.NoteRead(core, src, src.address, repeats * 8 * size);
    const bool skips = SkipsBlocks(core, dst, repeats, {src.address});
    for (int64_t element = 0; element < repeats * 8 && !skips; ++element) {
        Collector block(core);
        while (block.bytes() < kBlockBytes) {
            block.Take(src.address + element * size, size);
        }
        WriteBlock(core, dst, element, block.packed());
    }
    CheckUntouched(core, src, 0, repeats * 8 * size, "src");
    core.cost.vector_cycles += repeats;
    if (core.recorder) {
        core.recorder->Vector(
            ByBlocks(dst, true, repeats, 1).With(timing::Aside(src.address, repeats * 8 * size, false)));
    }
}

// In counter mode the mask of Copy counts the lanes of each repeat, and a repeat may be longer than 256 B.
void CopyLanes(DType type, const Lanes& lanes, const Operand& dst, const Operand& src, Call call)
{
    Core& core = Enter(call);
    CheckRange("dstRepeatSize", dst.repeat_stride, 0, 4095);
    CheckRange("srcRepeatSize", src.repeat_stride, 0, 4095);
    if (!core.registers.counter_mode) {
        return Elementwise(VectorOp::kCopy, type, lanes, dst, src, nullptr, call);
    }
    CheckRange("repeatTime", lanes.repeats, 0, kMaxRepeats);
    for (int64_t repeat = 0; repeat < lanes.repeats; ++repeat) {
        Operand to{dst.tensor, dst.block_stride, 8 * dst.block_stride};
        Operand from{src.tensor, src.block_stride, 8 * src.block_stride};
        to.tensor.address = AddressOf(dst, repeat, 0);
        from.tensor.address = AddressOf(src, repeat, 0);
        Elementwise(VectorOp::kCopy, type, lanes, to, from, nullptr, call);
    }
}

void Transpose16x16(const UbRef& dst, const UbRef& src, Call call)
{
    constexpr int64_t kBytes = 16 * 16 * 2;
    Core& core = Issue(Pipe::kVector, call);
    core.buffers.Check(dst, "dst", kBytes);
    core.buffers.Check(src, "src", kBytes);
    core.ub.NoteRead(core, src, src.address, kBytes);
    Collector result(core);
    for (int i = 0; i < 16 * 16; ++i) {
        result.Take<2>(src.address + (i % 16 * 16 + i / 16) * 2);
    }
    WriteBytes(core, dst, 0, kBytes, result.packed());
    if (dst.address != src.address) {
        CheckUntouched(core, src, 0, kBytes, "src");
    }
    core.cost.vector_cycles += 2;
    if (core.recorder) {
        core.recorder->Vector(timing::VectorWork{2}
                                  .With(timing::Contiguous(src.address, kBytes, false))
                                  .With(timing::Contiguous(dst.address, kBytes, true)));
    }
}

int64_t CompressLanes(int size, const UbRef& dst, const Operand& src, const Operand& pattern, int64_t count,
                      int64_t repeats, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    if (pattern.is_scalar) {
        CheckRange("src1Pattern", pattern.scalar_bits, 1, 7);
    }
    if (count >= 0) {
        CheckRange("mask", count, 1, UINT32_MAX);
    }
    const int64_t lanes = count >= 0 ? count : kRepeatBytes / size;
    const bool skips = pattern.is_scalar && sampling::Skips(core, {src.tensor.address});
    int64_t written = skips ? repeats * CountPicked(int(pattern.scalar_bits), lanes) * size : 0;
    sampling::Forget(core, dst.address, written);
    for (int64_t repeat = 0; repeat < repeats && !skips; ++repeat) {
        const int64_t start = AddressOf(src, repeat, 0) - src.tensor.address;
        const int64_t extent = AddressOf(src, repeat, lanes * size - 1) + 1 - src.tensor.address;
        core.buffers.Check(src.tensor, "src0", std::max(extent, lanes * size));
        core.ub.NoteRead(core, src.tensor, src.tensor.address + start, extent - start);
        CheckUntouched(core, src.tensor, start, extent - start, "src0");
        Packed bits;
        if (!pattern.is_scalar) {
            const int64_t offset = repeat * pattern.repeat_stride * kBlockBytes;
            core.buffers.Check(pattern.tensor, "src1Pattern", offset + DivideUp(lanes, 8));
            bits = ReadBytes(core, pattern.tensor, offset, DivideUp(lanes, 8));
        }
        Collector result(core);
        for (int64_t lane = 0; lane < lanes; ++lane) {
            if (bits.poison != nullptr && BitAt(bits.poison, lane)) {
                CheckDefined(core, pattern.tensor, bits.data - core.ub.data(0) + lane / 8, 1,
                             "takes as a pattern");
            }
            if (pattern.is_scalar ? IsPicked(int(pattern.scalar_bits), lane) : BitAt(bits.data, lane)) {
                result.Take(AddressOf(src, repeat, lane * size), size);
            }
        }
        core.buffers.Check(dst, "dst", written + result.bytes());
        WriteBytes(core, dst, written, result.bytes(), result.packed());
        written += result.bytes();
        if (dst.address != src.tensor.address) {  // in place, it never writes ahead of what it has read
            CheckUntouched(core, src.tensor, start, extent - start, "src0");
        }
    }
    core.registers.counter_mode = false;
    const int64_t vectors = repeats * DivideUp(lanes * size, kRepeatBytes);
    core.cost.vector_cycles += vectors;
    if (core.recorder) {
        core.recorder->Vector(timing::VectorWork{vectors, timing::Chip().compression}
                                  .With(Whole(src.tensor, false))
                                  .With(Whole(pattern.tensor, false))
                                  .With(timing::Aside(dst.address, written, true)));
    }
    return written / size;
}

}  // namespace opgen_sim
