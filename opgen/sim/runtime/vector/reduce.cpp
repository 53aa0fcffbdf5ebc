// Reductions, which add in the order that the vendor documents: as a binary tree within a repeat.
#include <algorithm>

#include "partial.h"
#include "walk.h"

namespace opgen_sim {
namespace {

constexpr double kCyclesPerRepeat = 7;

// Reduces the walk's current repeat into parts[0], parts[1]..., one for each `group` lanes.
template <typename T>
int64_t FoldRepeat(Reduction kind, Walk& walk, const Packed& lanes, Partial<T>* parts, int64_t group)
{
    std::fill_n(parts, walk.lanes_per_repeat(), Partial<T>{});
    int64_t at = 0;
    for (const Walk::Run& run : walk) {
        for (int64_t lane = run.first; lane < run.first + run.count; ++lane, ++at) {
            const bool undefined =
                lanes.poison != nullptr && AnyBitSet(lanes.poison + at * sizeof(T), sizeof(T));
            parts[lane] = {LaneAt<T>(lanes.data, at), uint32_t(lane), false, undefined, lanes.origin};
        }
    }
    return Fold(kind, parts, walk.lanes_per_repeat(), group);
}

// The same tree, and the stores, for the usual case: a whole repeat of defined floats, and no indices.
void FoldFloats(Core& core, Reduction kind, const Packed& lanes, int64_t group, const UbRef& dst,
                int64_t offset)
{
    float values[kRepeatBytes / sizeof(float)];
    std::memcpy(values, lanes.data, sizeof(values));
    int64_t count = std::size(values);
    for (int64_t width = 1; width < group; width *= 2) {
        count /= 2;
        for (int64_t i = 0; i < count; ++i) {
            const float earlier = values[2 * i], later = values[2 * i + 1];
            values[i] = kind == Reduction::kSum           ? earlier + later
                        : LaterWins(kind, earlier, later) ? later
                                                          : earlier;
        }
    }
    const int64_t bytes = count * sizeof(float);
    core.buffers.Check(dst, "dst", offset + bytes, 1);
    WriteBytes(core, dst, offset, bytes, {reinterpret_cast<const uint8_t*>(values)});
}

int ResultBytes(ReduceLayout layout, int size)
{
    return layout == ReduceLayout::kValue ? size : layout == ReduceLayout::kIndex ? 4 : 2 * size;
}

// An index is stored as plain integer bits, in a slot as wide as the value.
template <typename T>
void StoreResult(Core& core, const UbRef& dst, int64_t offset, ReduceLayout layout, const Partial<T>& result)
{
    static const uint8_t all_undefined[16] = {0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF,
                                              0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF};
    uint8_t bytes[16] = {};
    const uint64_t index = result.index;
    const bool value_first = layout == ReduceLayout::kValueIndex || layout == ReduceLayout::kValue;
    std::memcpy(bytes + (value_first ? sizeof(T) : 0), &index, sizeof(T));
    if (layout != ReduceLayout::kIndex) {
        SetLane(bytes, value_first ? 0 : 1, result.value);
    }
    const int size = ResultBytes(layout, sizeof(T));
    core.buffers.Check(dst, "dst", offset + size, 1);
    WriteBytes(core, dst, offset, size, {bytes, result.undefined ? all_undefined : nullptr, result.origin});
}

// What 3510 stores for a group with no active lane. 2201 stores nothing.
template <typename T>
Partial<T> Identity(Reduction kind)
{
    Partial<T> identity;
    if constexpr (!std::is_integral_v<T>) {
        identity.value = T(kind == Reduction::kSum   ? 0
                           : kind == Reduction::kMax ? -__builtin_inff()
                                                     : __builtin_inff());
    }
    return identity;
}

// The bytes of work area that the vendor's pages ask for.
int64_t WorkBytes(Reduction kind, bool with_index, bool by_count, int64_t repeats, int size)
{
    if (!Is2201() || (kind == Reduction::kSum && by_count)) {
        return 0;
    }
    int64_t results = kind == Reduction::kSum ? repeats : 2 * repeats;
    int64_t bytes = RoundUp(results * size, kBlockBytes);
    for (int round = 0; with_index && round < 2 && (round == 0 || results > 2); ++round) {
        results = 2 * DivideUp(results * size, kRepeatBytes);
        bytes += RoundUp(results * size, kBlockBytes);
    }
    return bytes;
}

double TimedCyclesPerRepeat(ReduceGroup group, int size)
{
    return group == ReduceGroup::kRepeat               ? timing::Chip().repeat_reduction
           : group == ReduceGroup::kBlock && size == 2 ? timing::Chip().half_block_reduction
                                                       : 1;
}

// On 2201 the vendor's library reduces the repeats' results in turn, and the scalar unit stores the last.
void TimeLaterStages(timing::Recorder& recorder, int64_t results, int64_t lanes_per_repeat)
{
    while (results > 1) {
        results = DivideUp(results, lanes_per_repeat);
        recorder.DependentVector({results, timing::Chip().repeat_reduction, true});
    }
    recorder.AwaitVector();
    recorder.Scalar(2 * timing::Chip().scalar_access);
}

}  // namespace

void ReduceGroups(Reduction kind, ReduceGroup group, ReduceLayout layout, DType type, const Lanes& lanes,
                  const UbRef& dst, int64_t dst_stride, const Operand& src, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    CheckRange("dstRepStride", dst_stride, 0, 65535);
    const Role source{src, SizeOf(type), "src"};
    Walk walk(core, lanes, source.size);
    walk.StepByRepeat();
    walk.CheckSource(source);
    const int64_t width = group == ReduceGroup::kPair    ? 2
                          : group == ReduceGroup::kBlock ? kBlockBytes / source.size
                                                         : walk.lanes_per_repeat();
    const int64_t result_bytes = ResultBytes(layout, source.size);
    const int64_t repeat_bytes = walk.lanes_per_repeat() / width * result_bytes;
    core.buffers.Check(dst, "dst", 0, std::min(repeat_bytes, kBlockBytes));
    walk.MaySkip();
    WithReducibleType(type, [&](auto zero) {
        using T = decltype(zero);
        Partial<T> parts[kRepeatBytes / sizeof(T)];
        while (walk.Next()) {
            walk.CheckNotWritten(source);
            const Packed read = walk.Read(source, kForFirst);
            if (std::is_same_v<T, float> && layout == ReduceLayout::kValue && read.poison == nullptr &&
                walk.count() == walk.lanes_per_repeat()) {
                FoldFloats(core, kind, read, width, dst, walk.repeat() * dst_stride * repeat_bytes);
                continue;
            }
            const int64_t results = FoldRepeat(kind, walk, read, parts, width);
            for (int64_t i = 0; i < results; ++i) {
                if (!parts[i].empty || !Is2201()) {
                    StoreResult(core, dst, walk.repeat() * dst_stride * repeat_bytes + i * result_bytes,
                                layout, parts[i].empty ? Identity<T>(kind) : parts[i]);
                }
            }
        }
    });
    walk.AlsoTouches(
        timing::Aside(dst.address, ((walk.repeats() - 1) * dst_stride + 1) * repeat_bytes, true));
    walk.Charge(walk.lanes_per_repeat() / (group == ReduceGroup::kRepeat ? kCyclesPerRepeat : 1),
                TimedCyclesPerRepeat(group, source.size), true);
}

void ReduceAll(Reduction kind, bool with_index, DType type, const Lanes& lanes, const UbRef& dst,
               const Operand& src, const UbRef& work, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    const Role source{src, SizeOf(type), "src"};
    Walk walk(core, lanes, source.size, INT32_MAX);
    walk.StepByRepeat();
    walk.CheckSource(source);
    if (walk.repeats() == 0) {
        return;
    }
    const bool by_count = lanes.form == Lanes::kCount;
    const ReduceLayout layout = with_index ? ReduceLayout::kValueIndex : ReduceLayout::kValue;
    const int64_t work_bytes = WorkBytes(kind, with_index, by_count, walk.repeats(), source.size);
    core.buffers.Check(dst, "dst", ResultBytes(layout, source.size), ResultBytes(layout, source.size));
    core.buffers.Check(work, "sharedTmpBuffer", work_bytes);
    if (with_index && source.size == 2) {
        CheckRange("largest index", walk.repeats() * walk.lanes_per_repeat() - 1, 0, 65535);
    }
    const bool skips = walk.MaySkip();
    WithReducibleType(type, [&](auto zero) {
        if (skips) {
            return core.registers.sum.reset();
        }
        using T = decltype(zero);
        std::vector<Partial<T>> repeats;
        Partial<T> parts[kRepeatBytes / sizeof(T)];
        while (walk.Next()) {
            FoldRepeat(kind, walk, walk.Read(source, kForFirst), parts, walk.lanes_per_repeat());
            parts[0].index += uint32_t(walk.repeat() * walk.lanes_per_repeat());
            if (Is2201() && by_count && !repeats.empty()) {  // here the repeats are added in order
                repeats[0] = Combine(kind, repeats[0], parts[0]);
            } else {
                repeats.push_back(parts[0]);
            }
        }
        Fold(kind, repeats.data(), repeats.size(), repeats.size());
        core.ub.NoteWrite(core, work, work.address, work_bytes);
        core.ub.Poison(work.address, work_bytes, {PoisonOrigin::kWorkArea, call.site});
        StoreResult(core, dst, 0, layout, repeats[0]);
        if (kind == Reduction::kSum) {
            uint64_t bits = 0;
            std::memcpy(&bits, &repeats[0].value, sizeof(T));
            core.registers.sum = repeats[0].undefined ? std::nullopt : std::optional(bits);
        }
    });
    walk.AlsoTouches(timing::Aside(dst.address, ResultBytes(layout, source.size), true));
    walk.Charge(walk.lanes_per_repeat() / kCyclesPerRepeat, timing::Chip().repeat_reduction, true);
    if (core.recorder && Is2201()) {
        TimeLaterStages(*core.recorder, kind == Reduction::kSum && by_count ? 1 : walk.repeats(),
                        walk.lanes_per_repeat());
    }
}

uint64_t SumRegisterBits(Call call)
{
    const std::optional<uint64_t>& sum = Enter(call).registers.sum;
    if (!sum) {
        Fail(rules::kUninitialised, Format("%s reads a register that holds no defined sum", call.name));
    }
    return *sum;
}

}  // namespace opgen_sim
