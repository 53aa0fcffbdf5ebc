// The one "npu" device and its current stream.
#pragma once

#include <c10/core/Device.h>
#include <c10/core/Stream.h>

namespace opgen_sim::npu {

inline const c10::Device kDevice(c10::DeviceType::PrivateUse1, 0);

// Accepts -1, which stands for the current device.
void CheckDeviceIndex(c10::DeviceIndex index);

c10::Stream& CurrentStream();

// The aclrtStream that stands for it.
void* HandleOf(c10::Stream stream);

}  // namespace opgen_sim::npu
