// torch_npu's task queue. There a thread empties it at its own pace; here work runs as late as it can,
// so that code which depends on that thread's timing fails every time.
#pragma once

#include <cstddef>
#include <functional>

#include "operator_call.h"

namespace opgen_sim::npu {

// Makes the result of a fallback op visible to kernels. Must not throw, allocate or touch the queue.
using LateWrite = std::function<void()>;

void Enqueue(std::function<void()> task);

// The call that queued the task which this thread is running.
CallId CallOfTask();

// A fallback op drains the queue before it computes, so its writes go ahead of every task.
void EnqueueWrite(LateWrite write);

// Runs everything that is queued, then throws the first error that it met. What is queued behind a kernel
// that stops itself is dropped.
void DrainQueue();

// Memory that queued work may use is not freed, so that work runs before too much piles up.
void MakeRoomFor(std::size_t bytes);

// Frees device memory once the work queued so far has run, as a stream-ordered allocator does.
void FreeAfterQueuedWork(void* pointer);

}  // namespace opgen_sim::npu
