#include "tiling/platform/platform_ascendc.h"

#include "../chip/chip.h"

namespace platform_ascendc {

using opgen_sim::CurrentSoc;
using opgen_sim::Is2201;

uint32_t PlatformAscendC::GetCoreNum() const { return GetCoreNumAiv(); }
uint32_t PlatformAscendC::GetCoreNumAic() const { return CurrentSoc().cube_cores; }
uint32_t PlatformAscendC::GetCoreNumAiv() const { return CurrentSoc().vector_cores; }
uint32_t PlatformAscendC::GetLibApiWorkSpaceSize() const { return 16 << 20; }
NpuArch PlatformAscendC::GetCurNpuArch() const { return NpuArch(CurrentSoc().arch); }

SocVersion PlatformAscendC::GetSocVersion() const
{
    return Is2201() ? SocVersion::ASCEND910B : SocVersion::ASCEND950;
}

void PlatformAscendC::GetCoreMemSize(const CoreMemType& type, uint64_t& bytes) const
{
    switch (type) {
        case CoreMemType::UB:  // on 2201 this still includes the scratch that Select uses
            bytes = CurrentSoc().ub_bytes - (Is2201() ? 256 : 0) - reserved_ub_bytes_;
            return;
        case CoreMemType::L2:
            bytes = CurrentSoc().l2_bytes;
            return;
        case CoreMemType::HBM:
            bytes = CurrentSoc().memory_bytes;
            return;
    }
}

void PlatformAscendC::ReserveLocalMemory(ReservedSize size) { reserved_ub_bytes_ = 8192 << int(size); }

PlatformAscendC* PlatformAscendCManager::GetInstance()
{
    static PlatformAscendC platform(nullptr);
    return &platform;
}

PlatformAscendC* PlatformAscendCManager::GetInstance(const char*) { return GetInstance(); }

}  // namespace platform_ascendc
