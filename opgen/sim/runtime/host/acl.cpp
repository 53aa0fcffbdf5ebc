#include "acl/acl.h"

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <new>

#include "../gm/allocations.h"
#include "../launch/launch.h"
#include "opgen_sim/capture.h"
#include "opgen_sim/float16.h"

namespace opgen_sim {
namespace {

bool acl_initialised = false;
thread_local const char* recent_error = nullptr;
thread_local aclError last_error = ACL_SUCCESS;
std::atomic<aclError> error_of_next_launch = ACL_SUCCESS;
std::string unreported_stop;

aclError Refuse(aclError code, const char* why)
{
    recent_error = why;
    return last_error = code;
}

void HostWaits(const char* function, const void* handle)
{
    if (Capture* capture = OpenCapture()) {
        capture->HostWaits(handle, function);
    }
}

void HostActs(const char* function)
{
    if (Capture* capture = OpenCapture()) {
        capture->HostActs(function);
    }
}

// A graph reads and writes host memory at each replay, so that memory must be pinned, and still be there.
aclError RecordCopy(Capture& capture, void* dst, const void* src, size_t bytes, aclrtMemcpyKind kind,
                    aclrtStream stream)
{
    const auto is_pinned = [=] {
        return (kind == ACL_MEMCPY_DEVICE_TO_HOST || kind == ACL_MEMCPY_DEVICE_TO_DEVICE || IsPinned(src)) &&
               (kind == ACL_MEMCPY_HOST_TO_DEVICE || kind == ACL_MEMCPY_DEVICE_TO_DEVICE || IsPinned(dst));
    };
    if (!is_pinned()) {
        capture.Refuse("aclrtMemcpyAsync", "its host memory is not pinned");
    }
    capture.Record(stream, "aclrtMemcpyAsync", [=] {
        if (!is_pinned()) {
            RaiseOnHost(rules::kHostPointer, "a graph replays aclrtMemcpyAsync on host memory that was freed");
        }
        aclrtMemcpy(dst, bytes, src, bytes, kind);
    });
    return ACL_SUCCESS;
}

aclError Synchronise(const char* function, aclrtStream stream)
{
    HostWaits(function, stream);
    const std::lock_guard lock(DeviceMutex());
    thread_local std::string reported;
    if (unreported_stop.empty()) {
        return ACL_SUCCESS;
    }
    reported = std::exchange(unreported_stop, "");
    return Refuse(ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, reported.c_str());
}

aclError CheckDevice(int64_t device)
{
    return device == 0 ? ACL_SUCCESS
                       : Refuse(ACL_ERROR_RT_INVALID_DEVICEID, "the simulator has only device 0");
}

template <typename T, typename Value>
aclError Answer(T* out, Value value)
{
    if (out == nullptr) {
        return Refuse(ACL_ERROR_INVALID_PARAM, "the pointer for the result is null");
    }
    *out = value;
    return ACL_SUCCESS;
}

// Streams and contexts hold nothing, as all work is done at once. An event holds the modelled time.
aclError NewHandle(void** handle)
{
    return Answer(handle, handle != nullptr ? new double(0) : nullptr);
}

aclError DeleteHandle(void* handle)
{
    delete static_cast<double*>(handle);
    return handle != nullptr ? ACL_SUCCESS : Refuse(ACL_ERROR_INVALID_PARAM, "the handle is null");
}

// Programs seldom look at the status, so a range that is wrong on the device is a fault and not a status.
void CheckDeviceRange(const char* function, const void* pointer, size_t bytes)
{
    const std::lock_guard lock(DeviceMutex());
    const Allocation* allocation = AllocationNear(pointer);
    if (allocation == nullptr || allocation->freed) {
        RaiseOnHost(rules::kHostPointer, Format("%s is given %p as device memory, which it is not%s",
                                                function, pointer, allocation != nullptr ? " any more" : ""));
    }
    const int64_t begin = static_cast<const uint8_t*>(pointer) - allocation->data;
    if (begin < 0 || begin > allocation->bytes || bytes > size_t(allocation->bytes - begin)) {
        RaiseOnHost(rules::kHostBounds,
                    Format("%s touches %zu bytes from byte %ld on", function, bytes, begin),
                    allocation->Describe());
    }
}

}  // namespace

void FailNextLaunch(int error) { error_of_next_launch = error; }

void FailNextSynchronisation(const char* message) { unreported_stop = message; }

bool LaunchFails()
{
    const aclError error = error_of_next_launch.exchange(ACL_SUCCESS);
    return error != ACL_SUCCESS && Refuse(error, "the launch was made to fail");
}

}  // namespace opgen_sim

using namespace opgen_sim;

aclError aclInit(const char*)
{
    return std::exchange(acl_initialised, true)
               ? Refuse(ACL_ERROR_REPEAT_INITIALIZE, "aclInit is called twice")
               : ACL_SUCCESS;
}

aclError aclFinalize()
{
    acl_initialised = false;
    return ACL_SUCCESS;
}

const char* aclGetRecentErrMsg() { return std::exchange(recent_error, nullptr); }
aclError aclrtGetLastError(aclrtLastErrLevel) { return std::exchange(last_error, ACL_SUCCESS); }
aclError aclrtPeekAtLastError(aclrtLastErrLevel) { return last_error; }

aclError aclrtSetDevice(int32_t device) { return CheckDevice(device); }
aclError aclrtResetDevice(int32_t device) { return CheckDevice(device); }
aclError aclrtResetDeviceForce(int32_t device) { return CheckDevice(device); }
aclError aclrtGetDevice(int32_t* device) { return Answer(device, 0); }
aclError aclrtGetDeviceCount(uint32_t* count) { return Answer(count, 1); }
aclError aclrtSynchronizeDevice() { return Synchronise(__func__, nullptr); }
const char* aclrtGetSocName() { return CurrentSoc().name; }

aclError aclrtGetDeviceInfo(uint32_t device, aclrtDevAttr attribute, int64_t* value)
{
    const Soc& soc = CurrentSoc();
    const int cores = attribute == ACL_DEV_ATTR_VECTOR_CORE_NUM ? soc.vector_cores : soc.cube_cores;
    return device == 0 ? Answer(value, cores) : CheckDevice(device);
}

aclError aclrtCreateContext(aclrtContext* context, int32_t device)
{
    return device == 0 ? NewHandle(context) : CheckDevice(device);
}

aclError aclrtSetCurrentContext(aclrtContext) { return ACL_SUCCESS; }
aclError aclrtDestroyContext(aclrtContext context) { return DeleteHandle(context); }

aclError aclrtCreateStream(aclrtStream* stream) { return NewHandle(stream); }
aclError aclrtSynchronizeStream(aclrtStream stream) { return Synchronise(__func__, stream); }
aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t)
{
    return Synchronise(__func__, stream);
}
aclError aclrtDestroyStream(aclrtStream stream) { return DeleteHandle(stream); }
aclError aclrtDestroyStreamForce(aclrtStream stream) { return DeleteHandle(stream); }

aclError aclrtCreateEvent(aclrtEvent* event) { return NewHandle(event); }
aclError aclrtDestroyEvent(aclrtEvent event) { return DeleteHandle(event); }

aclError aclrtSynchronizeEvent(aclrtEvent event)
{
    HostWaits(__func__, event);
    return ACL_SUCCESS;
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event)
{
    if (Capture* capture = OpenCapture()) {
        capture->WaitForEvent(event, stream);
    }
    return ACL_SUCCESS;
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream)
{
    if (Capture* capture = OpenCapture()) {
        capture->RecordEvent(event, stream);
    }
    const std::lock_guard lock(DeviceMutex());
    return Answer(static_cast<double*>(event), ReadModelledClock());
}

aclError aclrtEventElapsedTime(float* milliseconds, aclrtEvent start, aclrtEvent end)
{
    if (start == nullptr || end == nullptr) {
        return Refuse(ACL_ERROR_INVALID_PARAM, "an event is null");
    }
    return Answer(milliseconds, float((*static_cast<double*>(end) - *static_cast<double*>(start)) / 1000));
}

aclError aclrtMalloc(void** pointer, size_t bytes, aclrtMemMallocPolicy)
{
    HostActs(__func__);
    if (pointer == nullptr || bytes == 0) {
        return Refuse(ACL_ERROR_INVALID_PARAM, "aclrtMalloc needs a pointer and a size above 0");
    }
    try {
        return Answer(pointer, AllocateDevice(bytes));
    } catch (const std::bad_alloc&) {
        return Refuse(ACL_ERROR_BAD_ALLOC, "the device is out of memory");
    }
}

aclError aclrtFree(void* pointer)
{
    HostActs(__func__);
    FreeDevice(pointer);
    return pointer != nullptr ? ACL_SUCCESS : Refuse(ACL_ERROR_INVALID_PARAM, "the pointer is null");
}

aclError aclrtMallocHost(void** pointer, size_t bytes)
{
    if (pointer == nullptr || bytes == 0) {
        return Refuse(ACL_ERROR_INVALID_PARAM, "aclrtMallocHost needs a pointer and a size above 0");
    }
    *pointer = std::calloc(bytes, 1);
    if (*pointer == nullptr) {
        return Refuse(ACL_ERROR_BAD_ALLOC, "the host is out of memory");
    }
    MarkPinned(*pointer, bytes);
    return ACL_SUCCESS;
}

aclError aclrtFreeHost(void* pointer)
{
    UnmarkPinned(pointer);
    std::free(pointer);
    return ACL_SUCCESS;
}

aclError aclrtMemcpy(void* dst, size_t dst_room, const void* src, size_t bytes, aclrtMemcpyKind kind)
{
    HostActs(__func__);
    if (bytes == 0) {
        return ACL_SUCCESS;
    }
    if (dst == nullptr || src == nullptr || bytes > dst_room) {
        return Refuse(ACL_ERROR_INVALID_PARAM, "aclrtMemcpy has a null pointer, or more bytes than destMax");
    }
    if (kind == ACL_MEMCPY_HOST_TO_DEVICE || kind == ACL_MEMCPY_DEVICE_TO_DEVICE) {
        CheckDeviceRange("aclrtMemcpy", dst, bytes);
    }
    if (kind == ACL_MEMCPY_DEVICE_TO_HOST || kind == ACL_MEMCPY_DEVICE_TO_DEVICE) {
        CheckDeviceRange("aclrtMemcpy", src, bytes);
    }
    if (kind == ACL_MEMCPY_DEVICE_TO_HOST) {
        CheckHostRead(src, bytes);
    }
    std::memmove(dst, src, bytes);
    MarkHostWrite(dst, bytes);
    return ACL_SUCCESS;
}

aclError aclrtMemcpyAsync(void* dst, size_t dst_room, const void* src, size_t bytes, aclrtMemcpyKind kind,
                          aclrtStream stream)
{
    if (Capture* capture = OpenCapture()) {
        if (bytes > dst_room) {
            return Refuse(ACL_ERROR_INVALID_PARAM, "aclrtMemcpyAsync has more bytes than destMax");
        }
        return bytes == 0 ? ACL_SUCCESS : RecordCopy(*capture, dst, src, bytes, kind, stream);
    }
    return aclrtMemcpy(dst, dst_room, src, bytes, kind);
}

aclError aclrtMemset(void* dst, size_t dst_room, int32_t value, size_t bytes)
{
    HostActs(__func__);
    if (dst == nullptr || bytes > dst_room) {
        return Refuse(ACL_ERROR_INVALID_PARAM, "aclrtMemset has a null pointer, or more bytes than maxCount");
    }
    const std::lock_guard lock(DeviceMutex());
    if (AllocationNear(dst) != nullptr) {  // it also takes host memory
        CheckDeviceRange("aclrtMemset", dst, bytes);
    }
    std::memset(dst, value, bytes);
    MarkHostWrite(dst, bytes);
    return ACL_SUCCESS;
}

aclError aclrtMemsetAsync(void* dst, size_t dst_room, int32_t value, size_t bytes, aclrtStream stream)
{
    if (Capture* capture = OpenCapture(); capture != nullptr && dst != nullptr && bytes <= dst_room) {
        capture->Record(stream, __func__, [=] { aclrtMemset(dst, dst_room, value, bytes); });
        return ACL_SUCCESS;
    }
    return aclrtMemset(dst, dst_room, value, bytes);
}

float aclFloat16ToFloat(aclFloat16 value) { return HalfBitsToFloat(value); }
aclFloat16 aclFloatToFloat16(float value) { return FloatToHalfBits(value); }
