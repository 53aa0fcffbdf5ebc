// The graph engine's element types, formats and status codes.
#pragma once

#include <cstdint>
#include <string>

#include "graph/c_types.h"

namespace ge {

using graphStatus = uint32_t;
constexpr graphStatus GRAPH_SUCCESS = 0;
constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF;
constexpr graphStatus GRAPH_PARAM_INVALID = 50331649;

constexpr int64_t UNKNOWN_DIM = -1;
constexpr int64_t UNKNOWN_DIM_NUM = -2;

#define OPGEN_SIM_ENUMERATOR(name, number, bytes) name = number,
enum DataType { OPGEN_SIM_GE_DTYPES(OPGEN_SIM_ENUMERATOR) };
#undef OPGEN_SIM_ENUMERATOR

enum Format {
    FORMAT_NCHW, FORMAT_NHWC, FORMAT_ND, FORMAT_NC1HWC0, FORMAT_FRACTAL_Z,
    FORMAT_HWCN = 16, FORMAT_NDHWC = 27, FORMAT_FRACTAL_NZ = 29, FORMAT_NCDHW = 30, FORMAT_NCL = 47,
};

inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xFF; }

// -1 for a type without a size.
int GetSizeByDataType(DataType type);
int64_t GetSizeInBytes(int64_t elements, DataType type);

}  // namespace ge
