#pragma once

#include "faults.h"
#include "opgen_sim/cann/call.h"
#include "opgen_sim/cann/error_log.h"

namespace opgen_sim::cann {

// Throws Refusal if the function returns an error.
template <typename Context>
void RunHostFunction(const char* role, const HostFunction<Context>& function, Context& context)
{
    if (function.run == nullptr) {
        Break(rules::kRegistration, Format("no %s is registered for %s", role, context.GetNodeType()));
    }
    TakeLoggedErrors();
    ge::graphStatus status = ge::GRAPH_FAILED;
    RunGuarded(Format("the %s", role).c_str(), [&] { status = function.run(&context); });
    if (status != ge::GRAPH_SUCCESS) {
        throw Refusal(Format("%s: the %s refuses the call", context.GetNodeType(), role) +
                      TakeLoggedErrors());
    }
}

}  // namespace opgen_sim::cann
