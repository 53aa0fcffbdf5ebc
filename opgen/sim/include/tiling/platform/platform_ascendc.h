// What host tiling code may ask about the chip. The answers are those of the simulated SoC.
#pragma once

#include <cstdint>

namespace fe {
class PlatFormInfos;
}
enum class NpuArch : uint32_t;

namespace platform_ascendc {

enum class CoreMemType { L2 = 4, UB, HBM };  // without the buffers of the cube cores
enum class SocVersion {
    ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND950, ASCEND910_95 = ASCEND950,
    ASCEND910_93 = 12,  // never the answer: those chips report ASCEND910B
    RESERVED_VERSION = 99999,
};
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };

class PlatformAscendC {
public:
    explicit PlatformAscendC(fe::PlatFormInfos* /*from_the_tiling_context*/) {}

    uint32_t GetCoreNum() const;
    uint32_t GetCoreNumAic() const;
    uint32_t GetCoreNumAiv() const;
    void GetCoreMemSize(const CoreMemType& type, uint64_t& bytes) const;
    uint32_t GetLibApiWorkSpaceSize() const;
    SocVersion GetSocVersion() const;
    NpuArch GetCurNpuArch() const;

    // Lowers later answers for UB. The last call wins.
    void ReserveLocalMemory(ReservedSize size);

private:
    uint64_t reserved_ub_bytes_ = 0;
};

class PlatformAscendCManager {
public:
    static PlatformAscendC* GetInstance();
    static PlatformAscendC* GetInstance(const char* soc_name);
};

}  // namespace platform_ascendc
