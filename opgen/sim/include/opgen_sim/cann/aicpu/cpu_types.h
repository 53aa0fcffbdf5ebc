// The AI CPU's own element types. The numbers are the graph engine's, but bfloat16 is spelt differently.
#pragma once

#include <cstdint>
#include <map>

namespace aicpu {

enum DataType {
    DT_FLOAT = 0,
    DT_FLOAT16 = 1,
    DT_INT8 = 2,
    DT_INT32 = 3,
    DT_UINT8 = 4,
    DT_INT16 = 6,
    DT_UINT16 = 7,
    DT_UINT32 = 8,
    DT_INT64 = 9,
    DT_UINT64 = 10,
    DT_DOUBLE = 11,
    DT_BOOL = 12,
    DT_STRING = 13,
    DT_COMPLEX64 = 16,
    DT_COMPLEX128 = 17,
    DT_BFLOAT16 = 27,
    DT_UNDEFINED = 28,
    DT_COMPLEX32 = 33,
};

enum Format { FORMAT_NCHW, FORMAT_NHWC, FORMAT_ND };

// -1 for a type without a size.
int GetSizeByDataType(DataType type);

}  // namespace aicpu
