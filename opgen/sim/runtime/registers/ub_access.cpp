#include "ub_access.h"

#include <algorithm>

namespace opgen_sim {
namespace {

// Calls visit(block, bytes) with the set of bytes that the range covers in each block.
template <typename Visitor>
void ForEachBlock(int64_t begin, int64_t end, Visitor visit)
{
    const int64_t last = (end - 1) / kBlockBytes;
    uint32_t bytes = UINT32_MAX << begin % kBlockBytes;
    for (int64_t block = begin / kBlockBytes; block <= last; ++block, bytes = UINT32_MAX) {
        visit(block, block < last ? bytes : bytes & UINT32_MAX >> (RoundUp(end, kBlockBytes) - end));
    }
}

// Forgets the stores that a barrier has settled since.
void Settle(BlockUse& use, const VectorFunction& function)
{
    if (use.stored_at <= function.LastBarrier(UbStream::kStores, UbStream::kLoads)) {
        use.ahead_of_loads = 0;
    }
    if (use.stored_at <= function.LastBarrier(UbStream::kStores, UbStream::kStores)) {
        use.ahead_of_stores = 0;
    }
}

}  // namespace

UbAccess::UbAccess(Instruction& instruction, const void* pointer, int alignment)
    : instruction_(instruction), core_(instruction.core), address_(core_.ub.AddressOf(pointer))
{
    if (address_ % alignment != 0) {
        Fail(rules::kAlignment,
             Format("the address of %s is UB byte %ld, which is not a multiple of %d", core_.call.name,
                    address_, alignment),
             core_.buffers.Describe(Tensor()));
    }
}

const UbRef& UbAccess::Tensor() const { return core_.buffers.TensorAt(address_, core_.function.tensors); }

void UbAccess::CheckBounds(int64_t offset, int64_t bytes) const
{
    const UbRef& tensor = Tensor();
    const int64_t begin = address_ + offset;
    if (begin < tensor.address || begin + bytes > tensor.end) {
        Fail(rules::kUbBounds,
             Format("%s touches UB bytes [%ld, %ld), outside the tensor that its address points into",
                    core_.call.name, begin, begin + bytes),
             core_.buffers.Describe(tensor));
    }
}

void UbAccess::Load(int64_t offset, int bytes, Result& out, int out_offset, const Register* into)
{
    CheckBounds(offset, 1);
    const UbRef& tensor = Tensor();
    UnifiedBuffer& ub = core_.ub;
    VectorFunction& function = core_.function;
    const int64_t begin = address_ + offset;
    const int inside = int(std::min<int64_t>(bytes, tensor.end - begin));
    ub.NoteRead(core_, tensor, begin, inside);
    if (core_.recorder) {
        core_.recorder->registers.Touch(begin, bytes);
    }
    std::memcpy(out.data + out_offset, ub.data(begin), inside);
    if (AnyBitSet(ub.poison(begin), inside)) {
        out.ExpectPoison(ub.OriginIdAt(ub.FindPoison(begin, inside)));
        std::memcpy(out.poison + out_offset, ub.poison(begin), inside);
    }
    ForEachBlock(begin, begin + inside, [&](int64_t block, uint32_t covered) {
        BlockUse& use = function.blocks[block];
        Settle(use, function);
        for (uint32_t early = use.stored_from == into ? 0 : use.ahead_of_loads & covered; early != 0;
             early &= early - 1) {
            const int byte = int(block * kBlockBytes + __builtin_ctz(early) - begin);
            out.Poison(out_offset + byte, 1, ub.Intern({PoisonOrigin::kUnorderedStore, use.store_site}));
        }
        use.loaded = covered | (use.loaded_at == function.instructions ? use.loaded : 0);
        use.loaded_at = function.instructions;
        use.load_number = function.loads;
        use.loaded_into = into;
        use.load_site = core_.call.site;
    });
    if (inside < bytes) {
        std::memset(out.data + out_offset + inside, 0, bytes - inside);
        out.Poison(out_offset + inside, bytes - inside, instruction_.Origin(PoisonOrigin::kPastTensor));
    }
}

// Two accesses also keep their order if they use one register, or if the later needs the earlier's value.
void UbAccess::CheckStoreOrder(BlockUse& use, uint32_t bytes, const Register* from)
{
    const VectorFunction& function = core_.function;
    const auto fail = [&](const char* verb, Site site, const char* stream) {
        Fail(rules::kMissingBarrier,
             Format("%s overwrites bytes that were %s at %s, with no LocalMemBar<%s, VEC_STORE> in between",
                    core_.call.name, verb, ShortPlace(site).c_str(), stream),
             core_.buffers.Describe(Tensor()));
    };
    if ((use.loaded & bytes) != 0 &&
        use.loaded_at > function.LastBarrier(UbStream::kLoads, UbStream::kStores) &&
        use.loaded_into != from && !instruction_.FollowsLoad(use.load_number)) {
        fail("loaded", use.load_site, "VEC_LOAD");
    }
    const bool follows_barrier =
        instruction_.newest_load() > function.LastBarrier(UbStream::kStores, UbStream::kLoads);
    const uint32_t pending = use.ahead_of_stores & (follows_barrier ? use.ahead_of_loads : UINT32_MAX);
    if ((pending & bytes) != 0 && use.stored_from != from) {
        fail("stored", use.store_site, "VEC_STORE");
    }
}

void UbAccess::Store(int64_t offset, int bytes, const Value& value, int value_offset, const Register* from)
{
    CheckBounds(offset, bytes);
    VectorFunction& function = core_.function;
    const int64_t begin = address_ + offset;
    core_.ub.NoteWrite(core_, Tensor(), begin, bytes);
    if (core_.recorder) {
        core_.recorder->NoteResult(Tensor().address, begin + bytes - Tensor().address);
        core_.recorder->registers.Touch(begin, bytes);
    }
    ForEachBlock(begin, begin + bytes, [&](int64_t block, uint32_t covered) {
        BlockUse& use = function.blocks[block];
        Settle(use, function);
        CheckStoreOrder(use, covered, from);
        use.ahead_of_loads |= covered;
        use.ahead_of_stores |= covered;
        use.stored_at = function.instructions;
        use.stored_from = from;
        use.store_site = core_.call.site;
    });
    core_.ub.Store(begin, bytes, value.data + value_offset,
                   value.IsUndefined(value_offset, bytes) ? value.poison + value_offset : nullptr,
                   value.origin);
}

void UbAccess::StoreLanes(int64_t offset, const Value& value, int width, const Mask& mask, int first,
                          int count, const Register* from)
{
    if (mask.full) {
        return Store(offset, count * width, value, first * width, from);
    }
    for (int lane = first, start = first; lane <= first + count; ++lane) {
        const bool inside = lane < first + count;
        if (inside && mask.IsUndecided(lane)) {
            instruction_.FailUndefined("mask", mask);
        }
        if (!inside || !mask.Takes(lane)) {
            if (lane > start) {
                Store(offset + (start - first) * width, (lane - start) * width, value, start * width, from);
            }
            start = lane + 1;
        }
    }
}

}  // namespace opgen_sim
