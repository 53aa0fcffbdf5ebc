// One core's UB: its bytes, which of their bits are undefined (poison), and which pipe touched them last.
#pragma once

#include <string>
#include <vector>

#include "../chip/chip.h"

namespace opgen_sim {

struct Core;
struct Rule;

// Why some bits are undefined.
struct PoisonOrigin {
    enum Kind {
        kUnwrittenUb, kFreshBuffer, kPadding, kFiller, kWorkArea, kUnwrittenGm, kOtherCore, kCachedStore,
        kUnwrittenRegister, kPastTensor, kUnorderedStore, kNegativeShift, kTemporary, kOutsideDomain,
        kNanScore, kUnsortedQueue, kZerosOfBothSigns, kReservedBytes,
    };

    Kind kind;
    Site site;
    int64_t block = 0;

    std::string Describe() const;
    const Rule& BrokenRule() const;
};

class UnifiedBuffer {
public:
    static constexpr int64_t kBlocks = kMaxUbBytes / kBlockBytes;
    using OriginId = uint16_t;

    void StartBlock(bool forget_accesses);

    uint8_t* data(int64_t address) { return data_ + address; }
    uint8_t* poison(int64_t address) { return poison_ + address; }  // a set bit marks an undefined one

    bool Holds(const void* pointer) const { return uintptr_t(pointer) - uintptr_t(data_) <= kMaxUbBytes; }

    // Fails for a pointer that does not lead into this UB.
    int64_t AddressOf(const void* pointer) const;

    OriginId Intern(const PoisonOrigin& origin);
    void Poison(int64_t address, int64_t bytes, const PoisonOrigin& origin);

    // Copies bytes in with their poison, of which null means none.
    void Store(int64_t address, int64_t bytes, const uint8_t* data, const uint8_t* poison, OriginId origin);

    // The first address in the range with an undefined bit, or -1.
    int64_t FindPoison(int64_t address, int64_t bytes) const;
    OriginId OriginIdAt(int64_t address) const { return origin_ids_[address / kBlockBytes]; }
    const PoisonOrigin& OriginOf(OriginId id) const { return origins_[id]; }
    const PoisonOrigin& OriginAt(int64_t address) const { return origins_[OriginIdAt(address)]; }

    // Record an access by the instruction last issued, or fail if another pipe may still be at those bytes.
    void NoteRead(Core& core, const UbRef& tensor, int64_t address, int64_t bytes);
    void NoteWrite(Core& core, const UbRef& tensor, int64_t address, int64_t bytes);

    bool WasWrittenAt(uint32_t vector_tick, int64_t address, int64_t bytes) const;

private:
    // MTE2 only writes UB and MTE3 only reads it.
    enum Access {
        kVectorWrite, kMte2Write, kVectorRead, kMte3Read,
        kPointerWrite, kPointerRead,  // those of pipe V's that a vector function or a thread made
        kScalarWrite, kScalarRead,    // kept only without auto-sync, as is the next
        kEarlierVectorRead,           // what kVectorRead held before, since an instruction may work in place
        kAccesses,
    };

    uint32_t LastTick(Access access, int64_t address, int64_t bytes) const;
    void Stamp(Access access, int64_t address, int64_t bytes, uint32_t tick);
    void NoteScalar(Core& core, const UbRef& tensor, int64_t address, int64_t bytes, bool writes);
    void CheckAfter(Core& core, const UbRef& tensor, bool writes, Access earlier, uint32_t tick) const;
    void NoteWithoutAutoSync(Core& core, const UbRef& tensor, int64_t address, int64_t bytes, bool writes);
    void Note(Core& core, const UbRef& tensor, int64_t address, int64_t bytes, bool writes);
    void SetOrigin(int64_t address, int64_t bytes, OriginId origin);

    alignas(512) uint8_t data_[kMaxUbBytes];
    alignas(512) uint8_t poison_[kMaxUbBytes];
    OriginId origin_ids_[kBlocks];
    uint32_t ticks_[kAccesses][kBlocks];
    std::vector<PoisonOrigin> origins_;
};

}  // namespace opgen_sim
