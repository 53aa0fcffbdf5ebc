// The values that pass between a kernel and the simulator's library.
#pragma once

#include <cstdint>

namespace opgen_sim {

struct Site {
    const char* file;
    int line;
};

// As a default argument, this is the place of the call.
constexpr Site Here(const char* file = __builtin_FILE(), int line = __builtin_LINE())
{
    return {file, line};
}

#define OPGEN_SIM_SITE ::opgen_sim::Site site = ::opgen_sim::Here()

// An Ascend C call, as a fault report names it.
struct Call {
    const char* name;
    Site site;
};

enum class DType : uint8_t {
    kBool, kInt8, kUint8, kInt16, kUint16, kInt32, kUint32, kInt64, kUint64,
    kHalf, kBfloat16, kFloat, kDouble, kOther, kFloat8E4m3fn, kFloat8E5m2,
};

// The pipes of a vector core.
enum class Pipe : uint8_t { kScalar, kVector, kMte2, kMte3 };

enum class Position : uint8_t { kGm, kVecIn, kVecOut, kVecCalc };

constexpr int32_t kNoBuffer = 0;      // a default-constructed tensor
constexpr int32_t kFixedBuffer = -1;  // a tensor at an address of the kernel's own choosing

// Where a LocalTensor points. Addresses are byte offsets into the core's UB.
struct UbRef {
    int64_t address = 0;
    int64_t end = 0;
    int32_t buffer = kNoBuffer;
    uint32_t generation = 0;  // which AllocTensor of that buffer this came from
    Position position = Position::kVecCalc;
};

// Where a GlobalTensor points. `base` is kept so that an offset cannot carry it into another tensor.
struct GmRef {
    const void* base = nullptr;
    int64_t offset = 0;  // bytes
    bool bypasses_l2 = false;
};

}  // namespace opgen_sim
