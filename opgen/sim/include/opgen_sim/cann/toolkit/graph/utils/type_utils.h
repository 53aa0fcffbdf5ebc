#pragma once

#include "graph/types.h"

namespace ge {

class TypeUtils {
public:
    static std::string DataTypeToSerialString(DataType type);
    static std::string FormatToSerialString(Format format);
    static bool GetDataTypeLength(DataType type, uint32_t& bytes);
};

}  // namespace ge
