// The library's side of TPipe, TQue, TBuf and tensors at fixed addresses.
#pragma once

#include "opgen_sim/calls/types.h"

namespace opgen_sim {

void CreatePipe(void* pipe, Call call);
void ResetPipe(Call call);
void DestroyPipe(void* pipe, Call call);
void* CurrentPipe(Call call);

// The two pipes that a queue orders: `producer` fills a buffer and `consumer` uses it.
struct Route {
    Pipe producer;
    Pipe consumer;
};

// A TBufPool's share of UB. Pool 0 is the TPipe itself.
using PoolId = int32_t;
PoolId InitPool(PoolId parent, int64_t bytes, int max_buffers, PoolId shared_with, Call call);
void ResetPool(PoolId pool, Call call);

using QueueId = int32_t;  // 0 until InitBuffer
QueueId InitQueue(PoolId pool, Position position, Route route, int depth, int64_t buffers, int64_t bytes,
                  Call call);
UbRef InitScratch(PoolId pool, Position position, int64_t bytes, Call call);

// Part of a TBuf. Negative `bytes` mean all of it.
UbRef SliceScratch(const UbRef& whole, int64_t offset, int64_t bytes, Call call);

UbRef PlaceTensor(Position position, int64_t address, int64_t bytes, Call call);

UbRef AllocFromQueue(QueueId queue, Call call);
void Enqueue(QueueId queue, const UbRef& tensor, const Route* route, Call call);  // null: the queue's own
UbRef Dequeue(QueueId queue, const Route* route, Call call);
void FreeToQueue(QueueId queue, const UbRef& tensor, Call call);
void FreeQueueEvents(QueueId queue, Call call);

struct QueueCounts {
    int queued;
    int idle;
};
QueueCounts CountQueue(QueueId queue, Call call);

void* UbPointer(const UbRef& tensor, Call call);

// The memory of a __ubuf__ array, which is the same each time for one `identity`, and that of the launch.
void* StaticUb(const void* identity, int64_t bytes, Call call);
void* DynamicUb(Call call);

}  // namespace opgen_sim
