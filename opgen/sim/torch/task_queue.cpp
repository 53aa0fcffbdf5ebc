#include "task_queue.h"

#include <c10/util/Exception.h>
#include <c10/util/ScopeExit.h>

#include <deque>
#include <exception>
#include <mutex>
#include <utility>
#include <vector>

#include "opgen_sim/host.h"
#include "opgen_sim/kernel_stop.h"
#include "opgen_sim/operator_scope.h"

namespace opgen_sim::npu {
namespace {

constexpr std::size_t kMaxQueuedTasks = 64;
constexpr std::size_t kMaxBytesWhileQueued = 256 << 20;

struct Retired {
    void* pointer;
    uint64_t after_tasks;  // how many had ever been queued when it was freed
};

struct Queue {
    // Never held while a task runs or dies: a thread that holds Python's lock may be waiting for it.
    std::mutex mutex;
    std::vector<LateWrite> writes;
    std::deque<std::function<void()>> tasks;
    std::deque<Retired> retired;
    uint64_t tasks_taken = 0;
    std::size_t bytes_allocated = 0;  // since the queue was last idle
    bool task_running = false;

    std::mutex consumer;  // held while a task runs, which keeps tasks in order across threads

    bool Idle() const { return writes.empty() && tasks.empty() && !task_running; }
    void ApplyWrites() {
        for (const LateWrite& write : std::exchange(writes, {})) write();
    }
};

// Never destroyed: tensors die in any order at exit.
Queue& queue = *new Queue;
thread_local bool inside_task = false;
thread_local CallId call_of_task = kNoCall;

// Returns false when nothing was left.
bool TakeNextTask(bool runs) {
    std::function<void()> task;  // outlives both locks: dropping its tensors may need Python's lock
    const std::lock_guard consumer(queue.consumer);
    {
        const std::lock_guard lock(queue.mutex);
        queue.ApplyWrites();
        for (; !queue.retired.empty() && queue.retired.front().after_tasks <= queue.tasks_taken;
             queue.retired.pop_front()) {
            FreeDevice(queue.retired.front().pointer);
        }
        if (queue.tasks.empty()) {
            queue.bytes_allocated = 0;
            return false;
        }
        task = std::move(queue.tasks.front());
        queue.tasks.pop_front();
        ++queue.tasks_taken;
        queue.task_running = inside_task = true;
    }
    const auto finish = c10::make_scope_exit([] {
        const std::lock_guard lock(queue.mutex);
        queue.task_running = inside_task = false;
    });
    if (runs) task();
    return true;
}

}  // namespace

void Enqueue(std::function<void()> task) {
    std::unique_lock lock(queue.mutex);
    if (queue.tasks.size() >= kMaxQueuedTasks && !inside_task) {
        lock.unlock();
        DrainQueue();
        lock.lock();
    }
    queue.tasks.push_back([task = std::move(task), call = InnermostCall()] {
        const OperatorScope scope(call);
        call_of_task = call;
        task();
    });
}

CallId CallOfTask() { return inside_task ? call_of_task : kNoCall; }

void EnqueueWrite(LateWrite write) {
    const std::lock_guard lock(queue.mutex);
    queue.writes.push_back(std::move(write));
}

void DrainQueue() {
    TORCH_CHECK(!inside_task,
                "a RunOpApi callable waits for the task queue, which is waiting for it. "
                "Call stream(), copies and ATen ops before RunOpApi, not inside the callable.");
    std::exception_ptr first_error;
    for (bool more = true, stopped = false; more;) {
        try {
            more = TakeNextTask(/*runs=*/!stopped);
        } catch (const KernelStop&) {
            stopped = true;  // later tasks would read what that kernel has left unwritten
            if (!first_error) first_error = std::current_exception();
        } catch (...) {
            if (!first_error) first_error = std::current_exception();
        }
    }
    if (first_error) std::rethrow_exception(first_error);
}

void MakeRoomFor(std::size_t bytes) {
    {
        const std::lock_guard lock(queue.mutex);
        if (queue.Idle() || inside_task) return;
        queue.bytes_allocated += bytes;
        if (queue.bytes_allocated <= kMaxBytesWhileQueued) return;
    }
    DrainQueue();
}

void FreeAfterQueuedWork(void* pointer) {
    const std::lock_guard lock(queue.mutex);
    if (queue.Idle()) {
        FreeDevice(pointer);
    } else {
        queue.retired.push_back({pointer, queue.tasks_taken + queue.tasks.size()});
    }
}

}  // namespace opgen_sim::npu
