#pragma once

#include "rules.h"

namespace opgen_sim {

// It ends a launch as a broken rule does, but is raised as a KernelStop, and is not in the file of faults.
inline constexpr Rule kTrap{"trap", ""};

}  // namespace opgen_sim
