#include "opgen_sim/calls/trap.h"

#include "../core/core.h"
#include "../report/trap.h"

namespace opgen_sim {

void TrapCore(Call call)
{
    Enter(call);
    FailAt(call.site, kTrap, "Trap()");
}

void TrapThread(Call call)
{
    if (running_core == nullptr) {
        RaiseOnHost(rules::kLaunch, "__trap is called on the host", "", call.site);
    }
    if (running_core->thread < 0) {
        FailAt(call.site, rules::kVectorFunction, "__trap is called outside a thread");
    }
    FailAt(call.site, kTrap, "__trap()");
}

}  // namespace opgen_sim
