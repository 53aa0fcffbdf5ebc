#include "walk.h"

#include <algorithm>
#include <cmath>

namespace opgen_sim {
namespace {

void SetFirstBits(uint64_t bits[2], int64_t count)
{
    for (int word = 0; word < 2; ++word, count -= 64) {
        bits[word] = count >= 64 ? UINT64_MAX : count <= 0 ? 0 : (uint64_t(1) << count) - 1;
    }
}

// What the call does to the mask register before the instruction reads it.
void LoadMask(Registers& registers, const Lanes& lanes, int64_t per_repeat)
{
    if (lanes.form == Lanes::kLaneBits) {
        std::copy_n(lanes.bits, 2, registers.mask);
    } else if (registers.counter_mode) {
        CheckRange("mask", lanes.count, 0, INT32_MAX);
        registers.mask[0] = lanes.count;
    } else {
        CheckRange("mask", lanes.count, 0, per_repeat);
        SetFirstBits(registers.mask, lanes.count);
    }
}

}  // namespace

Staging& StagingFor(StagingSlot slot)
{
    static Staging slots[kStagingSlots];
    return slots[slot];
}

Walk::Walk(Core& core, const Lanes& lanes, int lane_bytes, int64_t max_repeats)
    : core_(core), per_repeat_(kRepeatBytes / lane_bytes)
{
    Registers& registers = core.registers;
    if (lanes.form == Lanes::kCount && (lanes.sets_mask || !Is2201())) {
        CheckRange("count", lanes.count, Is2201() ? 0 : 1, INT32_MAX);  // 3510 does not promise to skip a 0
        total_ = lanes.count;
        registers.counter_mode = false;
        SetFirstBits(registers.mask, 128);
    } else {
        if (lanes.sets_mask) {
            LoadMask(registers, lanes, per_repeat_);
        }
        if (registers.counter_mode) {
            total_ = int64_t(std::min<uint64_t>(registers.mask[0], INT32_MAX));
        } else {
            repeats_ = lanes.form == Lanes::kCount ? 1 : lanes.repeats;
            CheckRange("repeatTime", repeats_, Is2201() ? 0 : 1, max_repeats);
            uint64_t all[2];
            SetFirstBits(all, per_repeat_);
            const uint64_t active[2] = {registers.mask[0] & all[0], registers.mask[1] & all[1]};
            if (active[0] == all[0] && active[1] == all[1]) {
                total_ = repeats_ * per_repeat_;
            } else {
                by_repeat_ = true;
                SetRuns(active);
                repeats_ = count_ > 0 ? repeats_ : 0;
            }
        }
    }
    if (total_ >= 0) {
        repeats_ = DivideUp(total_, per_repeat_);
    }
}

void Walk::SetRuns(const uint64_t bits[2])
{
    for (int64_t lane = 0; lane < std::min<int64_t>(per_repeat_, 128); ++lane) {
        if ((bits[lane / 64] >> lane % 64 & 1) == 0) {
            continue;
        }
        if (run_count_ == 0 || lanes_spanned() != lane) {
            runs_[run_count_++] = {lane, 0};
        }
        ++runs_[run_count_ - 1].count;
        ++count_;
    }
}

// The bytes from the tensor's start to the end of the first `lanes` lanes of that repeat.
int64_t Walk::Extent(const Role& role, int64_t repeat, int64_t lanes) const
{
    const int64_t last = lanes * role.size - 1;
    const int64_t in_repeat =
        role.operand.block_stride == 0
            ? std::min(last, kBlockBytes - 1)
            : last / kBlockBytes * role.operand.block_stride * kBlockBytes + last % kBlockBytes;
    return repeat * role.operand.repeat_stride * kBlockBytes + in_repeat + 1;
}

timing::Sweep Walk::SweepOf(const Role& role, int64_t extent, bool writes) const
{
    const int64_t lanes = total_ < 0 ? lanes_spanned() : std::min(total_, per_repeat_);
    const Operand& operand = role.operand;
    return {int32_t(operand.tensor.address),
            int32_t(extent),
            int32_t(operand.block_stride),
            int32_t(operand.repeat_stride),
            int16_t(DivideUp(lanes * role.size, kBlockBytes)),
            writes};
}

void Walk::CheckOperand(const Role& role, bool writes)
{
    const Operand& operand = role.operand;
    if (operand.is_scalar) {
        return;
    }
    CheckRange("block stride", operand.block_stride, 0, 65535);
    CheckRange("repeat stride", operand.repeat_stride, 0, 65535);
    by_repeat_ |= operand.block_stride != 1 || operand.repeat_stride * kBlockBytes != per_repeat_ * role.size;
    int64_t extent = 0;
    if (repeats_ > 0 && total_ < 0) {
        extent = Extent(role, repeats_ - 1, lanes_spanned());
    } else if (repeats_ > 0) {
        extent = std::max(Extent(role, repeats_ - 1, total_ - (repeats_ - 1) * per_repeat_),
                          repeats_ > 1 ? Extent(role, repeats_ - 2, per_repeat_) : 0);
    }
    if (extent > 0) {
        core_.buffers.Check(operand.tensor, role.name, extent);
        if (core_.recorder) {
            work_.With(SweepOf(role, extent, writes));
        }
    }
}

void Walk::CheckDestination(const Role& dst)
{
    CheckRange("dst block stride", dst.operand.block_stride, 1, 65535);
    CheckOperand(dst, true);
}

bool Walk::MaySkip(std::initializer_list<int64_t> other_sources)
{
    return skips_ = sampling::Skips(core_, work_) || sampling::Skips(core_, other_sources);
}

bool Walk::Next()
{
    if (skips_ || ++repeat_ >= (by_repeat_ ? repeats_ : std::min<int64_t>(repeats_, 1))) {
        return false;
    }
    if (total_ >= 0) {
        count_ = by_repeat_ ? std::min(per_repeat_, total_ - repeat_ * per_repeat_) : total_;
        runs_[0] = {0, count_};
        run_count_ = 1;
    }
    return true;
}

int Walk::SpansOf(const Role& role, Span* spans) const
{
    const Operand& operand = role.operand;
    const int64_t base = operand.tensor.address + repeat_ * operand.repeat_stride * kBlockBytes;
    int count = 0;
    for (const Run& run : *this) {
        const int64_t end = (run.first + run.count) * role.size;
        for (int64_t at = run.first * role.size; at < end;) {
            const int64_t stop =
                operand.block_stride == 1 ? end : std::min(end, RoundUp(at + 1, kBlockBytes));
            spans[count++] = {base + at / kBlockBytes * operand.block_stride * kBlockBytes + at % kBlockBytes,
                              stop - at};
            at = stop;
        }
    }
    return count;
}

Packed Walk::Read(const Role& source, StagingSlot slot)
{
    Staging& staging = StagingFor(slot);
    if (source.operand.is_scalar) {
        WithWidth(source.size, [&](auto zero) {
            using Bits = decltype(zero);
            std::fill_n(reinterpret_cast<Bits*>(staging.data), count_, Bits(source.operand.scalar_bits));
        });
        return {staging.data};
    }
    const UbRef& tensor = source.operand.tensor;
    Span spans[kMaxSpans];
    const int count = SpansOf(source, spans);
    if (count == 1) {
        return ReadBytes(core_, tensor, spans[0].address - tensor.address, spans[0].bytes);
    }
    Packed packed{staging.data};
    int64_t at = 0;
    for (int i = 0; i < count; at += spans[i++].bytes) {
        const Packed part = ReadBytes(core_, tensor, spans[i].address - tensor.address, spans[i].bytes);
        std::memcpy(staging.data + at, part.data, spans[i].bytes);
        std::memcpy(staging.poison + at, core_.ub.poison(spans[i].address), spans[i].bytes);
        if (part.poison != nullptr && packed.poison == nullptr) {
            packed = {staging.data, staging.poison, part.origin};
        }
    }
    return packed;
}

void Walk::Write(const Role& dst, const Packed& result)
{
    const UbRef& tensor = dst.operand.tensor;
    Span spans[kMaxSpans];
    const int count = SpansOf(dst, spans);
    int64_t at = 0;
    for (int i = 0; i < count; at += spans[i++].bytes) {
        WriteBytes(
            core_, tensor, spans[i].address - tensor.address, spans[i].bytes,
            {result.data + at, result.poison != nullptr ? result.poison + at : nullptr, result.origin});
    }
}

void Walk::CheckSharing(const Role& dst, const Role& source, Sharing allowed)
{
    const Operand &to = dst.operand, &from = source.operand;
    if (from.is_scalar || to.tensor.address >= RoundUp(from.tensor.end, kBlockBytes) ||
        from.tensor.address >= RoundUp(to.tensor.end, kBlockBytes)) {
        return;
    }
    Span written[kMaxSpans], read[kMaxSpans];
    const int writes = SpansOf(dst, written), reads = SpansOf(source, read);
    // A narrowing cast in place is safe too: it never writes ahead of what it has read.
    bool in_place = writes == reads && dst.size <= source.size;
    for (int i = 0; in_place && i < reads; ++i) {
        in_place = written[i].address == read[i].address;
    }
    for (int i = 0; i < reads; ++i) {
        for (int j = 0; j < writes && !in_place; ++j) {
            if (read[i].address < written[j].address + written[j].bytes &&
                written[j].address < read[i].address + read[i].bytes) {
                Fail(rules::kOverlap,
                     Format("the dst of %s at UB byte %ld overlaps its %s at byte %ld, and not lane for lane",
                            core_.call.name, written[j].address, source.name, read[i].address),
                     core_.buffers.Describe(to.tensor));
            }
        }
    }
    if (repeat_ > 0 && allowed != Sharing::kAccumulating) {
        CheckNotWritten(source);
    }
}

void Walk::CheckNotWritten(const Role& source)
{
    const UbRef& tensor = source.operand.tensor;
    Span spans[kMaxSpans];
    const int count = source.operand.is_scalar ? 0 : SpansOf(source, spans);
    for (int i = 0; i < count; ++i) {
        CheckUntouched(core_, tensor, spans[i].address - tensor.address, spans[i].bytes, source.name);
    }
}

void Walk::AlsoReadsDestination()
{
    timing::Sweep destination = work_.sweeps[0];
    destination.writes = false;
    work_.With(destination);
}

void Walk::Charge(double lanes_per_cycle, double cycles_per_repeat, bool reduces)
{
    core_.cost.vector_cycles += int64_t(std::ceil(repeats_ * per_repeat_ / lanes_per_cycle));
    if (skips_) {
        sampling::Forget(core_, work_);
    }
    if (core_.recorder) {
        work_.repeats = repeats_;
        work_.cycles_per_repeat = cycles_per_repeat;
        work_.reduces = reduces;
        core_.recorder->Vector(work_);
    }
}

void SpreadPoison(Packed& result, int result_size, std::initializer_list<Packed> inputs, int input_size,
                  int64_t count)
{
    uint8_t* poison = StagingFor(kForResult).poison;
    for (const Packed& input : inputs) {
        if (input.poison == nullptr) {
            continue;
        }
        if (result.poison == nullptr) {
            std::memset(poison, 0, count * result_size);
            result.poison = poison;
            result.origin = input.origin;
        }
        WithWidth(input_size, [&](auto in) {
            WithWidth(result_size, [&](auto out) {
                using Out = decltype(out);
                for (int64_t i = 0; i < count; ++i) {
                    const Out undefined = LaneAt<decltype(in)>(input.poison, i) != 0 ? Out(-1) : Out(0);
                    SetLane<Out>(poison, i, LaneAt<Out>(poison, i) | undefined);
                }
            });
        });
    }
}

Packed ReadBytes(Core& core, const UbRef& tensor, int64_t offset, int64_t bytes)
{
    const int64_t address = tensor.address + offset;
    core.ub.NoteRead(core, tensor, address, bytes);
    const int64_t undefined = core.ub.FindPoison(address, bytes);
    if (undefined < 0) {
        return {core.ub.data(address)};
    }
    return {core.ub.data(address), core.ub.poison(address), core.ub.OriginIdAt(undefined)};
}

void WriteBytes(Core& core, const UbRef& tensor, int64_t offset, int64_t bytes, const Packed& value)
{
    core.ub.NoteWrite(core, tensor, tensor.address + offset, bytes);
    core.ub.Store(tensor.address + offset, bytes, value.data, value.poison, value.origin);
}

void CheckUntouched(Core& core, const UbRef& tensor, int64_t offset, int64_t bytes, const char* role)
{
    if (core.ub.WasWrittenAt(core.order.tick(), tensor.address + offset, bytes)) {
        Fail(rules::kOverlap,
             Format("%s writes over its %s, which it reads from UB byte %ld on", core.call.name, role,
                    tensor.address + offset),
             core.buffers.Describe(tensor));
    }
}

void SetCounterMode(bool on, Call call)
{
    EnterScalar(call, &timing::Constants::flag).registers.counter_mode = on;
}

void SetMaskRegister(uint64_t high, uint64_t low, Call call)
{
    Registers& registers = EnterScalar(call, &timing::Constants::flag).registers;
    registers.mask[0] = low;
    registers.mask[1] = high;
}

void SetMaskLength(int64_t length, int element_bytes, bool as_counter, Call call)
{
    Registers& registers = EnterScalar(call, &timing::Constants::flag).registers;
    CheckRange("length", length, 0,
               as_counter ? INT32_MAX : std::min<int64_t>(kRepeatBytes / element_bytes, 128));
    as_counter ? SetMaskRegister(0, length, call) : SetFirstBits(registers.mask, length);
}

}  // namespace opgen_sim
