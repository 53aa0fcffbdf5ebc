// Choosing the tiles and the cores of a kernel that takes windows.
#pragma once

#include "_common/tiling/window_layout.h"

namespace opgen {

// An export is built without the macro.
#if defined(OPGEN_NPU_ARCH) && OPGEN_NPU_ARCH == 3510
constexpr int64_t kWindowUbBytes = 248 << 10;
constexpr float kGatherCycles = 2;   // for 64 lanes
constexpr float kOffLineBytes = 64;  // what GM moves besides a row
#else
constexpr int64_t kWindowUbBytes = 184 << 10;
constexpr float kGatherCycles = 13;
constexpr float kOffLineBytes = 400;
#endif

// Fills in the rest, given the axes, the planes, the dtypes and the direction.
WindowTiling TileWindows(WindowTiling tiling, int cores);

}  // namespace opgen
