#include "report.h"

#include <execinfo.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>
#include <tuple>

#include "json.h"
#include "opgen_sim/host.h"
#include "opgen_sim/kernel_stop.h"
#include "trap.h"
#include "opgen_sim/task_name.h"

namespace opgen_sim {
namespace {

std::string SourceText(const char* file, int line)
{
    FILE* stream = file != nullptr ? std::fopen(file, "re") : nullptr;
    if (stream == nullptr) {
        return "";
    }
    std::string text;
    for (int c = 0, at = 1; at <= line && (c = std::fgetc(stream)) != EOF; at += c == '\n') {
        if (at == line && c != '\n' && c != '\r' && !(text.empty() && (c == ' ' || c == '\t'))) {
            text += char(c);
        }
    }
    std::fclose(stream);
    return text;
}

std::string Field(const char* label, const std::string& value)
{
    return value.empty() ? "" : Format("  %-13s%s\n", label, value.c_str());
}

std::string Compose(const Violation& violation)
{
    std::vector<SourceLine> lines = KernelLinesOf(violation.stack, violation.kernel_code);
    // The stack's innermost line is the call again, and less exact than the call's own record of it.
    // That does not hold for a call made by the simulator's own headers, which the stack leaves out.
    if (violation.site.file != nullptr &&
        (lines.empty() || std::strstr(violation.site.file, "sim/include/") == nullptr)) {
        lines.resize(std::max<size_t>(lines.size(), 1));
        lines[0] = {violation.site.file, violation.site.line};
    }
    std::string report = lines.empty() ? "" : Format("%s:%d: ", lines[0].file.c_str(), lines[0].line);
    report += Format("simulator fault [%s]: %s\n", violation.rule->name, violation.what.c_str());
    if (!lines.empty()) {
        report += Field("source:", SourceText(lines[0].file.c_str(), lines[0].line));
    }
    report += Field("buffer:", violation.buffer) + Field("core:", violation.core);
    for (size_t i = 1; i < lines.size(); ++i) {
        if (i == 1 || lines[i].line != lines[i - 1].line || lines[i].file != lines[i - 1].file) {
            report += Field("called from:", Format("%s:%d", lines[i].file.c_str(), lines[i].line));
        }
    }
    if (violation.launch.file != nullptr) {
        report += Field("launched at:", Format("%s:%d", violation.launch.file, violation.launch.line));
    }
    report += Field("fix:", violation.rule->fix);
    report.pop_back();
    return report;
}

// 507035 is ACL_ERROR_RT_VECTOR_CORE_EXCEPTION.
std::string ComposeStop(const Violation& trap)
{
    std::string report = Format("%s: vector core exception, error code 507035: %s stopped core %s\n",
                                ShortPlace(trap.site).c_str(), trap.what.c_str(), trap.core.c_str());
    report += Field("source:", SourceText(trap.site.file, trap.site.line));
    if (!TaskName().empty()) {
        report += Field("task:", TaskName());
    }
    report.pop_back();
    return report;
}

[[noreturn]] void ExitWith(const char* report)
{
    std::fflush(nullptr);
    std::fprintf(stderr, "%s\n", report);
    std::_Exit(1);
}

// A program written for the chip catches nothing, and should end with the report and not with an abort.
void ExitOnUncaughtFault();
const std::terminate_handler earlier_terminate = std::set_terminate(ExitOnUncaughtFault);

void ExitOnUncaughtFault()
{
    try {
        if (const std::exception_ptr uncaught = std::current_exception()) {
            std::rethrow_exception(uncaught);
        }
    } catch (const Fault& fault) {
        ExitWith(fault.what());
    } catch (const KernelStop& stop) {
        ExitWith(stop.what());
    } catch (...) {
        earlier_terminate();
    }
    earlier_terminate();
}

}  // namespace

Fault::~Fault() = default;
KernelStop::~KernelStop() = default;

std::string Format(const char* format, ...)
{
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    std::string text(std::vsnprintf(nullptr, 0, format, arguments), '\0');
    std::vsnprintf(text.data(), text.size() + 1, format, again);
    va_end(again);
    va_end(arguments);
    return text;
}

std::string ShortPlace(Site site)
{
    if (site.file == nullptr) {
        return "an earlier line";
    }
    const char* slash = std::strrchr(site.file, '/');
    return Format("%s:%d", slash != nullptr ? slash + 1 : site.file, site.line);
}

std::string FirstArgumentAt(Site site, const char* function)
{
    const std::string text = SourceText(site.file, site.line);
    const std::string opening = std::string(function) + "(";
    const size_t found = text.find(opening);
    const size_t comma = text.find(',', found);
    if (comma == std::string::npos || text.rfind(opening) != found) {
        return "";
    }
    return text.substr(found + opening.size(), comma - found - opening.size());
}

void Raise(const Violation& violation)
{
    if (violation.rule == &kTrap) {
        throw KernelStop(ComposeStop(violation));
    }
    std::string report = Compose(violation);
    AppendToFileNamedBy("OPGEN_SIM_FAULTS", report + "\n\n");
    throw Fault(std::move(report));
}

void WarnOnce(Site site, const Rule& rule, const std::string& what)
{
    static auto& warned = *new std::set<std::tuple<const char*, int, const Rule*>>;
    if (warned.emplace(site.file, site.line, &rule).second) {
        std::fprintf(stderr, "%s:%d: simulator warning [%s]: %s\n", site.file, site.line, rule.name,
                     what.c_str());
    }
}

void RaiseOnHost(const Rule& rule, std::string what, std::string buffer, Site site)
{
    // An acl call does not know its line. In a program, this code shares a file with the caller's.
    std::vector<void*> stack(site.file == nullptr ? 48 : 0);
    stack.resize(backtrace(stack.data(), int(stack.size())));
    Raise({&rule, std::move(what), std::move(buffer), "", site, {}, std::move(stack),
           reinterpret_cast<const void*>(&SourceText)});
}

void AppendToFileNamedBy(const char* variable, const std::string& text)
{
    const char* path = std::getenv(variable);
    if (path == nullptr || *path == '\0') {
        return;
    }
    const int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0 || write(file, text.data(), text.size()) != ssize_t(text.size())) {
        std::fprintf(stderr, "simulator: cannot write %s, the file that %s names\n", path, variable);
    }
    if (file >= 0) {
        close(file);
    }
}

void AppendToProfile(const JsonObject& record)
{
    AppendToFileNamedBy("OPGEN_SIM_PROFILE", record.Json() + "\n");
}

void RecordFallbackOp(const char* name) { AppendToProfile(JsonObject().Text("fallback_op", name)); }

}  // namespace opgen_sim
