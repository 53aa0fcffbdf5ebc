#include "opgen_sim/capture.h"

#include <atomic>
#include <map>
#include <memory>

#include "../gm/allocations.h"
#include "../launch/launch.h"
#include "opgen_sim/task_name.h"

namespace opgen_sim {
namespace {

std::atomic<Capture*> open_capture = nullptr;

// The bytes of each block. Never destroyed: tensors are still freed while the process exits.
auto& pinned_blocks = *new std::map<uintptr_t, size_t>;

}  // namespace

void SetCapture(Capture* capture) { open_capture = capture; }

Capture* OpenCapture() { return open_capture; }

bool IsCapturing() { return open_capture != nullptr; }

void RecordLaunch(const LaunchRequest& request, const void* stream, const RepeatableLaunch* launch)
{
    const std::shared_ptr<const RepeatableLaunch> owned(launch);
    OpenCapture()->Record(stream, "kernel " + KernelName(request),
                          [owned, bounds = LaunchBounds(), task = TaskName()] {
                              const ScopedLaunchBounds scope(bounds);
                              NameTask(task);
                              owned->Start();
                          });
}

void MarkPinned(const void* begin, size_t bytes)
{
    const std::lock_guard lock(DeviceMutex());
    pinned_blocks[reinterpret_cast<uintptr_t>(begin)] = bytes;
}

void UnmarkPinned(const void* begin)
{
    const std::lock_guard lock(DeviceMutex());
    pinned_blocks.erase(reinterpret_cast<uintptr_t>(begin));
}

bool IsPinned(const void* address)
{
    const std::lock_guard lock(DeviceMutex());
    const uintptr_t place = reinterpret_cast<uintptr_t>(address);
    const auto next = pinned_blocks.upper_bound(place);
    if (next == pinned_blocks.begin()) {
        return false;
    }
    const auto [begin, bytes] = *std::prev(next);
    return place == begin || place - begin < bytes;
}

}  // namespace opgen_sim
