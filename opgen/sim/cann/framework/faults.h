// The rules of the framework, and how a broken one is reported. docs/simulated-registry.md lists them.
#pragma once

#include <functional>

#include "../../runtime/report/report.h"

namespace opgen_sim::rules {

inline constexpr Rule kShapeIndex{"shape-index",
                                  "check GetDimNum() first; a 0-dim tensor has no dimension 0"};
inline constexpr Rule kAttributeType{"attribute-type",
                                     "read the attribute as the type that it is defined with"};
inline constexpr Rule kValueDepend{"value-depend", "declare the input ValueDepend, or read it in the kernel"};
inline constexpr Rule kInfershape{"infershape",
                                  "give every output its rank, each of its sizes, and its dtype"};
inline constexpr Rule kTilingKey{"tiling-key", "set a key that the kernel declares and selects"};
inline constexpr Rule kTilingData{"tiling-data", "use one struct in the tiling function and in the kernel"};
inline constexpr Rule kBlockDim{kLaunch.name, "call SetBlockDim with 1 to 65535 blocks"};
inline constexpr Rule kWorkspace{
    "workspace",
    "set GetWorkspaceSizes(1)[0] to GetLibApiWorkSpaceSize() plus the bytes that the kernel uses"};
inline constexpr Rule kRegistration{"registration", "register the function under the operator's type"};
inline constexpr Rule kHostCrash{kCrash.name, "check the pointers, array indices and divisors in this code"};
inline constexpr Rule kAtvoss{"atvoss", "see the rules for graphs in the simulator's manual"};
inline constexpr Rule kAtvossBlocks{kAtvoss.name, "with EleBaseTilingData, pass its blockNum to SetBlockDim"};
inline constexpr Rule kAtvossScalars{kAtvoss.name,
                                     "call SetScalar after tiling, for no more bytes than the struct has"};
inline constexpr Rule kParallelFor{"parallel-for", "pass a per-unit size of at least 1"};
inline constexpr Rule kCpuBounds{kGmBounds.name, "keep each index below the tensor's NumElements()"};
inline constexpr Rule kConstInput{"const-input", "write to an output, and leave the inputs as they are"};
inline constexpr Rule kUnwrittenCpuOutput{kUnwrittenOutput.name, "write every element of each output"};
inline constexpr Rule kCpuCores{kSetting.name, "set it to a number from 1 to 256"};

}  // namespace opgen_sim::rules

namespace opgen_sim::cann {

// Without a site, the report names the operator's lines that led here.
[[noreturn]] void Break(const Rule& rule, std::string what, Site site = {});

// Calls `report` if it knows why this address could not be touched.
using AddressCheck =
    std::function<void(const void* address, const std::function<void(const Rule&, std::string)>& report)>;

// Runs the operator's own code. A signal or a stray exception in it becomes a fault.
void RunGuarded(const char* role, const std::function<void()>& code, const AddressCheck& explain = {});

}  // namespace opgen_sim::cann
