// For the "npu" device in PyTorch, which runs each launch within a named task.
#pragma once

#include <string>

namespace opgen_sim {

// The profile gives it as the `task` of this thread's launches from now on.
void NameTask(const std::string& name);
const std::string& TaskName();

}  // namespace opgen_sim
