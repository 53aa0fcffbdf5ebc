#include "unified_buffer.h"

#include <algorithm>
#include <cstring>

#include "../sampling/sampling.h"
#include "core.h"

namespace opgen_sim {
namespace {

// A sampled launch reports no origins. There they tell which blocks are undefined already, as most are.
constexpr UnifiedBuffer::OriginId kWhollyUndefined = 0, kMayHoldValues = 1;

}  // namespace

std::string PoisonOrigin::Describe() const
{
    const std::string place = ShortPlace(site);
    switch (kind) {
        case kUnwrittenUb:
            return "UB that nothing has written";
        case kFreshBuffer:
            return "bytes not written since their buffer was handed out at " + place;
        case kPadding:
        case kFiller:
            return "the padding that DataCopyPad added at " + place;
        case kWorkArea:
            return "the work area of the reduction at " + place;
        case kUnwrittenGm:
            return "GM that nothing has written, read at " + place;
        case kOtherCore:
            return Format("GM that core %ld writes at %s, with no barrier in between", block, place.c_str());
        case kCachedStore:
            return Format(
                "a scalar store of core %ld at %s that no DataCacheCleanAndInvalid has written back", block,
                place.c_str());
        case kUnwrittenRegister:
            return "a register that its vector function had not written, read at " + place;
        case kPastTensor:
            return "bytes past the end of a tensor, loaded at " + place;
        case kUnorderedStore:
            return "a load of what was stored at " + place +
                   ", with no LocalMemBar<VEC_STORE, VEC_LOAD> in between";
        case kNegativeShift:
            return "a shift by a negative amount at " + place;
        case kTemporary:
            return "bytes that the high-level function at " + place + " has worked in";
        case kOutsideDomain:
            return "an argument outside the range of the high-level function at " + place;
        case kNanScore:
            return "a NaN among the scores that are sorted at " + place;
        case kUnsortedQueue:
            return "a queue that is not in descending order, merged at " + place;
        case kZerosOfBothSigns:
            return "the order of -0 and +0, which are both among the scores at " + place;
        case kReservedBytes:
            return "the reserved bytes beside a half score, sorted at " + place;
    }
    return "";
}

const Rule& PoisonOrigin::BrokenRule() const
{
    switch (kind) {
        case kFiller:
            return rules::kUndefinedFiller;
        case kUnwrittenGm:
            return rules::kUndefinedInput;
        case kOtherCore:
            return rules::kUndefinedByRace;
        case kCachedStore:
            return rules::kUndefinedByCache;
        case kUnorderedStore:
            return rules::kMissingBarrier;
        case kPastTensor:
            return rules::kUbBounds;
        case kOutsideDomain:
            return rules::kOutsideDomain;
        case kNanScore:
        case kUnsortedQueue:
        case kZerosOfBothSigns:
            return rules::kSortOrder;
        default:
            return rules::kUninitialised;
    }
}

void UnifiedBuffer::StartBlock(bool forget_accesses)
{
    if (forget_accesses) {
        std::memset(ticks_, 0, sizeof(ticks_));
    }
    origins_.clear();
    if (sampling::is_on) {
        origins_.assign(2, {PoisonOrigin::kUnwrittenUb, {}});
        SetOrigin(0, kMaxUbBytes, kMayHoldValues);
    }
    Poison(0, CurrentSoc().ub_bytes, {PoisonOrigin::kUnwrittenUb, {}});
}

int64_t UnifiedBuffer::AddressOf(const void* pointer) const
{
    if (!Holds(pointer)) {
        Fail(rules::kUbPointer, Format("the address of %s does not lie in UB", CurrentCore().call.name));
    }
    return static_cast<const uint8_t*>(pointer) - data_;
}

UnifiedBuffer::OriginId UnifiedBuffer::Intern(const PoisonOrigin& origin)
{
    const auto found = std::find_if(origins_.begin(), origins_.end(), [&](const PoisonOrigin& known) {
        return known.kind == origin.kind && known.site.line == origin.site.line &&
               known.site.file == origin.site.file;
    });
    if (found != origins_.end()) {
        found->block = origin.block;
        return OriginId(found - origins_.begin());
    }
    origins_.push_back(origin);
    return OriginId(origins_.size() - 1);
}

void UnifiedBuffer::SetOrigin(int64_t address, int64_t bytes, OriginId origin)
{
    std::fill(origin_ids_ + address / kBlockBytes, origin_ids_ + DivideUp(address + bytes, kBlockBytes),
              origin);
}

void UnifiedBuffer::Poison(int64_t address, int64_t bytes, const PoisonOrigin& origin)
{
    if (bytes <= 0) {
        return;
    }
    if (!sampling::is_on) {
        std::memset(poison_ + address, 0xFF, bytes);
        return SetOrigin(address, bytes, Intern(origin));
    }
    OriginId any = kWhollyUndefined;
    for (int64_t block = address / kBlockBytes, end = DivideUp(address + bytes, kBlockBytes); block < end;
         ++block) {
        any |= origin_ids_[block];
    }
    if (any != kWhollyUndefined) {
        std::memset(poison_ + address, 0xFF, bytes);
        const int64_t first = DivideUp(address, kBlockBytes), end = (address + bytes) / kBlockBytes;
        std::fill(origin_ids_ + first, origin_ids_ + std::max(first, end), kWhollyUndefined);
    }
}

void UnifiedBuffer::Store(int64_t address, int64_t bytes, const uint8_t* data, const uint8_t* poison,
                          OriginId origin)
{
    std::memmove(data_ + address, data, bytes);
    if (poison == nullptr) {
        std::memset(poison_ + address, 0, bytes);
    } else {
        std::memmove(poison_ + address, poison, bytes);
        SetOrigin(address, bytes, origin);
    }
    if (sampling::is_on) {
        SetOrigin(address, bytes, kMayHoldValues);
    }
}

int64_t UnifiedBuffer::FindPoison(int64_t address, int64_t bytes) const
{
    // Comparing with zeros uses the C library's widest instructions.
    alignas(64) static const uint8_t zeros[1024] = {};
    for (int64_t at = address; at < address + bytes; at += sizeof(zeros)) {
        if (std::memcmp(poison_ + at, zeros, std::min<int64_t>(sizeof(zeros), address + bytes - at)) != 0) {
            return std::find_if(poison_ + at, poison_ + address + bytes,
                                [](uint8_t bits) { return bits != 0; }) -
                   poison_;
        }
    }
    return -1;
}

uint32_t UnifiedBuffer::LastTick(Access access, int64_t address, int64_t bytes) const
{
    int32_t last = 0;  // signed, because that is the comparison that every vector unit has
    for (int64_t block = address / kBlockBytes, end = DivideUp(address + bytes, kBlockBytes); block < end;
         ++block) {
        last = std::max(last, int32_t(ticks_[access][block]));
    }
    return last;
}

bool UnifiedBuffer::WasWrittenAt(uint32_t vector_tick, int64_t address, int64_t bytes) const
{
    return LastTick(kVectorWrite, address, bytes) == vector_tick;
}

void UnifiedBuffer::Stamp(Access access, int64_t address, int64_t bytes, uint32_t tick)
{
    std::fill(ticks_[access] + address / kBlockBytes, ticks_[access] + DivideUp(address + bytes, kBlockBytes),
              tick);
}

// The compiler makes the scalar unit wait for calls on tensors. It cannot see through a pointer.
void UnifiedBuffer::NoteScalar(Core& core, const UbRef& tensor, int64_t address, int64_t bytes, bool writes)
{
    PipeOrder& order = core.order;
    const auto last = [&](Access access) { return LastTick(access, address, bytes); };
    const auto last_read = [&](Access access) { return writes ? last(access) : 0; };
    const uint32_t by_vector = std::max(last(kVectorWrite), last_read(kVectorRead));
    const uint32_t by_pointer = std::max(last(kPointerWrite), last_read(kPointerRead));
    if (by_vector == by_pointer && by_pointer > order.Finished(Pipe::kVector) && core.function.depth == 0) {
        FailUnordered(core, writes ? "overwrites" : "reads", Pipe::kVector,
                      by_pointer == last(kPointerWrite) ? "wrote" : "read",
                      order.SiteOf(Pipe::kVector, by_pointer), core.buffers.Describe(tensor));
    }
    order.WaitInScalar(Pipe::kVector, by_vector);
    order.WaitInScalar(Pipe::kMte2, last(kMte2Write));
    order.WaitInScalar(Pipe::kMte3, last_read(kMte3Read));
}

void UnifiedBuffer::CheckAfter(Core& core, const UbRef& tensor, bool writes, Access earlier,
                               uint32_t tick) const
{
    const Pipe other = earlier == kMte2Write                               ? Pipe::kMte2
                       : earlier == kMte3Read                              ? Pipe::kMte3
                       : earlier == kScalarWrite || earlier == kScalarRead ? Pipe::kScalar
                                                                           : Pipe::kVector;
    if (tick > core.order.Finished(other)) {
        const bool wrote = earlier == kVectorWrite || earlier == kMte2Write || earlier == kScalarWrite;
        FailUnordered(core, writes ? "overwrites" : "reads", other, wrote ? "wrote" : "read",
                      core.order.SiteOf(other, tick), core.buffers.Describe(tensor));
    }
}

// The order that the compiler would have added must be in the source.
void UnifiedBuffer::NoteWithoutAutoSync(Core& core, const UbRef& tensor, int64_t address, int64_t bytes,
                                        bool writes)
{
    const Pipe pipe = core.order.pipe();
    const uint32_t own = core.order.tick();
    const auto check = [&](Access earlier) {
        CheckAfter(core, tensor, writes, earlier, LastTick(earlier, address, bytes));
    };
    if (pipe == Pipe::kScalar) {
        if (writes) {
            check(kMte3Read);
            check(kVectorRead);
        }
        check(kVectorWrite);
        check(kMte2Write);
        return Stamp(writes ? kScalarWrite : kScalarRead, address, bytes, own);
    }
    check(kScalarWrite);
    if (writes) {
        check(kScalarRead);
    }
    if (pipe != Pipe::kVector || !Is2201()) {
        return;  // dav-3510 orders vector instructions in hardware
    }
    for (int64_t block = address / kBlockBytes; block < DivideUp(address + bytes, kBlockBytes); ++block) {
        if (ticks_[kVectorWrite][block] != own) {
            CheckAfter(core, tensor, writes, kVectorWrite, ticks_[kVectorWrite][block]);
        }
        const Access read = ticks_[kVectorRead][block] == own ? kEarlierVectorRead : kVectorRead;
        if (writes) {
            CheckAfter(core, tensor, writes, read, ticks_[read][block]);
        } else {
            ticks_[kEarlierVectorRead][block] = ticks_[read][block];
        }
    }
}

void UnifiedBuffer::Note(Core& core, const UbRef& tensor, int64_t address, int64_t bytes, bool writes)
{
    PipeOrder& order = core.order;
    const Pipe pipe = order.pipe();
    const bool is_scalar_in_function = pipe == Pipe::kScalar && core.function.depth > 0;
    if (!core.auto_syncs && !is_scalar_in_function) {
        NoteWithoutAutoSync(core, tensor, address, bytes, writes);
    }
    if (pipe == Pipe::kScalar) {
        return NoteScalar(core, tensor, address, bytes, writes);
    }
    // The later stages of a tile's way come first: the event that waits for one covers those before it.
    for (const Access access : {kMte3Read, kVectorRead, kVectorWrite, kMte2Write}) {
        const bool both_read = !writes && access >= kVectorRead;
        const bool both_vector = pipe == Pipe::kVector && (access == kVectorRead || access == kVectorWrite);
        if (!both_read && !both_vector) {
            CheckAfter(core, tensor, writes, access, LastTick(access, address, bytes));
        }
    }
    const Access own =
        pipe == Pipe::kVector ? (writes ? kVectorWrite : kVectorRead) : (writes ? kMte2Write : kMte3Read);
    Stamp(own, address, bytes, order.tick());
    if (core.function.depth > 0 || core.thread >= 0) {
        Stamp(writes ? kPointerWrite : kPointerRead, address, bytes, order.tick());
    }
}

void UnifiedBuffer::NoteRead(Core& core, const UbRef& tensor, int64_t address, int64_t bytes)
{
    Note(core, tensor, address, bytes, false);
}

void UnifiedBuffer::NoteWrite(Core& core, const UbRef& tensor, int64_t address, int64_t bytes)
{
    Note(core, tensor, address, bytes, true);
}

}  // namespace opgen_sim
