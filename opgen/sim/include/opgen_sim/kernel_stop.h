// What host code sees of a kernel that stops itself.
#pragma once

#include <stdexcept>

namespace opgen_sim {

// Unlike a Fault it breaks no rule: it is how a kernel refuses the values that it is given.
class KernelStop : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
    ~KernelStop() override;
};

}  // namespace opgen_sim
