// In CANN, the tiling structs of high-level functions, of which those that the simulator has need none.
#pragma once

#include <cstdint>
