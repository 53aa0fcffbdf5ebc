// The timing model's part of a launch's line in the profile.
#pragma once

#include "../report/json.h"
#include "replay.h"

namespace opgen_sim::timing {

void Describe(JsonObject& record, const LaunchTrace& trace, const LaunchTimes& times);

}  // namespace opgen_sim::timing
