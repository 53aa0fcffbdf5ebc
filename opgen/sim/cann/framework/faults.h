// The rules of the framework, and how a broken one is reported.
//
// The comment above a rule says what breaks it. tools/simulator_tables.py copies it into
// docs/reference/simulator-rules.md.
#pragma once

#include <functional>

#include "../../runtime/report/report.h"

namespace opgen_sim::rules {

// Host code reads a dimension beyond the rank, such as dimension 0 of a scalar.
inline constexpr Rule kShapeIndex{"shape-index",
                                  "check GetDimNum() first; a 0-dim tensor has no dimension 0"};
// An attribute is read as another type, or an Int into a type that does not hold its value.
inline constexpr Rule kAttributeType{"attribute-type",
                                     "read the attribute as the type that it is defined with"};
// Host code asks for an input's data without `ValueDepend` or `InputsDataDependency`. Source: ValueDepend's
// page.
inline constexpr Rule kValueDepend{"value-depend", "declare the input ValueDepend, or read it in the kernel"};
// An output is left without a shape, a size or a dtype.
inline constexpr Rule kInfershape{"infershape",
                                  "give every output its rank, each of its sizes, and its dtype"};
// Tiling sets a key that was not compiled for these dtypes, or `GET_TPL_TILING_KEY` gets an undeclared value
// or a wrong count. The build refuses values that do not fit their bits, over 64 bits, and a selection that
// misses a field, has an undeclared value or repeats an instance. Since CANN reads values as text, each must
// be a decimal number or a macro for one. Source: the pages on tiling templates.
inline constexpr Rule kTilingKey{"tiling-key", "set a key that the kernel declares and selects"};
// Tiling gives more bytes than the kernel's struct and CANN's 8 spare ones, or the kernel reads more than
// tiling gave. The build refuses `GET_TILING_DATA` with no registered struct, a struct that is not plain, and
// an unregistered nested class.
inline constexpr Rule kTilingData{"tiling-data", "use one struct in the tiling function and in the kernel"};
inline constexpr Rule kBlockDim{kLaunch.name, "call SetBlockDim with 1 to 65535 blocks"};
// A workspace size is asked for and not set, there are two workspaces, or a MIX kernel has 0 bytes. Source:
// the page on kernel types.
inline constexpr Rule kWorkspace{
    "workspace",
    "set GetWorkspaceSizes(1)[0] to GetLibApiWorkSpaceSize() plus the bytes that the kernel uses"};
// No tiling function, other host function or kernel is registered under the operator's type.
inline constexpr Rule kRegistration{"registration", "register the function under the operator's type"};
inline constexpr Rule kHostCrash{kCrash.name, "check the pointers, array indices and divisors in this code"};
// `GetBlockDim()` follows tiling into `EleBaseTilingData`, where CANN leaves it unset; `SetScalar` comes too
// early or too often; a `Var` is unset; a scalar changes on its way through the types of earlier ones; or a
// broadcast input has a plain `CopyIn`. The build refuses a chip other than dav-3510, over 32 buffers, a gap
// among the `In`, `Out` or `Var` numbers, a copy whose type is not its placeholder's, a wrong count of
// addresses, and an order that runs a node before its operand.
inline constexpr Rule kAtvoss{"atvoss", "see the rules for graphs in the simulator's manual"};
inline constexpr Rule kAtvossBlocks{kAtvoss.name, "with EleBaseTilingData, pass its blockNum to SetBlockDim"};
inline constexpr Rule kAtvossScalars{kAtvoss.name,
                                     "call SetScalar after tiling, for no more bytes than the struct has"};
// On the AI CPU, `ParallelFor` gets a per-unit size of 0 or less, for which CANN does nothing and returns OK.
inline constexpr Rule kParallelFor{"parallel-for", "pass a per-unit size of at least 1"};
inline constexpr Rule kCpuBounds{kGmBounds.name, "keep each index below the tensor's NumElements()"};
// An AI CPU kernel writes to an input.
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
