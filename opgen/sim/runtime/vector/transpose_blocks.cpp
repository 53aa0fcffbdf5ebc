// TransDataTo5HD, which transposes 16 blocks that may lie anywhere.
#include <algorithm>

#include "walk.h"

namespace opgen_sim {
namespace {

constexpr int kBlocks = BlockList::kBlocks;
constexpr int64_t kCyclesPerRepeat = kBlocks * kBlockBytes / kRepeatBytes;

// In bytes. A lone repeat starts one stride on, where the first of several does not.
int64_t OffsetOf(const BlockList& list, int64_t repeat, int64_t repeats)
{
    return (repeats == 1 ? 1 : repeat) * list.repeat_stride * kBlockBytes;
}

timing::Sweep Extent(const BlockList& list, int64_t repeats, bool writes)
{
    const auto [low, high] = std::minmax_element(
        list.blocks, list.blocks + kBlocks, [](const UbRef& a, const UbRef& b) { return a.address < b.address; });
    const int64_t first = low->address + OffsetOf(list, 0, repeats);
    return timing::Aside(first, high->address + OffsetOf(list, repeats - 1, repeats) + kBlockBytes - first, writes);
}

timing::VectorWork WorkOf(const BlockList& dst, const BlockList& src, int64_t repeats)
{
    timing::VectorWork work{repeats, kCyclesPerRepeat};
    for (int64_t repeat = 0; repeat < repeats; ++repeat) {
        timing::BankLoad load;
        for (int at = 0; at < kBlocks; ++at) {
            load.Add(dst.blocks[at].address + OffsetOf(dst, repeat, repeats), true);
            load.Add(src.blocks[at].address + OffsetOf(src, repeat, repeats), false);
        }
        work.scattered_conflicts += std::max<int64_t>(load.Cycles() - kCyclesPerRepeat, 0);
    }
    return work.With(Extent(dst, repeats, true)).With(Extent(src, repeats, false));
}

// The elements at one place of all blocks follow each other. They fill half a block, one, or two.
void TransposeInto(uint8_t* to, const uint8_t* const from[kBlocks], int size)
{
    WithWidth(size, [&](auto zero) {
        using Bits = decltype(zero);
        for (int place = 0; place < std::min<int>(kBlockBytes / sizeof(Bits), kBlocks); ++place) {
            for (int block = 0; block < kBlocks; ++block) {
                SetLane(to, place * kBlocks + block, LaneAt<Bits>(from[block], place));
            }
        }
    });
}

}  // namespace

void TransposeBlocks(int size, const BlockList& dst, const BlockList& src, int64_t repeats, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    for (int at = 0; at < kBlocks && repeats > 0; ++at) {
        core.buffers.Check(dst.blocks[at], "dstList", OffsetOf(dst, repeats - 1, repeats) + kBlockBytes);
        core.buffers.Check(src.blocks[at], "srcList", OffsetOf(src, repeats - 1, repeats) + kBlockBytes);
    }
    const int64_t bytes = size == 1 ? kBlockBytes / 2 : kBlockBytes;
    const auto place = [&](const BlockList& list, int64_t repeat) {
        return OffsetOf(list, repeat, repeats) + (size == 1 && list.high_half ? bytes : 0);
    };
    const bool is_in_place =
        dst.repeat_stride == src.repeat_stride &&
        std::equal(dst.blocks, dst.blocks + kBlocks, src.blocks,
                   [](const UbRef& a, const UbRef& b) { return a.address == b.address; });
    const bool skips = repeats > 0 && sampling::Skips(core, {src.blocks[0].address + place(src, 0)});
    if (skips) {
        sampling::Forget(core, timing::VectorWork{}.With(Extent(dst, repeats, true)));
    }
    Staging& staging = StagingFor(kForResult);
    for (int64_t repeat = 0; repeat < repeats && !skips; ++repeat) {
        const uint8_t *data[kBlocks], *poison[kBlocks];
        Packed undefined;
        for (int at = 0; at < kBlocks; ++at) {
            CheckUntouched(core, src.blocks[at], place(src, repeat), bytes, "srcList");
            const Packed block = ReadBytes(core, src.blocks[at], place(src, repeat), bytes);
            data[at] = block.data;
            poison[at] = core.ub.poison(src.blocks[at].address + place(src, repeat));
            undefined = block.poison != nullptr ? block : undefined;
        }
        TransposeInto(staging.data, data, size);
        if (undefined.poison != nullptr) {
            TransposeInto(staging.poison, poison, size);
        }
        for (int at = 0; at < kBlocks; ++at) {
            const uint8_t* bits = undefined.poison != nullptr ? staging.poison + at * bytes : nullptr;
            WriteBytes(core, dst.blocks[at], place(dst, repeat), bytes,
                       {staging.data + at * bytes, bits, undefined.origin});
        }
        for (int at = 0; at < kBlocks && !is_in_place; ++at) {
            CheckUntouched(core, src.blocks[at], place(src, repeat), bytes, "srcList");
        }
    }
    core.cost.vector_cycles += repeats * kCyclesPerRepeat;
    if (core.recorder) {
        core.recorder->Vector(repeats > 0 ? WorkOf(dst, src, repeats) : timing::VectorWork{});
    }
}

}  // namespace opgen_sim
