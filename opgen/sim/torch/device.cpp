// What PyTorch asks of every accelerator: device guards, streams, events and hooks.
#include "device.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/util/Synchronized.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/library.h>

#include <atomic>
#include <chrono>
#include <map>

#include "allocator.h"
#include "generator.h"
#include "graph.h"
#include "pinned_memory.h"
#include "task_queue.h"

namespace opgen_sim::npu {

void CheckDeviceIndex(c10::DeviceIndex index) {
    TORCH_CHECK(index <= 0, "there is no npu:", static_cast<int>(index), ": the simulator has one device");
}

c10::Stream& CurrentStream() {
    thread_local c10::Stream stream(c10::Stream::DEFAULT, kDevice);
    return stream;
}

void* HandleOf(c10::Stream stream) {
    static auto& handles = *new c10::Synchronized<std::map<c10::StreamId, char>>;
    return handles.withLock([&](auto& all) { return &all[stream.id()]; });
}

namespace {

using EventTime = std::chrono::steady_clock::time_point;

struct GuardImpl final : c10::impl::DeviceGuardImplInterface {
    c10::DeviceType type() const override { return kDevice.type(); }
    c10::DeviceIndex deviceCount() const noexcept override { return 1; }
    c10::Device getDevice() const override { return kDevice; }
    void setDevice(c10::Device device) const override { CheckDeviceIndex(device.index()); }
    void uncheckedSetDevice(c10::Device) const noexcept override {}
    c10::Device exchangeDevice(c10::Device device) const override {
        setDevice(device);
        return kDevice;
    }
    void synchronizeDevice(c10::DeviceIndex) const override { Synchronize("synchronize()"); }

    c10::Stream getStream(c10::Device) const override { return CurrentStream(); }
    c10::Stream getDefaultStream(c10::Device) const override {
        return c10::Stream(c10::Stream::DEFAULT, kDevice);
    }
    c10::Stream getNewStream(c10::Device, int) const override {
        static std::atomic<c10::StreamId> last_id = 0;
        return c10::Stream(c10::Stream::UNSAFE, kDevice, ++last_id);
    }
    c10::Stream getStreamFromGlobalPool(c10::Device device, bool) const override {
        return getNewStream(device, 0);
    }
    c10::Stream exchangeStream(c10::Stream stream) const override {
        return std::exchange(CurrentStream(), stream);
    }
    void synchronizeStream(const c10::Stream& stream) const override {
        Synchronize("Stream.synchronize()", HandleOf(stream));
    }
    // Nothing runs in the background, so a loop that polls would otherwise never end.
    bool queryStream(const c10::Stream& stream) const override {
        Synchronize("Stream.query()", HandleOf(stream));
        return true;
    }

    // An event is complete once it is recorded, so waiting for one matters only to a capture.
    void record(void** event, const c10::Stream& stream, c10::DeviceIndex, c10::EventFlag) const override {
        DrainQueue();
        delete static_cast<EventTime*>(*event);
        *event = new EventTime(std::chrono::steady_clock::now());
        if (Capture* capture = OpenCapture()) capture->RecordEvent(*event, HandleOf(stream));
    }
    void destroyEvent(void* event, c10::DeviceIndex) const noexcept override {
        delete static_cast<EventTime*>(event);
    }
    void block(void* event, const c10::Stream& stream) const override {
        if (Capture* capture = OpenCapture()) capture->WaitForEvent(event, HandleOf(stream));
    }
    bool queryEvent(void* event) const override {
        synchronizeEvent(event);
        return true;
    }
    void synchronizeEvent(void* event) const override {
        Capture* capture = OpenCapture();
        if (capture != nullptr && event != nullptr) capture->HostWaits(event, "Waiting for an event");
    }
    double elapsedTime(void* start, void* end, c10::DeviceIndex) const override {
        const auto elapsed = *static_cast<EventTime*>(end) - *static_cast<EventTime*>(start);
        return std::chrono::duration<double, std::milli>(elapsed).count();
    }
};

struct Hooks final : at::PrivateUse1HooksInterface {
    bool isBuilt() const override { return true; }
    bool isAvailable() const override { return true; }
    bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
    c10::DeviceIndex deviceCount() const override { return 1; }
    c10::DeviceIndex getCurrentDevice() const override { return 0; }
    c10::Device getDeviceFromPtr(void*) const override { return kDevice; }
    const at::Generator& getDefaultGenerator(c10::DeviceIndex) const override { return DefaultGenerator(); }
    at::Generator getNewGenerator(c10::DeviceIndex) const override { return NewGenerator(); }
    bool isPinnedPtr(const void* pointer) const override { return IsPinned(pointer); }
    c10::Allocator* getPinnedMemoryAllocator() const override { return PinnedAllocator(); }
    void resizePrivateUse1Bytes(const c10::Storage& storage, size_t bytes) const override {
        ResizeStorage(storage, bytes);
    }
};

C10_REGISTER_GUARD_IMPL(PrivateUse1, GuardImpl)
[[maybe_unused]] const bool hooks_registered = (at::RegisterPrivateUse1HooksInterface(new Hooks), true);

// Older releases of torch leave this to the backend, and without it no custom operator can be called.
TORCH_LIBRARY_IMPL(_, AutogradPrivateUse1, m) {
    if (!c10::Dispatcher::singleton().hasBackendFallbackForDispatchKey(c10::DispatchKey::AutogradPrivateUse1)) {
        m.fallback(torch::autograd::basicAutogradNotImplementedFallback());
    }
}

}  // namespace
}  // namespace opgen_sim::npu
