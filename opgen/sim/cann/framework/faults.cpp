#include "faults.h"

#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>

#include "../../runtime/gm/allocations.h"

namespace opgen_sim::cann {
namespace {

constexpr int kCrashSignals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
constexpr int kFrames = 48;

struct Crash {
    sigjmp_buf resume;
    int signal;
    const void* address;
    void* stack[kFrames];
    int frames;
};

Crash last_crash;
struct sigaction earlier_handlers[NSIG];
thread_local bool guarded = false;

[[noreturn]] void RaiseWithStack(const Rule& rule, std::string what, Site site, std::vector<void*> stack)
{
    // The operator's host code and this file are one library.
    Raise(
        {&rule, std::move(what), "", "", site, {}, std::move(stack), reinterpret_cast<const void*>(&Break)});
}

void OnCrash(int signal, siginfo_t* info, void*)
{
    if (!guarded) {  // another thread's: the instruction runs again, and meets the earlier handler
        sigaction(signal, &earlier_handlers[signal], nullptr);
        return;
    }
    last_crash.signal = signal;
    last_crash.address = info->si_addr;
    last_crash.frames = backtrace(last_crash.stack, kFrames);
    siglongjmp(last_crash.resume, 1);
}

class CrashHandlers {
public:
    CrashHandlers()
    {
        backtrace(last_crash.stack, 1);  // loads the unwinder, which a signal handler may not do
        struct sigaction action{};
        action.sa_sigaction = OnCrash;
        action.sa_flags = SA_SIGINFO;
        for (const int signal : kCrashSignals) {
            sigaction(signal, &action, &earlier_handlers[signal]);
        }
        guarded = true;
    }

    ~CrashHandlers()
    {
        guarded = false;
        for (const int signal : kCrashSignals) {
            sigaction(signal, &earlier_handlers[signal], nullptr);
        }
    }
};

[[noreturn]] void ReportCrash(const char* role, const AddressCheck& explain)
{
    const auto report = [](const Rule& rule, std::string what) {
        RaiseWithStack(rule, std::move(what), {},
                       std::vector<void*>(last_crash.stack, last_crash.stack + last_crash.frames));
    };
    if (last_crash.signal == SIGSEGV || last_crash.signal == SIGBUS) {
        if (explain) {
            explain(last_crash.address, report);
        }
        report(rules::kHostCrash,
               Format("%s touches the invalid address %#zx", role, size_t(last_crash.address)));
    }
    report(rules::kHostCrash, Format("%s %s", role,
                                     last_crash.signal == SIGFPE    ? "divides an integer by zero"
                                     : last_crash.signal == SIGABRT ? "aborts, as a failed assert does"
                                                                    : "runs into an illegal instruction"));
    __builtin_unreachable();
}

}  // namespace

void Break(const Rule& rule, std::string what, Site site)
{
    std::vector<void*> stack(site.file == nullptr ? kFrames : 0);
    stack.resize(backtrace(stack.data(), int(stack.size())));
    RaiseWithStack(rule, std::move(what), site, std::move(stack));
}

void RunGuarded(const char* role, const std::function<void()>& code, const AddressCheck& explain)
{
    const std::lock_guard lock(DeviceMutex());  // signal handlers belong to the whole process
    const CrashHandlers handlers;
    if (sigsetjmp(last_crash.resume, 1) != 0) {
        ReportCrash(role, explain);
    }
    try {
        code();
    } catch (const Fault&) {
        throw;
    } catch (const std::exception& error) {
        Break(rules::kHostCrash, Format("%s throws: %s", role, error.what()));
    } catch (...) {
        Break(rules::kHostCrash, Format("%s throws", role));
    }
}

}  // namespace opgen_sim::cann
