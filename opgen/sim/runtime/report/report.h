// Fault reports and the profile: all that the simulator writes.
#pragma once

#include <string>
#include <vector>

#include "opgen_sim/calls/types.h"
#include "rules.h"

namespace opgen_sim {

std::string Format(const char* format, ...) __attribute__((format(printf, 1, 2)));

// "file.asc:12", without the folders.
std::string ShortPlace(Site site);

// The first argument of `function` on that source line, or "" unless the line has exactly one such call.
// This is how a buffer gets its name.
std::string FirstArgumentAt(Site site, const char* function);

struct Violation {
    const Rule* rule = nullptr;
    std::string what;
    std::string buffer;
    std::string core;
    Site site{};
    Site launch{};
    std::vector<void*> stack;  // innermost first
    const void* kernel_code = nullptr;  // any address in the program or library that holds the kernel
};

// Appends the report to the file of faults, and throws it as a Fault.
[[noreturn]] void Raise(const Violation& violation);

// Prints one line, the first time for each place and rule.
void WarnOnce(Site site, const Rule& rule, const std::string& what);

// For a rule that the host breaks, outside any kernel.
[[noreturn]] void RaiseOnHost(const Rule& rule, std::string what, std::string buffer = {}, Site site = {});

struct SourceLine {
    std::string file;
    int line;
};

// The kernel's own lines among these code addresses. Empty without debug information or addr2line.
std::vector<SourceLine> KernelLinesOf(const std::vector<void*>& stack, const void* kernel_code);

// In one write, so that processes can share the file. Does nothing if `variable` names no file.
void AppendToFileNamedBy(const char* variable, const std::string& text);

}  // namespace opgen_sim
