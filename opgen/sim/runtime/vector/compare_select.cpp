// Compare and Select. Between them a lane is one bit, and so is its poison.
#include <algorithm>

#include "walk.h"

namespace opgen_sim {
namespace {

enum SelectMode { kSameBitsEachRepeat, kTensorAndScalar, kTwoTensors };

// Packs bytes that are 0 or 1 into bits, lowest first. The product gathers eight of them in its top byte.
void PackBits(uint8_t* bits, const uint8_t* flags, int64_t count)
{
    for (int64_t i = 0; i < count / 8; ++i) {
        bits[i] = uint8_t(LaneAt<uint64_t>(flags, i) * 0x0102040810204080 >> 56);
    }
}

// The other way, from bit number `first` on, into bytes that are 0 or not. May write 7 bytes too many.
void UnpackBits(uint8_t* flags, const uint8_t* bits, int64_t first, int64_t count)
{
    if (first % 8 != 0) {
        for (int64_t i = 0; i < count; ++i) {
            flags[i] = BitAt(bits, first + i);
        }
        return;
    }
    for (int64_t i = 0; i * 8 < count; ++i) {
        SetLane<uint64_t>(flags, i, bits[first / 8 + i] * uint64_t(0x0101010101010101) & 0x8040201008040201);
    }
}

// The bits for one step, in the result's staging.
Packed CompareStep(Walk& walk, Comparison mode, DType type, const Role& a, const Role& b)
{
    const Packed x = walk.Read(a, kForFirst), y = walk.Read(b, kForSecond);
    Staging &flags = StagingFor(kForThird), &bits = StagingFor(kForResult);
    CompareValues(mode, type, flags.data, x.data, y.data, walk.count());
    PackBits(bits.data, flags.data, walk.count());
    Packed result{bits.data};
    SpreadPoison(result, 1, {x, y}, a.size, walk.count());
    if (result.poison != nullptr) {
        std::transform(bits.poison, bits.poison + walk.count(), flags.poison,
                       [](uint8_t all) { return all & 1; });
        PackBits(bits.poison, flags.poison, walk.count());
    }
    return result;
}

// Compare always works on whole repeats: it skips the rest of a count, and 2201 ignores its mask.
Lanes WholeRepeats(const Core& core, Lanes lanes, int size)
{
    const int64_t per_repeat = kRepeatBytes / size;
    if (lanes.form == Lanes::kCount) {
        return {Lanes::kCount, true, lanes.count - lanes.count % per_repeat, {}, 0};
    }
    if (core.registers.counter_mode) {
        Fail(rules::kUnsupported, "Compare with a mask argument in counter mode");
    }
    return {Lanes::kFirstLanes, true, per_repeat, {}, lanes.repeats};
}

template <typename Bits>
void Choose(uint8_t* __restrict out, const uint8_t* flags, const uint8_t* a, const uint8_t* b, int64_t count)
{
    for (int64_t i = 0; i < count; ++i) {
        const Bits x = LaneAt<Bits>(a, i), y = LaneAt<Bits>(b, i);
        SetLane<Bits>(out, i, flags[i] != 0 ? x : y);
    }
}

// A lane takes its poison from the source that it is chosen from, unless the choice itself is undefined.
void SelectPoison(Packed& result, const Packed& flags, const Packed& x, const Packed& y, int size,
                  int64_t count)
{
    static uint8_t none[kMaxUbBytes];
    uint8_t* poison = StagingFor(kForResult).poison;
    WithWidth(size, [&](auto zero) {
        Choose<decltype(zero)>(poison, flags.data, x.poison != nullptr ? x.poison : none,
                               y.poison != nullptr ? y.poison : none, count);
    });
    result.poison = poison;
    const int64_t first =
        (std::find_if(poison, poison + count * size, [](uint8_t b) { return b != 0; }) - poison) / size;
    result.origin = first == count ? flags.origin : flags.data[first] != 0 ? x.origin : y.origin;
    SpreadPoison(result, size, {flags}, 1, count);
}

// To the timing model the compare register is one more operand, which lies outside UB.
timing::Sweep RegisterSweep(bool writes) { return timing::Aside(-1, 1, writes); }

void TimeMaskMove(Core& core, const UbRef& tensor, bool stores)
{
    if (core.recorder) {
        core.recorder->Vector(timing::VectorWork{1}
                                  .With(timing::Aside(tensor.address, kBlockBytes, stores))
                                  .With(RegisterSweep(!stores)));
    }
}

// The vendor's Select first puts the scalar or the mask's address in UB, and moves it from there into the
// compare register. A barrier follows each.
void TimeSelectPreamble(timing::Recorder& recorder)
{
    recorder.Vector({1});
    recorder.DependentVector({1});
    recorder.OrderVector();
}

}  // namespace

void CompareLanes(Comparison mode, DType type, const Lanes& lanes, const UbRef* dst, const Operand& a,
                  const Operand& b, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    CheckRange("cmpMode", int(mode), 0, int(Comparison::kNe));
    if (mode != Comparison::kEq &&
        (Is2201() ? type == DType::kInt32 : type == DType::kDouble && b.is_scalar)) {
        Fail(rules::kCompareMode, Format("%s takes %s only with CMPMODE::EQ", call.name, NameOf(type)));
    }
    const int size = SizeOf(type);
    const Role first{a, size, "src0"}, second{b, size, "src1"};
    Walk walk(core, WholeRepeats(core, lanes, size), size);
    walk.CheckSource(first);
    walk.CheckSource(second);
    const int64_t bytes_per_repeat = walk.lanes_per_repeat() / 8;
    if (dst != nullptr) {
        core.buffers.Check(*dst, "dst", walk.repeats() * bytes_per_repeat);
    }
    walk.MaySkip();
    while (walk.Next()) {
        const Packed bits = CompareStep(walk, mode, type, first, second);
        const int64_t bytes = walk.count() / 8;
        if (dst == nullptr) {
            std::memcpy(core.registers.compare, bits.data, bytes);
            for (int64_t i = 0; i < bytes; ++i) {
                core.registers.compare_poison[i] = bits.poison != nullptr ? bits.poison[i] : 0;
            }
            continue;
        }
        WriteBytes(core, *dst, walk.repeat() * bytes_per_repeat, bytes, bits);
        walk.CheckNotWritten(first);
        walk.CheckNotWritten(second);
    }
    walk.AlsoTouches(dst != nullptr ? timing::Aside(dst->address, walk.repeats() * bytes_per_repeat, true)
                                    : RegisterSweep(true));
    walk.Charge(walk.lanes_per_repeat());
}

void StoreCompareRegister(const UbRef& dst, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    const Registers& registers = core.registers;
    core.buffers.Check(dst, "dst", sizeof(registers.compare), 16);
    WriteBytes(core, dst, 0, sizeof(registers.compare), {registers.compare, registers.compare_poison});
    TimeMaskMove(core, dst, true);
}

void LoadCompareRegister(const UbRef& src, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    Registers& registers = core.registers;
    core.buffers.Check(src, "src", sizeof(registers.compare), 16);
    std::memcpy(registers.compare, ReadBytes(core, src, 0, sizeof(registers.compare)).data,
                sizeof(registers.compare));
    std::memcpy(registers.compare_poison, core.ub.poison(src.address), sizeof(registers.compare));
    TimeMaskMove(core, src, false);
}

void SelectLanes(int mode, DType type, const Lanes& lanes, const Operand& dst, const UbRef* mask,
                 const Operand& a, const Operand& b, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    CheckRange("selMode", mode, kSameBitsEachRepeat, kTwoTensors);
    if ((mode == kTensorAndScalar) != b.is_scalar) {
        Fail(rules::kParameterRange, "Select takes a scalar src1 in VSEL_TENSOR_SCALAR_MODE, and only there");
    }
    if (Is2201() && mode != kSameBitsEachRepeat) {
        core.buffers.ClaimSelectScratch(call.site);
        if (core.recorder) {
            TimeSelectPreamble(*core.recorder);
        }
    }
    const int size = SizeOf(type);
    const Role out{dst, size, "dst"}, first{a, size, "src0"}, second{b, size, "src1"};
    Walk walk(core, lanes, size);
    if (mode == kSameBitsEachRepeat) {
        walk.StepByRepeat();
    }
    walk.CheckDestination(out);
    walk.CheckSource(first);
    walk.CheckSource(second);
    walk.MaySkip({mask != nullptr ? mask->address : -1});
    Staging& staged_flags = StagingFor(kForThird);
    uint8_t* values = StagingFor(kForResult).data;
    while (walk.Next()) {
        const int64_t offset = mode == kSameBitsEachRepeat ? 0 : walk.repeat() * walk.lanes_per_repeat() / 8;
        const int64_t bytes = DivideUp(walk.lanes_spanned(), 8);
        Packed bits{core.registers.compare, core.registers.compare_poison};
        if (mask != nullptr) {
            core.buffers.Check(*mask, "selMask", offset + bytes);
            bits = ReadBytes(core, *mask, offset, bytes);
        }
        int64_t at = 0;
        for (const Walk::Run& run : walk) {
            UnpackBits(staged_flags.data + at, bits.data, run.first, run.count);
            if (bits.poison != nullptr) {
                UnpackBits(staged_flags.poison + at, bits.poison, run.first, run.count);
            }
            at += run.count;
        }
        const Packed flags{staged_flags.data, bits.poison != nullptr ? staged_flags.poison : nullptr,
                           bits.origin};
        walk.CheckSharing(out, first, Sharing::kSameLanes);
        walk.CheckSharing(out, second, Sharing::kSameLanes);
        const Packed x = walk.Read(first, kForFirst), y = walk.Read(second, kForSecond);
        WithWidth(size, [&](auto zero) {
            Choose<decltype(zero)>(values, flags.data, x.data, y.data, walk.count());
        });
        Packed result{values};
        if (flags.poison != nullptr || x.poison != nullptr || y.poison != nullptr) {
            SelectPoison(result, flags, x, y, size, walk.count());
        }
        walk.Write(out, result);
        if (mask != nullptr) {
            CheckUntouched(core, *mask, offset, bytes, "selMask");
        }
    }
    walk.AlsoTouches(mask != nullptr
                         ? timing::Aside(mask->address, walk.repeats() * walk.lanes_per_repeat() / 8, false)
                         : RegisterSweep(false));
    walk.Charge(walk.lanes_per_repeat());
}

}  // namespace opgen_sim
