// Tensors of any size that take almost no memory, because all their pages repeat one pattern.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "../chip/chip.h"
#include "../gm/allocations.h"

namespace opgen_sim {
namespace {

constexpr int64_t kMostMappings = 256;  // for one tensor, since a process may have only so many

bool MapRepeats(int file, uint8_t* start, int64_t bytes, const void* pattern, int64_t period)
{
    const int64_t copies = DivideUp(bytes, period * kMostMappings);
    for (int64_t copy = 0; copy < copies; ++copy) {
        if (write(file, pattern, period) != period) {
            return false;
        }
    }
    for (int64_t at = 0; at < bytes; at += copies * period) {
        if (mmap(start + at, std::min(copies * period, bytes - at), PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file, 0) == MAP_FAILED) {
            return false;
        }
    }
    return true;
}

}  // namespace

// Python calls this on a fresh tensor with a pattern of whole pages. The tensor starts somewhere within
// the pattern. Gives false if the tensor has to be written instead.
extern "C" bool opgen_sim_repeat(void* data, const void* pattern, int64_t period)
{
    const std::lock_guard lock(DeviceMutex());
    const int64_t page = sysconf(_SC_PAGESIZE);
    Allocation* tensor = AllocationNear(data);
    if (tensor == nullptr || tensor->freed || !tensor->IsMapped() || period % page != 0) {
        return false;
    }
    const int file = memfd_create("pattern", MFD_CLOEXEC);
    if (file < 0) {
        return false;
    }
    const int64_t margin = uintptr_t(tensor->data) % page;
    tensor->is_repeated = MapRepeats(file, tensor->data - margin, margin + tensor->bytes, pattern, period);
    close(file);
    if (tensor->is_repeated) {
        tensor->written.Add(0, tensor->bytes);
    }
    return tensor->is_repeated;
}

}  // namespace opgen_sim
