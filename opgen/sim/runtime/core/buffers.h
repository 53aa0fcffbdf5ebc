// How one core has divided its UB: the TPipe, its pools, queues and buffers.
#pragma once

#include <string>
#include <vector>

#include "../chip/chip.h"
#include "opgen_sim/calls/buffers.h"
#include "opgen_sim/calls/sync.h"

namespace opgen_sim {

struct Buffer {
    // kScratch: a TBuf. kRetired: its TPipe or pool has been reset. The rest is a queue buffer's cycle.
    enum State { kScratch, kRetired, kFree, kAllocated, kQueued, kDequeued };

    int64_t begin;
    int64_t end;
    Position position;
    PoolId pool;
    QueueId queue;  // 0 for a TBuf
    Site made;
    State state;
    Site changed{};  // where it got that state
    uint32_t generation = 0;
    Event event{};  // set by EnQue or FreeTensor, for the next DeQue or AllocTensor to wait on
    int event_id = -1;
};

struct Queue {
    Route route;
    int depth;
    int32_t first_buffer;
    int buffers;
    int next = 0;  // the buffer that AllocTensor tries first
    bool holds_events = false;
    std::vector<int32_t> waiting{};  // oldest first
};

struct Pool {
    int64_t begin;
    int64_t end;
    int max_buffers;
    int64_t next;
    int buffers = 0;
};

// Ids index these vectors, and are not reused within a block. Entry 0 of `buffers` and `queues` is unused.
struct Buffers {
    void* pipe = nullptr;
    Site pipe_made{};
    std::vector<Pool> pools;
    std::vector<Queue> queues;
    std::vector<Buffer> buffers;
    std::vector<UbRef> placed;  // the tensors at fixed addresses
    UbRef highest;  // the tensor that reaches furthest into UB
    Site select_scratch_user{};
    bool has_data_cache = false;

    // On the chip these lie below all else. Here they go down from the top, since their total is not known
    // ahead.
    std::vector<std::pair<const void*, UbRef>> static_arrays;

    void StartBlock();

    // Fails unless an instruction may touch the first `bytes` of this tensor. `role` is "dst", "src0"...
    void Check(const UbRef& tensor, const char* role, int64_t bytes, int64_t alignment = kBlockBytes) const;

    // Select keeps values in the top 8 KiB of UB on 2201.
    void ClaimSelectScratch(Site user);

    // SIMT takes what the launch has not asked for as its cache of GM.
    void ClaimDataCache();
    int64_t StaticBytes() const;

    int32_t Add(PoolId pool, Position position, QueueId queue, int64_t bytes);
    void NoteExtent(const UbRef& tensor);
    UbRef TensorOf(int32_t buffer) const;

    // The whole of the tensor that holds this address. Fails unless there is one that may be touched.
    UbRef TensorAt(int64_t address) const;
    const UbRef& TensorAt(int64_t address, std::vector<UbRef>& found_earlier) const;

    std::string Describe(const UbRef& tensor) const;
};

// Tells the timing model of a buffer that InitBuffer has made.
void NoteNewBuffer(const UbRef& buffer, const char* kind);

// Makes the waiting pipe wait for the buffer's event, if it has one.
void AwaitBufferEvent(Buffer& buffer);

}  // namespace opgen_sim
