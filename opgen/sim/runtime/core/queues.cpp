// TQue: buffers that go round between two pipes, with an event at each handover, as on the chip.
#include "core.h"

namespace opgen_sim {
namespace {

Queue& LiveQueue(Core& core, QueueId id)
{
    Buffers& all = core.buffers;
    if (id <= 0 || id >= QueueId(all.queues.size()) ||
        all.buffers[all.queues[id].first_buffer].state == Buffer::kRetired) {
        Fail(rules::kNoInitBuffer,
             Format("%s is called on a queue that has had no InitBuffer%s", core.call.name,
                    id == 0 ? "" : " since its TPipe or pool was reset"));
    }
    return all.queues[id];
}

std::string DescribeQueue(const Core& core, const Queue& queue)
{
    return core.buffers.Describe(core.buffers.TensorOf(queue.first_buffer));
}

// The buffer behind a tensor that the kernel holds and now gives back.
Buffer& HeldBuffer(Core& core, QueueId id, const UbRef& tensor)
{
    core.buffers.Check(tensor, "tensor", 0, 1);
    if (tensor.buffer == kFixedBuffer || core.buffers.buffers[tensor.buffer].queue != id) {
        Fail(rules::kQueueOrder, Format("%s is given a tensor that is not from this queue", core.call.name),
             core.buffers.Describe(tensor));
    }
    return core.buffers.buffers[tensor.buffer];
}

void HandOver(Core& core, Buffer& buffer, Buffer::State state, Event event)
{
    buffer.state = state;
    buffer.changed = core.call.site;
    buffer.event = event;
    buffer.event_id = core.order.AllocId(event);
    core.order.Set(event, buffer.event_id, core.call);
}

UbRef TakeOver(Core& core, int32_t id, Buffer::State state)
{
    Buffer& buffer = core.buffers.buffers[id];
    AwaitBufferEvent(buffer);
    buffer.state = state;
    buffer.changed = core.call.site;
    return core.buffers.TensorOf(id);
}

// Counts whole queues, so that a kernel fails on a small input as it would on one that fills every buffer.
void ReserveEvents(Core& core, Queue& queue)
{
    queue.holds_events = true;
    int buffers = 0;
    for (const Queue& other : core.buffers.queues) {
        if (other.holds_events && other.route.producer == queue.route.producer &&
            other.route.consumer == queue.route.consumer) {
            buffers += other.buffers;
        }
    }
    if (buffers > kEventIds) {
        Fail(rules::kBufferLimit,
             Format("queues at this position now use %d buffers, but there are event ids for 8", buffers),
             DescribeQueue(core, queue));
    }
}

}  // namespace

void AwaitBufferEvent(Buffer& buffer)
{
    if (buffer.event_id >= 0) {
        PipeOrder& order = CurrentCore().order;
        order.Wait(buffer.event, buffer.event_id);
        order.ReleaseId(buffer.event, buffer.event_id);
        buffer.event_id = -1;
    }
}

QueueId InitQueue(PoolId pool, Position position, Route route, int depth, int64_t buffers, int64_t bytes,
                  Call call)
{
    Buffers& all = Enter(call).buffers;
    CheckRange("number of buffers", buffers, 1, 64);
    const QueueId id = QueueId(all.queues.size());
    all.queues.push_back({route, depth, int32_t(all.buffers.size()), int(buffers)});
    for (int64_t i = 0; i < buffers; ++i) {
        NoteNewBuffer(all.TensorOf(all.Add(pool, position, id, bytes)), "queue");
    }
    return id;
}

UbRef AllocFromQueue(QueueId id, Call call)
{
    Core& core = EnterScalar(call, &timing::Constants::queue_call);
    Queue& queue = LiveQueue(core, id);
    if (!queue.holds_events) {
        ReserveEvents(core, queue);
    }
    for (int tries = 0; tries < queue.buffers; ++tries) {
        const int32_t candidate = queue.first_buffer + queue.next;
        queue.next = (queue.next + 1) % queue.buffers;
        if (Buffer& buffer = core.buffers.buffers[candidate]; buffer.state == Buffer::kFree) {
            ++buffer.generation;
            core.ub.Poison(buffer.begin, buffer.end - buffer.begin, {PoisonOrigin::kFreshBuffer, call.site});
            return TakeOver(core, candidate, Buffer::kAllocated);
        }
    }
    Fail(rules::kQueueEmpty,
         Format("all %d buffers of the queue are in use, so AllocTensor would hang the core", queue.buffers),
         DescribeQueue(core, queue));
}

void Enqueue(QueueId id, const UbRef& tensor, const Route* route, Call call)
{
    Core& core = EnterScalar(call, &timing::Constants::queue_call);
    Queue& queue = LiveQueue(core, id);
    Buffer& buffer = HeldBuffer(core, id, tensor);
    if (queue.depth != 0 && int(queue.waiting.size()) >= queue.depth) {
        Fail(rules::kQueueDepth, Format("the queue has depth %d and is full", queue.depth),
             core.buffers.Describe(tensor));
    }
    queue.waiting.push_back(tensor.buffer);
    const Route taken = route != nullptr ? *route : queue.route;
    HandOver(core, buffer, Buffer::kQueued, {taken.producer, taken.consumer});
}

UbRef Dequeue(QueueId id, const Route* route, Call call)
{
    Core& core = EnterScalar(call, &timing::Constants::queue_call);
    Queue& queue = LiveQueue(core, id);
    if (queue.waiting.empty()) {
        Fail(rules::kQueueOrder, "DeQue finds the queue empty", DescribeQueue(core, queue));
    }
    const int32_t oldest = queue.waiting.front();
    queue.waiting.erase(queue.waiting.begin());
    const Route taken = route != nullptr ? *route : queue.route;
    const Event set = core.buffers.buffers[oldest].event;
    if (set.from != taken.producer || set.to != taken.consumer) {
        Fail(rules::kQueueOrder,
             Format("DeQue waits for event %s, but the EnQue set %s",
                    NameOf({taken.producer, taken.consumer}).c_str(), NameOf(set).c_str()),
             DescribeQueue(core, queue));
    }
    return TakeOver(core, oldest, Buffer::kDequeued);
}

void FreeToQueue(QueueId id, const UbRef& tensor, Call call)
{
    Core& core = EnterScalar(call, &timing::Constants::queue_call);
    const Route route = LiveQueue(core, id).route;
    HandOver(core, HeldBuffer(core, id, tensor), Buffer::kFree, {route.consumer, route.producer});
}

void FreeQueueEvents(QueueId id, Call call)
{
    Core& core = Enter(call);
    Queue& queue = LiveQueue(core, id);
    for (int32_t i = queue.first_buffer; i < queue.first_buffer + queue.buffers; ++i) {
        Buffer& buffer = core.buffers.buffers[i];
        if (buffer.state != Buffer::kFree) {
            Fail(rules::kQueueOrder, "FreeAllEvent is called while a tensor of the queue is in use",
                 core.buffers.Describe(core.buffers.TensorOf(i)));
        }
        AwaitBufferEvent(buffer);
    }
    queue.holds_events = false;
}

QueueCounts CountQueue(QueueId id, Call call)
{
    Core& core = Enter(call);
    const Queue& queue = LiveQueue(core, id);
    int idle = 0;
    for (int i = 0; i < queue.buffers; ++i) {
        idle += core.buffers.buffers[queue.first_buffer + i].state == Buffer::kFree;
    }
    return {int(queue.waiting.size()), idle};
}

}  // namespace opgen_sim
