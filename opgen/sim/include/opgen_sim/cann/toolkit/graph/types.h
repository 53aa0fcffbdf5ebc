// The graph engine's element types, formats and status codes.
#pragma once

#include <cstdint>
#include <string>

// Each with its number and its bytes.
#define OPGEN_SIM_GE_DTYPES(X) \
    X(DT_FLOAT, 0, 4)          \
    X(DT_FLOAT16, 1, 2)        \
    X(DT_INT8, 2, 1)           \
    X(DT_INT32, 3, 4)          \
    X(DT_UINT8, 4, 1)          \
    X(DT_INT16, 6, 2)          \
    X(DT_UINT16, 7, 2)         \
    X(DT_UINT32, 8, 4)         \
    X(DT_INT64, 9, 8)          \
    X(DT_UINT64, 10, 8)        \
    X(DT_DOUBLE, 11, 8)        \
    X(DT_BOOL, 12, 1)          \
    X(DT_COMPLEX64, 16, 8)     \
    X(DT_COMPLEX128, 17, 16)   \
    X(DT_BF16, 27, 2)          \
    X(DT_UNDEFINED, 28, -1)    \
    X(DT_COMPLEX32, 33, 4)

#define OPGEN_SIM_ENUMERATOR(name, number, bytes) C_##name = number,
enum C_DataType { OPGEN_SIM_GE_DTYPES(OPGEN_SIM_ENUMERATOR) };
#undef OPGEN_SIM_ENUMERATOR
enum C_Format { C_FORMAT_NCHW, C_FORMAT_NHWC, C_FORMAT_ND };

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

enum Format { FORMAT_NCHW, FORMAT_NHWC, FORMAT_ND, FORMAT_NC1HWC0, FORMAT_FRACTAL_Z, FORMAT_FRACTAL_NZ = 29 };

// -1 for a type without a size.
int GetSizeByDataType(DataType type);

}  // namespace ge
