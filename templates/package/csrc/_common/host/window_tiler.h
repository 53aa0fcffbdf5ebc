// Choosing the tiles and the cores of a kernel that takes windows.
#pragma once

#include "_common/tiling/window_layout.h"

namespace opgen {

// Fills in the rest, given the axes, the planes, the dtypes and the direction.
WindowTiling TileWindows(WindowTiling tiling, int cores);

}  // namespace opgen
