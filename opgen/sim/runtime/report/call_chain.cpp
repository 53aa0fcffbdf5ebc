// From code addresses to source lines, through binutils' addr2line, which comes with the compiler.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "report.h"

namespace opgen_sim {
namespace {

// In clang's DWARF 5, binutils 2.40 takes the file that a #line names for the file that was compiled.
#ifdef __clang__
constexpr const char* kAddr2line = "\"$(command -v llvm-addr2line || echo addr2line)\"";
#else
constexpr const char* kAddr2line = "addr2line";
#endif

const link_map* ModuleOf(const void* address)
{
    Dl_info info;
    link_map* module = nullptr;
    return dladdr1(address, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) != 0 ? module
                                                                                            : nullptr;
}

std::string QuotedPath(const link_map* module)
{
    char program[PATH_MAX] = {};
    const bool is_program = *module->l_name == '\0' && readlink("/proc/self/exe", program, PATH_MAX - 1) > 0;
    const std::string path = is_program ? program : module->l_name;
    std::string quoted = "'";
    for (const char c : path) {
        quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
    }
    return quoted + "'";
}

}  // namespace

std::vector<SourceLine> KernelLinesOf(const std::vector<void*>& stack, const void* kernel_code)
{
    const link_map* kernel = stack.empty() ? nullptr : ModuleOf(kernel_code);
    if (kernel == nullptr) {
        return {};
    }
    std::string command = kAddr2line + (" -i -e " + QuotedPath(kernel));
    for (void* address : stack) {
        if (ModuleOf(address) == kernel) {
            command += Format(" %#zx", size_t(address) - 1 - size_t(kernel->l_addr));  // inside the call
        }
    }
    FILE* output = popen((command + " 2>/dev/null").c_str(), "re");
    if (output == nullptr) {
        return {};
    }
    std::vector<SourceLine> lines;
    char text[4352];
    while (std::fgets(text, sizeof(text), output) != nullptr) {
        const char* colon = std::strrchr(text, ':');
        if (std::strstr(text, "opgen_sim/launch.h:") != nullptr && !lines.empty()) {
            lines.pop_back();  // the launch itself, which the report names anyway
            break;
        }
        const bool ours =
            std::strstr(text, "sim/include/") != nullptr || std::strstr(text, "sim/runtime/") != nullptr;
        if (colon != nullptr && std::atoi(colon + 1) > 0 && !ours) {
            lines.push_back({std::string(text, colon - text), std::atoi(colon + 1)});
        }
    }
    pclose(output);
    return lines;
}

}  // namespace opgen_sim
