#include "buffers.h"

#include <algorithm>

#include "../launch/launch.h"

namespace opgen_sim {
namespace {

constexpr int kMaxBuffers = 64;

const char* NameOf(Position position)
{
    constexpr const char* names[] = {"GM", "VECIN", "VECOUT", "VECCALC"};
    return names[int(position)];
}

Pool& LivePool(Buffers& buffers, PoolId pool)
{
    if (pool < 0 || pool >= PoolId(buffers.pools.size()) || buffers.pipe == nullptr) {
        Fail(rules::kNoInitBuffer,
             pool == 0 ? "the TPipe has been destroyed" : "the pool has had no InitBufPool");
    }
    return buffers.pools[pool];
}

int64_t Take(Pool& pool, PoolId id, int64_t bytes)
{
    const int64_t begin = pool.next;
    pool.next += RoundUp(bytes, kBlockBytes);
    if (pool.next > pool.end) {
        Fail(rules::kUbCapacity,
             Format("a buffer of %ld bytes brings the total to %ld, but %s has %ld", bytes,
                    pool.next - pool.begin, id == 0 ? "UB" : "the pool", pool.end - pool.begin));
    }
    return begin;
}

// Ends the life of the buffers in one pool, or in all if `pool` is 0.
void Retire(Core& core, PoolId pool)
{
    Buffers& all = core.buffers;
    for (int32_t id = 1; id < int32_t(all.buffers.size()); ++id) {
        Buffer& buffer = all.buffers[id];
        if ((pool != 0 && buffer.pool != pool) || buffer.state == Buffer::kRetired) {
            continue;
        }
        if (buffer.state > Buffer::kFree) {
            FailAt(buffer.changed, rules::kLeak, "this tensor is never freed",
                   all.Describe(all.TensorOf(id)));
        }
        AwaitBufferEvent(buffer);
        buffer.state = Buffer::kRetired;
        buffer.changed = core.call.site;
        all.queues[buffer.queue].holds_events = false;
    }
    all.pools[pool].next = all.pools[pool].begin;
    all.pools[pool].buffers = 0;
}

void CheckSelectScratch(const Buffers& buffers)
{
    if (buffers.select_scratch_user.file != nullptr && buffers.highest.end > kSelectScratchStart) {
        Fail(
            rules::kSelectScratch,
            Format("the Select at %s uses UB from byte %ld on as scratch, but a buffer reaches byte %ld",
                   ShortPlace(buffers.select_scratch_user).c_str(), kSelectScratchStart, buffers.highest.end),
            buffers.Describe(buffers.highest));
    }
}

void CheckSharesOfUb(const Buffers& buffers)
{
    const int64_t fixed = buffers.StaticBytes(), dynamic = CurrentCore().launch->request.dynamic_ub_bytes;
    if (fixed + buffers.highest.end > int64_t(CurrentSoc().ub_bytes)) {
        Fail(rules::kUbCapacity, Format("__ubuf__ arrays of %ld bytes bring the total to %ld, but UB has %zu",
                                        fixed, fixed + buffers.highest.end, CurrentSoc().ub_bytes));
    }
    if (!buffers.has_data_cache) {
        return;
    }
    if (const int64_t left = int64_t(CurrentSoc().ub_bytes) - fixed - dynamic; left < kLeastDataCacheBytes) {
        Fail(rules::kDataCache,
             Format("%ld bytes of static and %ld of dynamic UB leave SIMT a data cache of %ld, under %ld",
                    fixed, dynamic, left, kLeastDataCacheBytes));
    }
    if (buffers.highest.end <= dynamic) {
        return;
    }
    const std::string what =
        Format("a buffer reaches byte %ld, but the launch asks for %ld bytes of dynamic UB",
               buffers.highest.end, dynamic);
    if (fixed + buffers.highest.end > int64_t(CurrentSoc().ub_bytes) - kMostDataCacheBytes) {
        Fail(rules::kDataCache, what + ", and SIMT's data cache takes the rest",
             buffers.Describe(buffers.highest));
    }
    // The vendor's guide forbids this too, but its own operators do it, and the cache never reaches so low.
    RefusesSlowCode() ? Fail(rules::kDataCache, what, buffers.Describe(buffers.highest))
                      : WarnOnce(CurrentCore().launch->request.site, rules::kDataCache, what);
}

}  // namespace

void Buffers::StartBlock()
{
    pipe = nullptr;
    pools.assign(1, {0, int64_t(CurrentSoc().ub_bytes), kMaxBuffers, 0});
    queues.assign(1, {});
    buffers.assign(1, {});
    placed.clear();
    static_arrays.clear();
    has_data_cache = false;
    highest = {};
    select_scratch_user = {};
}

void Buffers::Check(const UbRef& tensor, const char* role, int64_t bytes, int64_t alignment) const
{
    const char* name = CurrentCore().call.name;
    int64_t end = std::min<int64_t>(RoundUp(tensor.end, kBlockBytes), CurrentSoc().ub_bytes);
    if (tensor.buffer != kFixedBuffer) {
        if (tensor.buffer <= kNoBuffer || tensor.buffer >= int32_t(buffers.size())) {
            Fail(rules::kNoInitBuffer,
                 Format("the %s of %s is a LocalTensor with no memory behind it", role, name));
        }
        const Buffer& buffer = buffers[tensor.buffer];
        const bool released = buffer.state == Buffer::kFree || buffer.state == Buffer::kRetired;
        if (released || buffer.generation != tensor.generation) {
            Fail(rules::kUseAfterFree,
                 Format("the %s of %s was freed%s", role, name,
                        released ? (" at " + ShortPlace(buffer.changed)).c_str() : ", and handed out again"),
                 Describe(tensor));
        }
        if (buffer.state == Buffer::kQueued) {
            Fail(rules::kQueueOrder,
                 Format("the %s of %s is in its queue: EnQue at %s, and no DeQue since", role, name,
                        ShortPlace(buffer.changed).c_str()),
                 Describe(tensor));
        }
        end = std::min(end, buffer.end);
    }
    if (tensor.address % alignment != 0) {
        Fail(rules::kAlignment,
             Format("the %s of %s starts at UB byte %ld, which is not a multiple of %ld", role, name,
                    tensor.address, alignment),
             Describe(tensor));
    }
    if (tensor.address + bytes > end) {
        Fail(rules::kUbBounds,
             Format("%s touches %ld bytes of its %s from UB byte %ld on, which is %ld past the tensor's end",
                    name, bytes, role, tensor.address, tensor.address + bytes - end),
             Describe(tensor));
    }
}

void Buffers::ClaimSelectScratch(Site user)
{
    select_scratch_user = user;
    CheckSelectScratch(*this);
}

void Buffers::NoteExtent(const UbRef& tensor)
{
    if (tensor.end > highest.end) {
        highest = tensor;
        CheckSelectScratch(*this);
        CheckSharesOfUb(*this);
    }
}

void Buffers::ClaimDataCache()
{
    has_data_cache = true;
    CheckSharesOfUb(*this);
}

int64_t Buffers::StaticBytes() const
{
    return static_arrays.empty() ? 0 : int64_t(CurrentSoc().ub_bytes) - static_arrays.back().second.address;
}

int32_t Buffers::Add(PoolId id, Position position, QueueId queue, int64_t bytes)
{
    Core& core = CurrentCore();
    Pool& pool = LivePool(*this, id);
    CheckRange("length", bytes, 1, UINT32_MAX);
    if (++pool.buffers > pool.max_buffers) {
        Fail(rules::kBufferLimit, Format("%s holds at most %d buffers", id == 0 ? "a TPipe" : "this pool",
                                         pool.max_buffers));
    }
    const int64_t begin = Take(pool, id, bytes);
    buffers.push_back({begin, pool.next, position, id, queue, core.call.site,
                       queue != 0 ? Buffer::kFree : Buffer::kScratch});
    const int32_t buffer = int32_t(buffers.size() - 1);
    NoteExtent(TensorOf(buffer));
    return buffer;
}

UbRef Buffers::TensorOf(int32_t id) const
{
    const Buffer& buffer = buffers[id];
    return {buffer.begin, buffer.end, id, buffer.generation, buffer.position};
}

UbRef Buffers::TensorAt(int64_t address) const
{
    // Pools and fixed addresses let tensors overlap. Of the usable ones, the longest counts.
    UbRef usable, other;
    for (int32_t id = 1; id < int32_t(buffers.size()); ++id) {
        const Buffer& buffer = buffers[id];
        const bool is_usable = buffer.state == Buffer::kScratch || buffer.state == Buffer::kAllocated ||
                               buffer.state == Buffer::kDequeued;
        if (address >= buffer.begin && address < buffer.end && buffer.end > usable.end) {
            (is_usable ? usable : other) = TensorOf(id);
        }
    }
    for (UbRef tensor : placed) {
        tensor.end = RoundUp(tensor.end, kBlockBytes);
        if (address >= tensor.address && address < tensor.end && tensor.end > usable.end) {
            usable = tensor;
        }
    }
    if (usable.buffer == kNoBuffer && other.buffer == kNoBuffer) {
        Fail(rules::kUbBounds, Format("the address of %s is UB byte %ld, which lies in no tensor",
                                      CurrentCore().call.name, address));
    }
    Check(usable.buffer != kNoBuffer ? usable : other, "tensor", 0);
    return usable;
}

const UbRef& Buffers::TensorAt(int64_t address, std::vector<UbRef>& found_earlier) const
{
    for (const UbRef& tensor : found_earlier) {
        if (address >= tensor.address && address < tensor.end) {
            return tensor;
        }
    }
    return found_earlier.emplace_back(TensorAt(address));
}

std::string Buffers::Describe(const UbRef& tensor) const
{
    if (tensor.buffer <= kNoBuffer || tensor.buffer >= int32_t(buffers.size())) {
        return Format("the %s tensor at UB bytes [%ld, %ld)", NameOf(tensor.position), tensor.address,
                      tensor.end);
    }
    const Buffer& buffer = buffers[tensor.buffer];
    const std::string name = FirstArgumentAt(buffer.made, "InitBuffer");
    const std::string kind = buffer.queue == 0 ? std::string("the TBuf")
                                               : Format("buffer %d of the %s queue",
                                                        tensor.buffer - queues[buffer.queue].first_buffer,
                                                        NameOf(buffer.position));
    return Format("%s%s%s (%s), UB bytes [%ld, %ld)", kind.c_str(), name.empty() ? "" : " ", name.c_str(),
                  ShortPlace(buffer.made).c_str(), buffer.begin, buffer.end);
}

void CreatePipe(void* pipe, Call call)
{
    Buffers& buffers = Enter(call).buffers;
    if (buffers.pipe != nullptr && buffers.pipe != pipe) {
        Fail(rules::kOnePipe, "the TPipe made at " + ShortPlace(buffers.pipe_made) + " still exists");
    }
    buffers.pipe = pipe;
    buffers.pipe_made = call.site;
    ResetPipe(call);
}

void ResetPipe(Call call)
{
    Core& core = EnterScalar(call, &timing::Constants::init_pipe);
    Retire(core, 0);
    core.order.ReleaseAllIds();
    ResetCoreRegisters(call);
}

void DestroyPipe(void* pipe, Call call)
{
    Core& core = Enter(call);
    if (core.buffers.pipe == pipe) {
        Retire(core, 0);
        core.order.DrainAll();
        core.buffers.pipe = nullptr;
    }
}

void* CurrentPipe(Call call)
{
    void* pipe = Enter(call).buffers.pipe;
    if (pipe == nullptr) {
        Fail(rules::kNoInitBuffer, "GetTPipePtr is called while no TPipe exists");
    }
    return pipe;
}

PoolId InitPool(PoolId parent, int64_t bytes, int max_buffers, PoolId shared_with, Call call)
{
    Buffers& buffers = Enter(call).buffers;
    Pool shared = LivePool(buffers, shared_with);
    shared.next = shared.begin;
    const int64_t begin =
        shared_with != 0 ? Take(shared, shared_with, bytes) : Take(LivePool(buffers, parent), parent, bytes);
    buffers.pools.push_back({begin, begin + RoundUp(bytes, kBlockBytes), max_buffers, begin});
    return PoolId(buffers.pools.size() - 1);
}

void ResetPool(PoolId pool, Call call)
{
    Core& core = Enter(call);
    LivePool(core.buffers, pool);
    Retire(core, pool);
}

void NoteNewBuffer(const UbRef& buffer, const char* kind)
{
    if (const auto& recorder = CurrentCore().recorder) {
        recorder->Scalar(timing::Chip().init_buffer);
        recorder->NoteBuffer(buffer, kind);
    }
}

UbRef InitScratch(PoolId pool, Position position, int64_t bytes, Call call)
{
    Core& core = Enter(call);
    const UbRef whole = core.buffers.TensorOf(core.buffers.Add(pool, position, 0, bytes));
    core.ub.Poison(whole.address, whole.end - whole.address, {PoisonOrigin::kFreshBuffer, call.site});
    NoteNewBuffer(whole, "scratch");
    return whole;
}

UbRef SliceScratch(const UbRef& whole, int64_t offset, int64_t bytes, Call call)
{
    const Buffers& buffers = Enter(call).buffers;
    if (whole.buffer == kNoBuffer) {
        Fail(rules::kNoInitBuffer, "this TBuf has had no InitBuffer");
    }
    UbRef slice = whole;
    slice.address += offset;
    if (bytes >= 0) {
        buffers.Check(slice, "slice", bytes);
        slice.end = slice.address + bytes;
    }
    return slice;
}

UbRef PlaceTensor(Position position, int64_t address, int64_t bytes, Call call)
{
    Buffers& buffers = Enter(call).buffers;
    if (position == Position::kGm) {
        Fail(rules::kUnsupported, "a LocalTensor outside UB: the simulator models vector cores");
    }
    const UbRef tensor{address, address + bytes, kFixedBuffer, 0, position};
    if (tensor.end > int64_t(CurrentSoc().ub_bytes)) {
        Fail(rules::kUbCapacity, Format("the tensor ends at byte %ld, but UB has %zu", tensor.end,
                                        CurrentSoc().ub_bytes), buffers.Describe(tensor));
    }
    buffers.Check(tensor, "address", bytes);
    buffers.NoteExtent(tensor);
    if (std::none_of(buffers.placed.begin(), buffers.placed.end(), [&](const UbRef& known) {
            return known.address == address && known.end >= tensor.end;
        })) {
        buffers.placed.push_back(tensor);
        if (const auto& recorder = CurrentCore().recorder) {
            recorder->NoteBuffer(tensor, "fixed");
        }
    }
    return tensor;
}

void* UbPointer(const UbRef& tensor, Call call)
{
    Core& core = Enter(call);
    core.buffers.Check(tensor, "tensor", 0, 1);
    return core.ub.data(tensor.address);
}

void* StaticUb(const void* identity, int64_t bytes, Call call)
{
    const Call outer = running_core != nullptr ? running_core->call : call;  // a SIMT thread goes on with it
    Core& core = Enter(call);
    Buffers& buffers = core.buffers;
    auto found = std::find_if(buffers.static_arrays.begin(), buffers.static_arrays.end(),
                              [&](const auto& array) { return array.first == identity; });
    if (found == buffers.static_arrays.end()) {
        const int64_t address =
            int64_t(CurrentSoc().ub_bytes) - buffers.StaticBytes() - RoundUp(bytes, kBlockBytes);
        found = buffers.static_arrays.insert(found, {identity, {address, address + bytes, kFixedBuffer}});
        buffers.placed.push_back(found->second);
        if (core.recorder) {
            core.recorder->NoteBuffer(found->second, "static");
        }
        CheckSharesOfUb(buffers);
    }
    core.call = outer;
    return core.ub.data(found->second.address);
}

void* DynamicUb(Call call)
{
    const Call outer = running_core != nullptr ? running_core->call : call;  // a SIMT thread goes on with it
    Core& core = Enter(call);
    PlaceTensor(Position::kVecCalc, 0, core.launch->request.dynamic_ub_bytes, call);
    core.call = outer;
    return core.ub.data(0);
}

}  // namespace opgen_sim
