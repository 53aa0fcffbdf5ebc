// The simulator's stand-in for torch_npu's questions about graph capture.
#pragma once

namespace c10_npu {

enum class CaptureStatus : int { None, Active, Invalidated };

CaptureStatus currentStreamCaptureStatusMayInitCtx();

inline CaptureStatus currentStreamCaptureStatus() { return currentStreamCaptureStatusMayInitCtx(); }

}  // namespace c10_npu
