#pragma once

#include <cstdint>

namespace opgen_sim {

// While one is alive, this thread's launches belong to that call of an operator, and find in L2 what its
// earlier ones left there. 0 is no call.
class OperatorScope {
public:
    explicit OperatorScope(uint64_t call);
    ~OperatorScope();
    OperatorScope(const OperatorScope&) = delete;
    OperatorScope& operator=(const OperatorScope&) = delete;

private:
    uint64_t outer_;
};

}  // namespace opgen_sim
