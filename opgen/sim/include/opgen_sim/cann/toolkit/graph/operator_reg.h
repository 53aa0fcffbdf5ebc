// An operator's prototype for graphs. The simulator reads the OpDef instead.
#pragma once

#include "graph/types.h"

namespace opgen_sim::cann {
struct Prototype {
    constexpr Prototype Skip() const { return {}; }
};
}  // namespace opgen_sim::cann

#define REG_OP(op) [[maybe_unused]] constexpr auto opgen_sim_prototype_##op = ::opgen_sim::cann::Prototype()
#define INPUT(...) Skip()
#define OPTIONAL_INPUT(...) Skip()
#define DYNAMIC_INPUT(...) Skip()
#define OUTPUT(...) Skip()
#define DYNAMIC_OUTPUT(...) Skip()
#define ATTR(...) Skip()
#define REQUIRED_ATTR(...) Skip()
#define OP_END_FACTORY_REG(op) Skip();
