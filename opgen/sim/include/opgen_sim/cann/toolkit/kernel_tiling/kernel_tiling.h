// In CANN, the tiling structs of the high-level library, which the simulator does not have.
#pragma once

#include <cstdint>
