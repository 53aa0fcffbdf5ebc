#include "_common/tiling/promotion.h"

#include <algorithm>
#include <optional>

namespace opgen {
namespace {

int Category(Dtype dtype) { return dtype == Dtype::kBool ? 0 : IsFloating(dtype) ? 2 : 1; }

}  // namespace

const char* DtypeName(Dtype dtype)
{
    constexpr const char* kNames[] = {"bool",    "uint8",   "int8",          "int16",
                                      "int32",   "int64",   "float16",       "bfloat16",
                                      "float32", "float64", "float8_e4m3fn", "float8_e5m2"};
    return kNames[static_cast<int>(dtype)];
}

Dtype Promote(Dtype a, Dtype b)
{
    const Dtype lower = std::min(a, b);
    const Dtype higher = std::max(a, b);
    if (lower == Dtype::kUint8 && higher == Dtype::kInt8) {
        return Dtype::kInt16;
    }
    return lower == Dtype::kFloat16 && higher == Dtype::kBfloat16 ? Dtype::kFloat32 : higher;
}

Dtype Promote(const Type* operands, size_t count)
{
    std::optional<Dtype> byRank[3];
    for (const Type* operand = operands; operand != operands + count; ++operand) {
        std::optional<Dtype>& common = byRank[static_cast<int>(operand->rank)];
        common = common ? Promote(*common, operand->dtype) : operand->dtype;
    }
    Dtype result = Dtype::kBool;
    for (const std::optional<Dtype>& common : byRank) {
        if (common && Category(*common) >= Category(result)) {
            result = *common;
        }
    }
    return result;
}

}  // namespace opgen
