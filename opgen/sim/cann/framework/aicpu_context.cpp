// What an AI CPU kernel may call.
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <random>

#include "../../runtime/chip/chip.h"
#include "faults.h"
#include "op_common/log/log.h"
#include "opgen_sim/cann/aicpu/cpu_kernel_utils.h"
#include "opgen_sim/cann/call.h"
#include "opgen_sim/cann/cpu_checks.h"

namespace aicpu {
namespace {

using opgen_sim::cann::Break;
namespace rules = opgen_sim::rules;

constexpr uint32_t kDefaultCores = 6;
constexpr int64_t kShardsPerCore = 4;

template <typename T>
const T& ValueOf(const opgen_sim::cann::Attribute& attribute, const char* getter)
{
    if (!std::holds_alternative<T>(attribute.value)) {
        Break(rules::kAttributeType, opgen_sim::Format("attribute '%s' is %s and is read with %s",
                                                       attribute.name.c_str(), attribute.KindName(), getter));
    }
    return std::get<T>(attribute.value);
}

}  // namespace

int GetSizeByDataType(DataType type) { return ge::GetSizeByDataType(ge::DataType(type)); }

std::string DTypeStr(DataType type)
{
    return type == DT_BFLOAT16 ? "DT_BFLOAT16" : Ops::Base::ToString(ge::DataType(type));
}

int64_t TensorShape::GetDimSize(int32_t index) const
{
    if (index < 0 || index >= GetDims()) {
        Break(rules::kShapeIndex,
              opgen_sim::Format("a shape of rank %d has no dimension %d", GetDims(), index));
    }
    return sizes_[index];
}

int64_t TensorShape::NumElements() const
{
    return std::accumulate(sizes_.begin(), sizes_.end(), int64_t(1), std::multiplies());
}

bool AttrValue::GetBool() const { return ValueOf<bool>(attribute_, __func__); }
int64_t AttrValue::GetInt() const { return ValueOf<int64_t>(attribute_, __func__); }
float AttrValue::GetFloat() const { return ValueOf<float>(attribute_, __func__); }
std::string AttrValue::GetString() const { return ValueOf<std::string>(attribute_, __func__); }
std::vector<int64_t> AttrValue::GetListInt() const
{
    return ValueOf<std::vector<int64_t>>(attribute_, __func__);
}
std::vector<float> AttrValue::GetListFloat() const
{
    return ValueOf<std::vector<float>>(attribute_, __func__);
}

std::vector<bool> AttrValue::GetListBool() const
{
    const auto& bytes = ValueOf<std::vector<uint8_t>>(attribute_, __func__);
    return {bytes.begin(), bytes.end()};
}

AttrValue* CpuKernelContext::GetAttr(std::string name) const
{
    const auto found = attributes_.find(name);
    return found == attributes_.end() ? nullptr : &found->second;
}

uint32_t NormalCheck(CpuKernelContext& ctx, uint32_t inputs, uint32_t outputs,
                     const std::vector<std::string>& attributes)
{
    KERNEL_CHECK_FALSE(int32_t(inputs) == kDynamicInput || ctx.GetInputsSize() >= inputs,
                       KERNEL_STATUS_PARAM_INVALID, "the kernel takes %u inputs, and has %u", inputs,
                       ctx.GetInputsSize());
    KERNEL_CHECK_FALSE(int32_t(outputs) == kDynamicOutput || ctx.GetOutputsSize() == outputs,
                       KERNEL_STATUS_PARAM_INVALID, "the kernel takes %u outputs, and has %u", outputs,
                       ctx.GetOutputsSize());
    for (const std::string& name : attributes) {
        KERNEL_CHECK_NULLPTR(ctx.GetAttr(name), KERNEL_STATUS_PARAM_INVALID, "attribute '%s' is missing",
                             name.c_str());
    }
    return KERNEL_STATUS_OK;
}

uint32_t CpuKernelUtils::GetCPUNum(const CpuKernelContext&)
{
    const char* setting = std::getenv("OPGEN_SIM_AICPU_CORES");
    if (setting == nullptr || *setting == '\0') {
        return opgen_sim::Perturbs() ? 1 : kDefaultCores;  // with 1, `GetCPUNum(ctx) - kResvCpuNum` wraps
    }
    char* rest = nullptr;
    const long cores = std::strtol(setting, &rest, 10);
    if (*rest != '\0' || cores < 1 || cores > 256) {
        Break(rules::kCpuCores, opgen_sim::Format("OPGEN_SIM_AICPU_CORES is '%s'", setting));
    }
    return cores;
}

uint32_t CpuKernelUtils::ParallelFor(const CpuKernelContext& ctx, int64_t total, int64_t per_unit_size,
                                     const std::function<void(int64_t, int64_t)>& work)
{
    if (total <= 0) {
        return KERNEL_STATUS_OK;
    }
    if (per_unit_size <= 0) {
        Break(rules::kParallelFor,
              opgen_sim::Format(
                  "ParallelFor over %ld items with a per-unit size of %ld would do nothing, and return OK",
                  total, per_unit_size));
    }
    // The per-unit size is a hint for how many shards there are. It promises nothing about where they begin.
    const int64_t count = std::min((total - 1) / per_unit_size + 1, kShardsPerCore * GetCPUNum(ctx));
    const int64_t stride = total / count;
    std::minstd_rand random(total);
    std::vector<std::pair<int64_t, int64_t>> shards;
    for (int64_t begin = 0, i = 1; i <= count; ++i) {
        const int64_t end = i == count ? total : i * stride + random() % (stride / 2 + 1);
        shards.emplace_back(begin, end);
        begin = end;
    }
    std::shuffle(shards.begin(), shards.end(), random);
    if (shards.front().first == 0) {
        std::swap(shards.front(), shards.back());
    }
    for (const auto& [begin, end] : shards) {
        work(begin, end);
    }
    return KERNEL_STATUS_OK;
}

}  // namespace aicpu
