// The dtypes of CANN's tensors. The graph engine and the AI CPU each have an enum with these values.
#pragma once

#include <stdexcept>
#include <string>

#include "_common/tiling/dtype.h"

namespace opgen::registry {

enum class Stored : int {
    kFloat32 = 0,
    kFloat16 = 1,
    kInt8 = 2,
    kInt32 = 3,
    kUint8 = 4,
    kInt16 = 6,
    kInt64 = 9,
    kFloat64 = 11,
    kBool = 12,
    kComplex64 = 16,
    kComplex128 = 17,
    kBfloat16 = 27,
};

struct StoredFacts {
    Stored stored;
    const char* name;
    Dtype dtype;  // for a complex number, that of its parts
    bool isComplex;
};

constexpr StoredFacts kStoredFacts[] = {
    {Stored::kBool, "bool", Dtype::kBool, false},
    {Stored::kUint8, "uint8", Dtype::kUint8, false},
    {Stored::kInt8, "int8", Dtype::kInt8, false},
    {Stored::kInt16, "int16", Dtype::kInt16, false},
    {Stored::kInt32, "int32", Dtype::kInt32, false},
    {Stored::kInt64, "int64", Dtype::kInt64, false},
    {Stored::kFloat16, "float16", Dtype::kFloat16, false},
    {Stored::kBfloat16, "bfloat16", Dtype::kBfloat16, false},
    {Stored::kFloat32, "float32", Dtype::kFloat32, false},
    {Stored::kFloat64, "float64", Dtype::kFloat64, false},
    {Stored::kComplex64, "complex64", Dtype::kFloat32, true},
    {Stored::kComplex128, "complex128", Dtype::kFloat64, true},
};

// Null for a dtype of CANN's that no generated operator takes.
inline const StoredFacts* FactsOf(Stored stored)
{
    for (const StoredFacts& facts : kStoredFacts) {
        if (facts.stored == stored) {
            return &facts;
        }
    }
    return nullptr;
}

inline std::string NameOf(Stored stored)
{
    const StoredFacts* facts = FactsOf(stored);
    return facts != nullptr ? facts->name : "number " + std::to_string(static_cast<int>(stored));
}

inline Stored StoredFor(Dtype dtype, bool isComplex)
{
    for (const StoredFacts& facts : kStoredFacts) {
        if (facts.dtype == dtype && facts.isComplex == isComplex) {
            return facts.stored;
        }
    }
    throw std::runtime_error("a result would have a dtype that CANN lacks");
}

inline bool IsOnlyOnAiCpu(Stored stored)
{
    return stored == Stored::kFloat64 || stored == Stored::kComplex64 || stored == Stored::kComplex128;
}

}  // namespace opgen::registry
