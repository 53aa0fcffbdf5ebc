// What launch_syntax.py turns `kernel<<<blocks, ub, stream>>>(args)` into.
#pragma once

#include <cstddef>
#include <type_traits>

#include "opgen_sim/calls/system.h"

namespace opgen_sim {

struct LaunchRequest {
    const char* callee;  // as the source spells it, template arguments included
    KernelKind kind;
    int arch;  // the __NPU_ARCH__ it was compiled for
    Site site;
    int64_t blocks;
    int64_t dynamic_ub_bytes;
    int64_t argument_bytes = 0;
    const char* caller = "";  // the function that launches, with its template arguments
    bool states_own_order = false;
    bool is_generated = false;
};

// Runs body(context) once for each block. Returns when all have finished, or throws Fault.
void RunKernel(const LaunchRequest& request, void (*body)(void*), void* context);

// A launch with copies of its arguments, as a graph holds it.
struct RepeatableLaunch {
    virtual ~RepeatableLaunch() = default;
    virtual void Start() const = 0;
};

template <typename Callable>
struct Repeatable final : RepeatableLaunch {
    explicit Repeatable(const Callable& held) : start(held) {}
    void Start() const override { start(); }
    Callable start;
};

bool IsCapturing();

// Takes over the launch, for the graph that is being captured.
void RecordLaunch(const LaunchRequest& request, const void* stream, const RepeatableLaunch* launch);

template <typename Kernel>
struct Launcher {
    mutable Kernel kernel;
    LaunchRequest request;
    const void* stream;

    template <typename... Args>
    void operator()(Args... args) const
    {
        static_assert(((std::is_trivial_v<Args> && std::is_standard_layout_v<Args>) && ...),
                      "a kernel argument must be a scalar, a pointer or a POD struct without initialisers");
        if (IsCapturing()) {
            const auto again = [launcher = *this, args...] { launcher(args...); };
            return RecordLaunch(request, stream, new Repeatable<decltype(again)>(again));
        }
        auto body = [&] { kernel(args...); };
        LaunchRequest sized = request;
        sized.argument_bytes = (int64_t(sizeof(Args)) + ... + 0);
        RunKernel(sized, [](void* context) { (*static_cast<decltype(body)*>(context))(); }, &body);
    }
};

template <typename Kernel>
struct UnconfiguredLaunch {
    Kernel kernel;
    LaunchRequest request;

    // The middle value is a byte count in current CANN releases, and a null pointer in older ones.
    template <typename UbBytes = int>
    Launcher<Kernel> operator()(int64_t blocks, UbBytes ub_bytes = 0, const void* stream = nullptr)
    {
        request.blocks = blocks;
        if constexpr (std::is_integral_v<UbBytes>) {
            request.dynamic_ub_bytes = ub_bytes;
        }
        return {kernel, request, stream};
    }
};

template <typename Kernel>
UnconfiguredLaunch<Kernel> PrepareLaunch(Kernel kernel, LaunchRequest request)
{
    return {kernel, request};
}

}  // namespace opgen_sim

#ifdef __NPU_ARCH__
#define OPGEN_SIM_ARCH __NPU_ARCH__
#else
#define OPGEN_SIM_ARCH 2201
#endif

// A build that optimises kernels can leave out those that it will not launch.
#ifndef OPGEN_SIM_KEEPS
#define OPGEN_SIM_KEEPS(callee) true
#endif

#define OPGEN_SIM_LAUNCH(kind, ...)                                                                 \
    ::opgen_sim::PrepareLaunch(                                                                     \
        [=](auto&... opgen_sim_args) mutable {                                                      \
            if constexpr (OPGEN_SIM_KEEPS(#__VA_ARGS__)) {                                          \
                __VA_ARGS__(opgen_sim_args...);                                                     \
            }                                                                                       \
        },                                                                                          \
        ::opgen_sim::LaunchRequest{#__VA_ARGS__, ::opgen_sim::KernelKind::kind, OPGEN_SIM_ARCH,     \
                                   {__FILE__, __LINE__}, 0, 0, 0, __PRETTY_FUNCTION__,              \
                                   OPGEN_SIM_STATES_OWN_ORDER, OPGEN_SIM_IS_GENERATED})
