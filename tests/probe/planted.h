// Instructions as a chip might have them, unlike the simulator.
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "acl/acl.h"
#include "kernel_operator.h"

namespace planted {

using Floats = AscendC::LocalTensor<float>;

template <typename T, typename Function>
void ForEachLane(const AscendC::LocalTensor<T>& dst, uint32_t count, Function function)
{
    AscendC::PipeBarrier<PIPE_ALL>();
    for (uint32_t lane = 0; lane < count; ++lane) {
        dst.SetValue(lane, T(function(lane)));
    }
    AscendC::PipeBarrier<PIPE_ALL>();
}

inline void MaxThatDropsNan(const Floats& dst, const Floats& a, const Floats& b, uint32_t count)
{
    AscendC::Max(dst, a, b, count);
    ForEachLane(dst, count, [&](uint32_t lane) {
        const float largest = dst.GetValue(lane);
        return std::isnan(largest) ? std::fmax(a.GetValue(lane), b.GetValue(lane)) : largest;
    });
}

inline void FusedAxpy(const Floats& dst, const Floats& src, float scalar, uint32_t count)
{
    ForEachLane(dst, count,
                [&](uint32_t lane) { return std::fma(src.GetValue(lane), scalar, dst.GetValue(lane)); });
}

template <typename Mask, typename Other>
void SelectThatQuietsNan(const Floats& dst, Mask mask, const Floats& a, Other b, AscendC::SELMODE mode,
                         uint32_t count)
{
    AscendC::Select(dst, mask, a, b, mode, count);
    ForEachLane(dst, count, [&](uint32_t lane) {
        const float value = dst.GetValue(lane);
        return std::isnan(value) ? NAN : value;
    });
}

inline void SaturatingCast(const AscendC::LocalTensor<half>& dst, const Floats& src, AscendC::RoundMode,
                           uint32_t count)
{
    ForEachLane(dst, count, [&](uint32_t lane) {
        const float value = src.GetValue(lane);
        return std::isnan(value) ? 0.0f : std::fmax(-65504.0f, std::fmin(value, 65504.0f));
    });
}

// In one lane only, and not at a special value.
inline void ExpThreeUlpOff(const Floats& dst, const Floats& src, uint32_t count)
{
    AscendC::Exp(dst, src, count);
    ForEachLane(dst, count, [&](uint32_t lane) {
        float value = dst.GetValue(lane);
        for (int step = 0; step < 3 && lane == 777 && std::isnormal(value) && value != 1; ++step) {
            value = std::nextafter(value, INFINITY);
        }
        return value;
    });
}

// Its last words name the machine, as CANN's may.
[[noreturn]] inline void Crash()
{
    std::fprintf(stderr, "error on %s\n", std::getenv("PLANTED_MESSAGE"));
    std::signal(SIGABRT, SIG_DFL);
    std::abort();
}

inline void Hang() { sleep(3600); }

// The device stays broken for later processes.
inline void Poison()
{
    std::fclose(std::fopen(std::getenv("PLANTED_POISON"), "w"));
    Crash();
}

inline aclError SetDevice(int32_t device)
{
    return access(std::getenv("PLANTED_POISON"), F_OK) == 0 ? 507033 : aclrtSetDevice(device);
}

}  // namespace planted
