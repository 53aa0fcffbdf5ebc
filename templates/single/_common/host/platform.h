#pragma once

#include <c10/util/Exception.h>

#include "platform/platform_ascendc.h"

namespace opgen {

inline int VectorCores()
{
    auto* platform = platform_ascendc::PlatformAscendCManager::GetInstance();
    TORCH_CHECK(platform != nullptr && platform->GetCoreNumAiv() > 0, "CANN reports no vector cores");
    return static_cast<int>(platform->GetCoreNumAiv());
}

}  // namespace opgen
