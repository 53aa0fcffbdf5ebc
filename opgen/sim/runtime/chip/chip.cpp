// Figures from the platform_config files of hicann/runtime, and the bandwidths from asc-devkit's examples.
#include "chip.h"

#include <strings.h>

#include <cstdlib>
#include <cstring>

#include "../report/report.h"

namespace opgen_sim {
namespace {

constexpr size_t kKiB = 1024, kMiB = kKiB * kKiB, kGiB = kKiB * kMiB;

constexpr Soc kSocs[] = {
    {"Ascend910B1", 2201, 48, 24, 1850, 192 * kKiB, 192 * kMiB, 64 * kGiB},
    {"Ascend910B2", 2201, 48, 24, 1800, 192 * kKiB, 192 * kMiB, 64 * kGiB},
    {"Ascend910B3", 2201, 40, 20, 1800, 192 * kKiB, 192 * kMiB, 64 * kGiB},
    {"Ascend910B4", 2201, 40, 20, 1500, 192 * kKiB, 96 * kMiB, 32 * kGiB},
    {"Ascend910B4-1", 2201, 40, 20, 1500, 192 * kKiB, 168 * kMiB, 32 * kGiB},
    {"Ascend910_9391", 2201, 48, 24, 1850, 192 * kKiB, 192 * kMiB, 64 * kGiB},
    {"Ascend910_9392", 2201, 48, 24, 1850, 192 * kKiB, 192 * kMiB, 64 * kGiB},
    {"Ascend910_9381", 2201, 48, 24, 1800, 192 * kKiB, 192 * kMiB, 64 * kGiB},
    {"Ascend910_9382", 2201, 48, 24, 1800, 192 * kKiB, 192 * kMiB, 64 * kGiB},
    {"Ascend910_9372", 2201, 40, 20, 1800, 192 * kKiB, 192 * kMiB, 64 * kGiB},
    {"Ascend910_9362", 2201, 40, 20, 1500, 192 * kKiB, 168 * kMiB, 64 * kGiB},
    {"Ascend950PR_9579", 3510, 56, 28, 1650, 248 * kKiB, 128 * kMiB, 128 * kGiB},
    {"Ascend950PR_9589", 3510, 64, 32, 1650, 248 * kKiB, 128 * kMiB, 128 * kGiB},
    {"Ascend950PR_9599", 3510, 72, 36, 1800, 248 * kKiB, 128 * kMiB, 128 * kGiB},
};

constexpr const char* kTypeNames[] = {  // in the order of DType
    "bool",    "int8_t",   "uint8_t", "int16_t",    "uint16_t", "int32_t", "uint32_t",
    "int64_t", "uint64_t", "half",    "bfloat16_t", "float",    "double",  "an unknown type",
    "fp8_e4m3fn_t", "fp8_e5m2_t",
};

const char* Setting(const char* variable, const char* otherwise)
{
    const char* value = std::getenv(variable);
    return value != nullptr && *value != '\0' ? value : otherwise;
}

bool IsOn(const char* variable) { return std::strcmp(Setting(variable, "0"), "0") != 0; }

const Soc& FindSoc(const char* name)
{
    std::string known;
    for (const Soc& soc : kSocs) {
        if (strcasecmp(soc.name, name) == 0) {
            return soc;
        }
        known += Format(" %s", soc.name);
    }
    RaiseOnHost(rules::kSetting, Format("OPGEN_SIM_SOC is '%s', which is none of%s", name, known.c_str()));
}

int ParseTimeout(const char* text)
{
    char* end = nullptr;
    const long seconds = std::strtol(text, &end, 10);
    if (*end != '\0' || seconds < 1 || seconds > 1000000) {
        RaiseOnHost(rules::kSetting, Format("OPGEN_SIM_TIMEOUT is '%s', not 1 to 1000000 seconds", text));
    }
    return int(seconds);
}

}  // namespace

const Soc& CurrentSoc()
{
    static const Soc& soc = FindSoc(Setting("OPGEN_SIM_SOC", "Ascend910B1"));
    return soc;
}

const char* NameOf(DType type) { return kTypeNames[int(type)]; }

double GmBytesPerMicrosecond() { return Is2201() ? 1.8e6 : 1.6e6; }

bool Perturbs()
{
    static const bool on = IsOn("OPGEN_SIM_PERTURB");
    return on;
}

bool AutoSyncs(bool states_own_order)
{
    static const std::string asked = Setting("OPGEN_SIM_AUTO_SYNC", "");
    return asked.empty() ? !states_own_order : asked != "off";
}

bool TrustsFiller(bool is_generated)
{
    static const bool is_set = *Setting("OPGEN_SIM_TRUST_FILLER", "") != '\0';
    static const bool on = IsOn("OPGEN_SIM_TRUST_FILLER");
    return is_set ? on : !is_generated;
}

bool RefusesSlowCode()
{
    static const bool on = IsOn("OPGEN_SIM_REFUSE_SLOW");
    return on;
}

bool GivesStatusCodes() { return IsOn("OPGEN_SIM_STATUS_CODES"); }

bool WantsDetails() { return IsOn("OPGEN_SIM_DETAIL"); }

int BlockTimeoutSeconds()
{
    static const int seconds = ParseTimeout(Setting("OPGEN_SIM_TIMEOUT", "60"));
    return seconds;
}

}  // namespace opgen_sim
