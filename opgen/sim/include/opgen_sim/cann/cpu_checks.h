// The part of utils/kernel_util.h that needs no Eigen.
#pragma once

#include "aicpu/cpu_context.h"
#include "aicpu/utils/log.h"
#include "aicpu/utils/status.h"

namespace aicpu {

constexpr uint32_t kResvCpuNum = 2;
constexpr uint32_t kFirstInputIndex = 0;
constexpr uint32_t kSecondInputIndex = 1;
constexpr uint32_t kThirdInputIndex = 2;
constexpr uint32_t kFourthInputIndex = 3;
constexpr uint32_t kFirstOutputIndex = 0;
constexpr uint32_t kSecondOutputIndex = 1;
constexpr uint32_t kThirdOutputIndex = 2;
constexpr int32_t kDynamicInput = -1;
constexpr int32_t kDynamicOutput = -2;
constexpr uint64_t kEigenAlignmentBytes = 16;

// At least `inputs` inputs, exactly `outputs` outputs, and these attributes.
uint32_t NormalCheck(CpuKernelContext& ctx, uint32_t inputs, uint32_t outputs,
                     const std::vector<std::string>& attributes = {});

std::string DTypeStr(DataType type);

inline bool IsEmptyTensor(Tensor* tensor) { return tensor->NumElements() == 0; }
inline bool IsScalar(const std::vector<int64_t>& shape) { return shape.empty(); }
inline bool IsVector(const std::vector<int64_t>& shape) { return shape.size() == 1; }
inline bool IsMatrix(const std::vector<int64_t>& shape) { return shape.size() == 2; }

inline bool AddrAlignedCheck(const void* address, uint64_t alignment = kEigenAlignmentBytes)
{
    return reinterpret_cast<uintptr_t>(address) % alignment == 0;
}

template <typename From, typename To>
To* PtrToPtr(From* pointer)
{
    return reinterpret_cast<To*>(pointer);
}

}  // namespace aicpu
