// What the runtime needs of the "npu" device while that captures a graph.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace opgen_sim {

// `what` names the call in an error. Each error also spoils the capture, in case the caller swallows it.
class Capture {
public:
    // Keeps the work for each replay. Throws unless the stream is being captured.
    virtual void Record(const void* stream, const std::string& what, std::function<void()> work) = 0;
    // A stream that waits for an event of a captured one is captured too.
    virtual void RecordEvent(const void* event, const void* stream) = 0;
    virtual void WaitForEvent(const void* event, const void* stream) = 0;
    // Throws if the host would wait for captured work: of this stream or event or, if it is null, of any.
    virtual void HostWaits(const void* handle, const std::string& what) = 0;
    // For a call that takes effect at once, and so is not replayed. Throws unless the capture is relaxed.
    virtual void HostActs(const std::string& what) = 0;
    [[noreturn]] virtual void Refuse(const std::string& what, const std::string& why) = 0;

protected:
    ~Capture() = default;
};

// There is at most one in the process. Null stands for none.
void SetCapture(Capture* capture);
Capture* OpenCapture();

// Pinned memory is the only host memory that a graph may copy from or to.
void MarkPinned(const void* begin, std::size_t bytes);
void UnmarkPinned(const void* begin);
bool IsPinned(const void* address);

}  // namespace opgen_sim
