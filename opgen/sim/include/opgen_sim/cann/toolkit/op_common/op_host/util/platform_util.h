// Facts about the chip, for a tiling or tiling-parse context.
#pragma once

#include "exe_graph/runtime/tiling_context.h"
#include "op_common/log/log.h"
#include "tiling/platform/platform_ascendc.h"

namespace Ops::Base {

template <typename Context>
uint32_t GetAivCoreNum(const Context* context)
{
    return platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAiv();
}

template <typename Context>
uint32_t GetAicCoreNum(const Context* context)
{
    return platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAic();
}

template <typename Context>
uint32_t GetWorkspaceSize(const Context* context)
{
    return platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetLibApiWorkSpaceSize();
}

template <typename Context>
uint32_t GetUbSize(const Context* context)
{
    uint64_t bytes = 0;
    platform_ascendc::PlatformAscendC(context->GetPlatformInfo())
        .GetCoreMemSize(platform_ascendc::CoreMemType::UB, bytes);
    return bytes;
}

template <typename Context> uint32_t GetUbBlockSize(const Context*) { return 32; }
template <typename Context> uint32_t GetVRegSize(const Context*) { return 256; }
template <typename Context> uint32_t GetCacheLineSize(const Context*) { return 256; }
template <typename Context> uint32_t GetSimtMaxThreadNum(const Context*) { return 2048; }
template <typename Context> uint32_t GetSimtMaxDCacheSize(const Context*) { return 128 * 1024; }

}  // namespace Ops::Base
