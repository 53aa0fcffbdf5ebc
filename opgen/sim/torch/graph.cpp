#include "graph.h"

#include <c10/util/Exception.h>
#include <c10/util/ScopeExit.h>
#include <c10/util/Synchronized.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "acl/acl.h"
#include "device.h"
#include "opgen_sim/operator_scope.h"
#include "task_queue.h"

namespace opgen_sim::npu {
namespace {

class Graph final : public Capture {
public:
    Graph(uint64_t number, const void* stream, bool is_relaxed)
        : number(number), origin(stream), is_relaxed_(is_relaxed), streams_{{stream, {}}} {}

    void Record(const void* stream, const std::string& what, std::function<void()> work) override {
        const std::lock_guard lock(mutex_);
        if (!Captures(stream)) {
            Refuse(what, "it is given a stream that is not being captured, so no replay would repeat it");
        }
        nodes_.push_back({std::move(work), CallOfTask()});
        ++streams_[stream][stream];
    }

    void RecordEvent(const void* event, const void* stream) override {
        const std::lock_guard lock(mutex_);
        events_.erase(event);
        if (Captures(stream)) events_[event] = streams_[stream];
    }

    void WaitForEvent(const void* event, const void* stream) override {
        const std::lock_guard lock(mutex_);
        if (!events_.contains(event)) return;
        Progress& progress = streams_[stream];
        for (const auto& [other, count] : events_[event]) progress[other] = std::max(progress[other], count);
    }

    void HostWaits(const void* handle, const std::string& what) override {
        const std::lock_guard lock(mutex_);
        if (handle == nullptr || Captures(handle) || events_.contains(handle)) {
            Refuse(what, "the host would wait for work that does not run until a replay");
        }
    }

    void HostActs(const std::string& what) override {
        if (!is_relaxed_) Refuse(what, "it takes effect at once, so no replay would repeat it");
    }

    [[noreturn]] void Refuse(const std::string& what, const std::string& why) override {
        const std::lock_guard lock(mutex_);
        const std::string message = what + " is not allowed while an NPU graph is captured: " + why;
        if (first_error_.empty()) first_error_ = message;
        C10_THROW_ERROR(Error, message);
    }

    bool Captures(const void* stream) {
        const std::lock_guard lock(mutex_);
        return streams_.contains(stream);
    }

    void Keep(std::shared_ptr<void> memory) {
        const std::lock_guard lock(mutex_);
        pool_.push_back(std::move(memory));
    }

    void AddPrologue(std::function<void()> callback) {
        const std::lock_guard lock(mutex_);
        prologues_.push_back(std::move(callback));
    }

    void CheckComplete() {
        TORCH_CHECK(first_error_.empty(), "The capture has failed. ", first_error_);
        for (auto& [stream, progress] : streams_) {
            TORCH_CHECK(streams_[origin][stream] == progress[stream],
                        "The capture ends before its stream has waited for the work of another that joined it");
        }
    }

    void Replay() {
        for (const auto& prologue : prologues_) prologue();
        DrainQueue();
        // Each replay's launches belong to new calls of their operators, which find nothing of theirs in L2.
        static std::atomic<CallId> replays = 0;
        const CallId first_call = ++replays << 40;
        for (const auto& [work, call] : nodes_) {
            const OperatorScope scope(call == kNoCall ? kNoCall : first_call + call);
            aclrtGetLastError(ACL_RT_THREAD_LEVEL);
            work();
            const aclError status = aclrtGetLastError(ACL_RT_THREAD_LEVEL);
            TORCH_CHECK(status == ACL_SUCCESS, "the replay of an NPU graph failed with error ", status);
        }
    }

    const uint64_t number;
    const void* const origin;

private:
    struct Node {
        std::function<void()> work;
        CallId call;
    };
    // How many of each stream's nodes are sure to have run.
    using Progress = std::map<const void*, std::size_t>;

    std::recursive_mutex mutex_;
    const bool is_relaxed_;
    std::map<const void*, Progress> streams_;
    std::map<const void*, Progress> events_;
    std::string first_error_;
    std::vector<std::function<void()>> prologues_;
    std::vector<Node> nodes_;
    std::vector<std::shared_ptr<void>> pool_;
};

// Never destroyed: tensors die in any order at exit.
auto& graphs = *new c10::Synchronized<std::map<uint64_t, std::shared_ptr<Graph>>>;

Graph* OpenGraph() { return static_cast<Graph*>(OpenCapture()); }

}  // namespace

uint64_t BeginCapture(bool is_relaxed) {
    static std::atomic<uint64_t> last_number = 0;
    TORCH_CHECK(OpenGraph() == nullptr, "Only one NPU graph can be captured at a time");
    TORCH_CHECK(CurrentStream().id() != 0, "NPU graphs must be captured on a non-default stream");
    DrainQueue();
    const auto graph = std::make_shared<Graph>(++last_number, HandleOf(CurrentStream()), is_relaxed);
    graphs.withLock([&](auto& all) { all[graph->number] = graph; });
    SetCapture(graph.get());
    return graph->number;
}

void EndCapture() {
    Graph* graph = OpenGraph();
    TORCH_CHECK(graph != nullptr, "capture_end() is called before capture_begin()");
    try {
        TORCH_CHECK(HandleOf(CurrentStream()) == graph->origin,
                    "A capture must end on the stream that it began on");
        DrainQueue();
        graph->CheckComplete();
    } catch (...) {
        DropGraph(graph->number);
        throw;
    }
    SetCapture(nullptr);
}

void Replay(uint64_t number) {
    if (Graph* open = OpenGraph()) open->Refuse("replay()", "a graph cannot hold another");
    graphs.withLock([&](auto& all) { return all.at(number); })->Replay();
}

void DropGraph(uint64_t number) {
    const auto dropped = graphs.withLock([&](auto& all) { return all.extract(number); });
    if (dropped && dropped.mapped().get() == OpenGraph()) {
        const auto end = c10::make_scope_exit([] { SetCapture(nullptr); });
        DrainQueue();  // what was queued during the capture must not run after it
    }
}

uint64_t CurrentCapture() {
    Graph* graph = OpenGraph();
    return graph != nullptr && graph->Captures(HandleOf(CurrentStream())) ? graph->number : 0;
}

void BeforeEachReplay(std::function<void()> callback) {
    TORCH_INTERNAL_ASSERT(OpenGraph() != nullptr);
    OpenGraph()->AddPrologue(std::move(callback));
}

void KeepInGraph(std::shared_ptr<void> memory) {
    if (Graph* graph = OpenGraph()) graph->Keep(std::move(memory));
}

void Synchronize(const char* what, const void* handle) {
    if (Graph* graph = OpenGraph()) graph->HostWaits(handle, what);
    DrainQueue();
}

}  // namespace opgen_sim::npu
