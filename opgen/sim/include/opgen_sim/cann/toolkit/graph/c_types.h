// The graph engine's element types and formats, as C names them.
#pragma once

// Each with its number and its bytes. A type of less than a byte has 1000 and its bits, as in CANN.
#define OPGEN_SIM_GE_DTYPES(X)                                                       \
    X(DT_FLOAT, 0, 4) X(DT_FLOAT16, 1, 2) X(DT_INT8, 2, 1)                           \
    X(DT_INT32, 3, 4) X(DT_UINT8, 4, 1) X(DT_INT16, 6, 2)                            \
    X(DT_UINT16, 7, 2) X(DT_UINT32, 8, 4) X(DT_INT64, 9, 8)                          \
    X(DT_UINT64, 10, 8) X(DT_DOUBLE, 11, 8) X(DT_BOOL, 12, 1)                        \
    X(DT_STRING, 13, -1) X(DT_DUAL_SUB_INT8, 14, 1) X(DT_DUAL_SUB_UINT8, 15, 1)      \
    X(DT_COMPLEX64, 16, 8) X(DT_COMPLEX128, 17, 16) X(DT_QINT8, 18, 1)               \
    X(DT_QINT16, 19, 2) X(DT_QINT32, 20, 4) X(DT_QUINT8, 21, 1)                      \
    X(DT_QUINT16, 22, 2) X(DT_RESOURCE, 23, 8) X(DT_STRING_REF, 24, -1)              \
    X(DT_DUAL, 25, 5) X(DT_VARIANT, 26, 8) X(DT_BF16, 27, 2)                         \
    X(DT_UNDEFINED, 28, -1) X(DT_INT4, 29, 1004) X(DT_UINT1, 30, 1001)               \
    X(DT_INT2, 31, 1002) X(DT_UINT2, 32, 1002) X(DT_COMPLEX32, 33, 4)                \
    X(DT_HIFLOAT8, 34, 1) X(DT_FLOAT8_E5M2, 35, 1) X(DT_FLOAT8_E4M3FN, 36, 1)        \
    X(DT_FLOAT8_E8M0, 37, 1) X(DT_FLOAT6_E3M2, 38, 1006) X(DT_FLOAT6_E2M3, 39, 1006) \
    X(DT_FLOAT4_E2M1, 40, 1004) X(DT_FLOAT4_E1M2, 41, 1004)

#define OPGEN_SIM_ENUMERATOR(name, number, bytes) C_##name = number,
enum C_DataType { OPGEN_SIM_GE_DTYPES(OPGEN_SIM_ENUMERATOR) };
#undef OPGEN_SIM_ENUMERATOR
enum C_Format { C_FORMAT_NCHW, C_FORMAT_NHWC, C_FORMAT_ND };
