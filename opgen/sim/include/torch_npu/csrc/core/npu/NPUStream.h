// The simulator's stand-in for torch_npu's streams. All of them share one task queue.
#pragma once

#include <c10/core/DeviceGuard.h>
#include <c10/core/Stream.h>

#include "acl/acl.h"

namespace c10_npu {

class NPUStream {
public:
    explicit NPUStream(c10::Stream stream) : stream_(stream) {}

    // Without `need_empty`, a launch on the result overtakes whatever is still queued.
    aclrtStream stream(bool need_empty = true) const;
    void synchronize() const;

    c10::Stream unwrap() const { return stream_; }
    c10::StreamId id() const { return stream_.id(); }
    c10::Device device() const { return stream_.device(); }
    c10::DeviceIndex device_index() const { return stream_.device_index(); }

    operator aclrtStream() const { return stream(true); }
    operator c10::Stream() const { return stream_; }
    bool operator==(const NPUStream& other) const { return stream_ == other.stream_; }
    bool operator!=(const NPUStream& other) const { return stream_ != other.stream_; }

private:
    c10::Stream stream_;
};

NPUStream getCurrentNPUStream(c10::DeviceIndex device_index = -1);
NPUStream getDefaultNPUStream(c10::DeviceIndex device_index = -1);
void setCurrentNPUStream(NPUStream stream);
bool npuSynchronizeDevice(bool check_error = true);

}  // namespace c10_npu
